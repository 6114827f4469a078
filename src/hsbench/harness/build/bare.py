"""The bare port: `platform.h` on an nRF52840-DK without an operating system."""

import tomllib

from hsbench.harness.build.recipe import Recipe, RustLibrary, Target
from hsbench.paths import FIRMWARE

_CRATE = FIRMWARE / "common" / "bare"
_REPORTED_CRATES = ("embassy-nrf", "smoltcp")


def recipe(target: Target) -> Recipe:
    locked = tomllib.loads((_CRATE / "Cargo.lock").read_text())["package"]
    return Recipe(
        libraries=(RustLibrary("port", _CRATE, exports=("platform_*", "port_reset", "_sbrk")),),
        link_flags=(f"-T{_CRATE / 'link.ld'}",),
        versions={c["name"]: c["version"] for c in locked if c["name"] in _REPORTED_CRATES},
    )
