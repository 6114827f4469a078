"""EDHOC over CoAP with either engine, and OSCORE for the traffic that follows."""

from hsbench.harness.build import edhoc_lakers, edhoc_native
from hsbench.harness.build.coap import COAP
from hsbench.harness.build.recipe import CLibrary, Recipe, Target
from hsbench.paths import FIRMWARE

_EDHOC = FIRMWARE / "edhoc"
_ENGINES = {"lakers": edhoc_lakers.recipe, "native": edhoc_native.recipe}

BASE = COAP + Recipe(
    libraries=(CLibrary("app", (_EDHOC / "ccm.c",)),),
    defines={"WOLFSSL_NO_MALLOC": 1},
    include_dirs=(_EDHOC,),
)
OSCORE = Recipe(libraries=(CLibrary("oscore", tuple(sorted(_EDHOC.glob("oscore/*.c")))),))
"""Needs `BASE`."""


def recipe(target: Target) -> Recipe:
    settings = target.config.edhoc
    transport = Recipe(
        libraries=(CLibrary("app", (_EDHOC / "transport.c", _EDHOC / f"{target.role}.c")),),
        defines={
            "EDHOC_MESSAGE_4": int(settings.message_4),
            "EDHOC_COMBINED": int(settings.combined_request),
        },
    )
    if target.config.traffic is not None:
        transport += OSCORE + Recipe(libraries=(CLibrary("app", (_EDHOC / "traffic.c",)),))
    return BASE + transport + _ENGINES[settings.implementation](target)
