"""The emulated CPU's instruction rate, from published cycle counts.

Runs P256-Cortex-M4 on the emulated board and divides the instructions that its four operations
take by the cycles that its README gives for them on an nRF52840 (cache on, GCC -O2).

Target: the result is `model.MIPS`, to the nearest 0.1.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from hsbench.harness.bench.interfaces import Conditions
from hsbench.harness.bench.spec import load_bench
from hsbench.harness.build.image import Image, build_recipe
from hsbench.harness.build.recipe import CLibrary, Recipe, Target
from hsbench.harness.build.sources import crate_dir
from hsbench.harness.config.loader import make_config
from hsbench.harness.emulator import model
from hsbench.harness.emulator.bench import open_emulated
from hsbench.harness.run.consoles import Consoles
from hsbench.terminal import print_table

FOLDER = Path(__file__).resolve().with_name("calibration")
PUBLISHED_CYCLES = {"keygen": 327_000, "sign": 375_000, "verify": 976_000, "ecdh": 906_000}
CLOCK_MHZ = 64
REPEATS = 20
TIMEOUT_S = 5


def build() -> Image:
    library = crate_dir(FOLDER / "Cargo.toml", "p256-cortex-m4-sys") / "P256-Cortex-M4"
    sources = (library / "p256-cortex-m4.c", library / "p256-cortex-m4-asm-gcc.S")
    recipe = Recipe(
        libraries=(
            CLibrary("app", (FOLDER / "operations.c",)),
            CLibrary("p256", sources, ours=False, flags=("-O2",)),
        ),
        include_dirs=(library,),
    )
    return build_recipe(Target(make_config(protocol="edhoc"), "initiator"), recipe)


def count_instructions(image: Image) -> dict[str, float]:
    """The mean for each operation, from its time at the model's present rate."""
    total_us: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, open_emulated(load_bench(None)) as bench:
        consoles = Consoles(bench, Path(scratch))
        bench.begin_run(Conditions(Path(scratch), seed=1))
        bench.boards["initiator"].flash(image.elf)
        consoles.expect("initiator", "boot", TIMEOUT_S, booting=True)
        consoles.ask("initiator", "start 26", "ready", TIMEOUT_S)
        for _ in range(REPEATS):
            consoles.ask("initiator", "arm", "armed", TIMEOUT_S)
            result = consoles.ask("initiator", "go", "result", TIMEOUT_S)
            if not result["ok"]:
                sys.exit(result["reason"])
            for letter, time_us in re.findall(r"(\D)(\d+)", result["phases"]):
                total_us[letter] += int(time_us)
    return {name: total_us[name[0]] / REPEATS * model.MIPS.value for name in PUBLISHED_CYCLES}


def main() -> int:
    instructions = count_instructions(build())
    mips = CLOCK_MHZ * sum(instructions.values()) / sum(PUBLISHED_CYCLES.values())
    rows = []
    for name, cycles in PUBLISHED_CYCLES.items():
        count = instructions[name]
        error = count / model.MIPS.value / (cycles / CLOCK_MHZ) - 1
        rows.append((name, cycles, round(count), cycles / count, f"{error:+.1%}"))
    header = ("operation", "published cycles", "instructions", "cycles each", "model's error")
    print_table("P256-Cortex-M4 on the emulated nRF52840", header, rows)
    print(f"calibrated: {mips:.2f} instructions a microsecond; the model has {model.MIPS.value}")
    return 0 if abs(mips - model.MIPS.value) < 0.1 else 1


if __name__ == "__main__":
    sys.exit(main())
