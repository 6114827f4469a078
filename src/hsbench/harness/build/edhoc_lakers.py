"""lakers as an EDHOC engine: the pinned release, or a user's checkout."""

import functools
import json
import tomllib
from pathlib import Path

import cbor2

from hsbench.errors import InputError
from hsbench.harness.build import credentials, edhoc_credentials
from hsbench.harness.build.cache import digest, tree_digest
from hsbench.harness.build.recipe import CLibrary, Recipe, RustLibrary, Target, c_bytes
from hsbench.harness.toolchain import rust_env
from hsbench.paths import FIRMWARE
from hsbench.process import run_tool
from hsbench.roles import ROLES

_FOLDER = FIRMWARE / "edhoc" / "lakers"
_CRATES = ("lakers", "lakers-shared")
_MAX_MESSAGE_BYTES = {"kid": 80, "value": 144}
"""Above message_2 (45 and 139 bytes), to leave room for another implementation's EAD. Anything
longer than 144 could overflow lakers' KDF context, at which it panics."""


def recipe(target: Target) -> Recipe:
    kind = target.config.edhoc.credentials_of(target.role)
    version, patches = _pinned_version(), {}
    if target.checkouts.lakers is not None:
        patches = _checkout_crates(target.checkouts.lakers)
        version += f"+checkout.{digest(*map(tree_digest, patches.values()))[:12]}"
    return Recipe(
        libraries=(
            RustLibrary("lakers", _FOLDER, exports=("lakers_*",), patches=patches),
            CLibrary("app", (_FOLDER / "engine.c", _FOLDER / "crypto.c")),
        ),
        defines={
            "EDHOC_MAX_MESSAGE": _MAX_MESSAGE_BYTES[kind],
            "LAKERS_BY_VALUE": int(kind == "value"),
        },
        headers={"lakers_credentials.h": _credentials_header(target)},
        versions={"lakers": version},
    )


def _credentials_header(target: Target) -> str:
    held = credentials.private_key(credentials.key_name(target.config, target.role))
    text = c_bytes("private_key", credentials.private_bytes(held))
    for role in ROLES:
        name = "own" if role == target.role else "peer"
        claims = edhoc_credentials.ccs(role)
        [kid] = cbor2.loads(claims)[8][1][2]  # cnf, COSE_Key, kid
        text += c_bytes(f"{name}_ccs", claims)
        text += c_bytes(f"{name}_point", credentials.public_bytes(credentials.private_key(role)))
        text += f"#define {name.upper()}_KID {kid}\n"
    return text


@functools.cache
def _pinned_version() -> str:
    packages = tomllib.loads((_FOLDER / "Cargo.lock").read_text())["package"]
    return next(str(package["version"]) for package in packages if package["name"] == "lakers")


def _checkout_crates(checkout: Path) -> dict[str, Path]:
    """The folders of lakers' crates in its repository, or in a copy of the one crate."""
    manifest = checkout / "Cargo.toml"
    if not manifest.is_file():
        raise InputError(f"{checkout}: not a lakers source tree, since it has no Cargo.toml")
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    done = run_tool(command, cwd=checkout, env=rust_env(), timeout_s=120, check=False)
    if done.returncode != 0:
        raise InputError(f"{manifest}: {done.stderr.decode(errors='replace').strip()}")
    found = {p["name"]: p for p in json.loads(done.stdout)["packages"] if p["name"] in _CRATES}
    if "lakers" not in found:
        raise InputError(
            f"{checkout}: not a lakers source tree, since no crate in it has that name"
        )
    for name, package in found.items():
        # Cargo passes over a patch of another version, and the pinned release would be measured.
        if package["version"] != _pinned_version():
            raise InputError(
                f"{checkout}: {name} is version {package['version']}, "
                f"but the firmware is written for {_pinned_version()}"
            )
    return {name: Path(package["manifest_path"]).parent for name, package in sorted(found.items())}
