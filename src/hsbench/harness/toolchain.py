"""Pinned programs from conda-forge, installed into the user's cache on first use."""

import asyncio
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from hsbench.errors import ToolError
from hsbench.paths import cache_dir
from hsbench.terminal import progress

_INSTALL_TIMEOUT_S = 1800


@dataclass(frozen=True)
class CondaTool:
    name: str
    version: str
    packages: tuple[str, ...]

    @property
    def prefix(self) -> Path:
        return cache_dir("tools") / f"{self.name}-{self.version}"

    @property
    def installed(self) -> bool:
        return (self.prefix / ".complete").exists()

    def require(self) -> Path:
        """The folder that it is installed in, after installing it if need be."""
        if self.installed:
            return self.prefix
        with FileLock(cache_dir("locks") / self.name, timeout=_INSTALL_TIMEOUT_S):
            if not self.installed:
                progress(f"installing {self.name} {self.version} into {self.prefix}")
                shutil.rmtree(self.prefix, ignore_errors=True)
                try:
                    asyncio.run(asyncio.wait_for(self._install(), _INSTALL_TIMEOUT_S))
                except Exception as error:  # rattler's errors share no base class
                    cause = str(error) or "timed out"
                    raise ToolError(
                        f"cannot install {self.name} {self.version} from conda-forge: {cause}"
                    ) from error
                (self.prefix / ".complete").touch()
        return self.prefix

    async def _install(self) -> None:
        import rattler  # slow to import, and needed once

        records = await rattler.solve(
            ["conda-forge"],
            [f"{package}={self.version}" for package in self.packages],
            gateway=rattler.Gateway(cache_dir=cache_dir("conda", "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            self.prefix,
            cache_dir=cache_dir("conda", "packages"),
            show_progress=sys.stderr.isatty(),
        )


RUST = CondaTool("rust", "1.96", ("rust", "rust-src"))
RENODE = CondaTool("renode", "1.16.1", ("renode-cli",))
ACTIONLINT = CondaTool("actionlint", "1.7", ("actionlint",))


def rust_env() -> dict[str, str]:
    """The environment in which `cargo` is the pinned one and writes only to the cache."""
    return {
        "PATH": f"{RUST.require() / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
        "CARGO_HOME": str(cache_dir("cargo")),
        "CARGO_TARGET_DIR": str(cache_dir("cargo-target")),
        # conda-forge has no `core` for the Cortex-M4; this lets a stable compiler build it.
        "RUSTC_BOOTSTRAP": "1",
    }
