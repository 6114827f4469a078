"""EDHOC over CoAP with either engine, and OSCORE for the traffic that follows."""

from hsbench.harness.build import edhoc_lakers, edhoc_native
from hsbench.harness.build.coap import COAP
from hsbench.harness.build.recipe import CLibrary, Recipe, Target
from hsbench.paths import FIRMWARE

_EDHOC = FIRMWARE / "edhoc"
_ENGINES = {"lakers": edhoc_lakers.recipe, "native": edhoc_native.recipe}

CCM = Recipe(libraries=(CLibrary("app", (_EDHOC / "ccm.c",)),), defines={"WOLFSSL_NO_MALLOC": 1})
OSCORE = COAP + Recipe(
    libraries=(CLibrary("oscore", tuple(sorted(_EDHOC.glob("oscore/*.c")))),),
    include_dirs=(_EDHOC,),
)


def recipe(target: Target) -> Recipe:
    return transport_recipe(target) + CCM + _ENGINES[target.config.edhoc.implementation](target)


def transport_recipe(target: Target) -> Recipe:
    """Everything but the engine and the cryptography."""
    settings = target.config.edhoc
    transport = COAP + Recipe(
        libraries=(CLibrary("app", (_EDHOC / "transport.c", _EDHOC / f"{target.role}.c")),),
        defines={
            "EDHOC_MESSAGE_4": int(settings.message_4),
            "EDHOC_COMBINED": int(settings.combined_request),
        },
        include_dirs=(_EDHOC,),
    )
    if target.config.traffic is None:
        return transport
    return transport + OSCORE + Recipe(libraries=(CLibrary("app", (_EDHOC / "traffic.c",)),))
