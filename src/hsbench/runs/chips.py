"""Whether a run's images fit their chips, and the warnings about those chips."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from hsbench.roles import ROLES, Role
from hsbench.runs.places import place_name
from hsbench.runs.summary import BoardMemory, Shortfalls, Summary

_NAMES = {"flash": "flash", "ram": "RAM"}


class ChipRecord(BaseModel):
    """A board's chip, in the manifest."""

    name: str
    flash_bytes: int
    ram_bytes: int
    caveat: str = ""
    flash_region_bytes: int = 0
    ram_region_bytes: int = 0
    """TrustZone gives each world whole regions of these sizes. With 0, no padding is counted."""

    def secure_padding(self, flash_bytes: int, ram_bytes: int) -> dict[str, int]:
        """What a secure image of this size leaves unused in its last regions."""
        return {
            "flash": -flash_bytes % (self.flash_region_bytes or 1),
            "static_ram": -ram_bytes % (self.ram_region_bytes or 1),
        }


def _needs(memory: BoardMemory) -> dict[str, int]:
    """The whole image and its peaks, less the benchmark's own code, buffers and stack."""
    image, bench = memory["image"], memory["components"].get("bench", {})
    peaks = (memory["peak_stack"] or 0) + (memory["peak_heap"] or 0)
    return {
        "flash": image["flash"] - bench.get("flash", 0),
        "ram": (image["static_ram"] or 0) - bench.get("static_ram", 0) + peaks,
    }


def shortfalls(chips: Mapping[Role, ChipRecord], memory: Mapping[Role, BoardMemory]) -> Shortfalls:
    found = {}
    for role, chip in chips.items():
        if "image" not in memory[role]:  # the run was cut short before its analysis
            continue
        needs, has = _needs(memory[role]), {"flash": chip.flash_bytes, "ram": chip.ram_bytes}
        short = {kind: max(needs[kind] - has[kind], 0) for kind in has}
        if any(short.values()):
            found[role] = short
    return found


def misfits(chips: Mapping[Role, ChipRecord], summary: Summary) -> Iterator[str]:
    for role, short in summary["does_not_fit"].items():
        lacks = " and ".join(f"{n} bytes of {_NAMES[kind]}" for kind, n in short.items() if n)
        yield (
            f"the {role} does not fit the {place_name(chips[role].name)}, "
            f"which is short by {lacks}, so the run has no time or energy"
        )


def caveats(chips: Mapping[Role, ChipRecord]) -> Iterator[str]:
    return (f"{place_name(chip.name)}: {chip.caveat}" for chip in chips.values() if chip.caveat)


def is_chip_warning(text: str, chips: Mapping[Role, ChipRecord]) -> bool:
    """Whether a saved warning came from `misfits` or `caveats`, which may now word it otherwise."""
    is_caveat = any(text == f"{chip.name}: {chip.caveat}" for chip in chips.values())
    return is_caveat or text.startswith(tuple(f"the {role} does not fit the " for role in ROLES))
