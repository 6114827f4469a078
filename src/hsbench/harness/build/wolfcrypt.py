"""wolfCrypt, which every protocol shares, with the configuration's back end."""

import re

from hsbench.harness.build.recipe import CLibrary, Recipe, Target
from hsbench.harness.build.sources import wolfssl_dir, wolfssl_version
from hsbench.paths import FIRMWARE

_OURS = FIRMWARE / "common" / "wolfcrypt"
# A file whose feature is switched off compiles to nothing.
_FILES = (
    *("aes", "asn", "coding", "ecc", "hash", "hmac", "kdf", "logging", "memory", "random"),
    *("sha256", "sha512", "sp_int", "wc_port", "wolfmath", "wc_encrypt", "error"),
    *("curve25519", "ed25519", "fe_operations", "ge_operations"),
)
_ASSEMBLY = {"WOLFSSL_SP_ASM": 1, "WOLFSSL_SP_ARM_CORTEX_M_ASM": 1}


def recipe(target: Target) -> Recipe:
    root = wolfssl_dir(target)
    defines = {"WOLFSSL_USER_SETTINGS": 1, "SP_WORD_SIZE": 32}
    portable = target.port == "host" or target.config.crypto == "c"
    if not portable:
        defines |= _ASSEMBLY
    if target.config.crypto == "asm-small":
        defines["WOLFSSL_SP_SMALL"] = 1
    files = (*_FILES, "sp_c32" if portable else "sp_cortexm")
    hooks = _OURS / "hooks.c"
    wrapped = re.findall(r"^LOGGED\((\w+)", hooks.read_text(), re.MULTILINE)
    return Recipe(
        libraries=(
            CLibrary(
                "wolfcrypt",
                tuple(root / "wolfcrypt" / "src" / f"{name}.c" for name in files),
                ours=False,
            ),
            CLibrary("bench", (hooks,)),
        ),
        defines=defines,
        include_dirs=(_OURS, root),
        link_flags=tuple(f"-Wl,--wrap={name}" for name in wrapped),
        versions={"wolfssl": wolfssl_version(target)},
    )
