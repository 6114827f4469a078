"""One user at a time for each device, whichever bench file names it.

The locks are the kernel's (`flock`), so they end with their process, however it ends.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hsbench.errors import ToolError
from hsbench.harness.bench.spec import BenchSpec

_SYSTEM_LOCKS = Path("/run/lock")
_THIS_MACHINE = ("localhost", "::1")


def _lock_folder() -> Path:
    """The same for every user of the machine, unless `HSBENCH_LOCK_DIR` moves it."""
    if chosen := os.environ.get("HSBENCH_LOCK_DIR"):
        return Path(chosen)
    return _SYSTEM_LOCKS if os.access(_SYSTEM_LOCKS, os.W_OK) else Path(tempfile.gettempdir())


def _devices(spec: BenchSpec) -> list[str]:
    """A name for each device that is the same however the file spells it."""
    boards = [board for board in (spec.initiator, spec.responder) if board]
    names = [f"probe {board.probe.lower()}" for board in boards]
    ports = [device.port for device in (*boards, spec.sniffer) if device]
    if spec.meter and spec.meter.kind == "ppk2":
        ports.append(str(spec.meter.port))
    elif spec.meter:
        # The whole server, not one Otii: it has a single project, which records on all of them.
        host = spec.meter.host.lower()
        host = "127.0.0.1" if host in _THIS_MACHINE else host
        names.append(f"Otii server {host}:{spec.meter.tcp_port}")
    return sorted({*names, *(f"port {os.path.realpath(port)}" for port in ports)})


@contextmanager
def lock_bench(spec: BenchSpec) -> Iterator[None]:
    """Hold all of the bench's devices, or fail at once."""
    with ExitStack() as held:
        for device in _devices(spec):
            digest = hashlib.sha256(os.fsencode(device)).hexdigest()[:16]
            path = _lock_folder() / f"hsbench-{digest}.lock"
            try:
                held.enter_context(FileLock(path, blocking=False, mode=0o666))
            except Timeout:
                raise ToolError(
                    f"the bench is locked: another hsbench is using {device}; "
                    f"wait for it to end (`fuser -v {path}` names it)"
                ) from None
            except OSError as error:
                raise ToolError(
                    f"cannot lock the bench: {path}: {error.strerror}; "
                    "set HSBENCH_LOCK_DIR to a folder that all of its users can write"
                ) from error
        yield
