"""The CoAP that every protocol shares, and the unprotected baseline made of it alone."""

from hsbench.harness.build.recipe import CLibrary, Recipe, Target
from hsbench.paths import FIRMWARE

_FOLDER = FIRMWARE / "common" / "coap"
_PARTS = ("message", "link", "client", "server", "block", "transaction")

COAP = Recipe(
    libraries=(CLibrary("app", tuple(_FOLDER / f"{part}.c" for part in _PARTS)),),
    include_dirs=(_FOLDER.parent,),
)
"""Add it to a recipe to use `coap/*.h`; the linker drops what is not called."""


def recipe(target: Target) -> Recipe:
    return COAP + Recipe(libraries=(CLibrary("app", (_FOLDER / "plain.c",)),))
