"""Run tshark on a file, and hand over its lines while it is still dissecting."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from hsbench import debian
from hsbench.errors import ToolError
from hsbench.process import kill_group

_TIMEOUT_S = 1200
_CONFIG_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "WIRESHARK_CONFIG_DIR")


def dissect(path: Path, arguments: Sequence[str], take_line: Callable[[str], None]) -> str:
    """Pass on each line of output. Returns what is wrong with the file, or "" if nothing is."""
    path = path.resolve()
    command: list[str | Path] = [debian.require("tshark"), "-n", "-r", path, *arguments]
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as errors:
        # An empty folder hides the user's preferences and plug-ins.
        env = {**os.environ, **dict.fromkeys(_CONFIG_VARIABLES, empty), "LC_ALL": "C.UTF-8"}
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=env,
            start_new_session=True,
        ) as process:
            _follow(process, take_line)
        errors.seek(0)
        printed = errors.read().decode(errors="replace").rpartition("tshark: ")[2]
    if process.returncode == 0:
        return ""
    _, names_file, complaint = printed.rpartition(f'{path.name}" ')
    complaint = " ".join(complaint.split())
    if not names_file and "file" not in complaint:
        raise ToolError(f"tshark failed on {path} with status {process.returncode}: {complaint}")
    return complaint


def _follow(process: "subprocess.Popen[bytes]", take_line: Callable[[str], None]) -> None:
    assert process.stdout
    deadline = threading.Timer(_TIMEOUT_S, process.kill)
    started_s = time.monotonic()
    deadline.start()
    try:
        for line in process.stdout:
            if line.endswith(b"\n"):
                take_line(line[:-1].decode(errors="replace"))
        process.wait()
        if time.monotonic() - started_s >= _TIMEOUT_S:
            raise ToolError(f"tshark did not finish within {_TIMEOUT_S} s")
    finally:
        deadline.cancel()
        if process.returncode is None:
            kill_group(process)
