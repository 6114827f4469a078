"""The back ends differ in cost, never in result. Two boards with one wrong cipher would agree."""

import json
from pathlib import Path

import pytest

from hsbench import debian
from hsbench.process import run_tool


@pytest.mark.matrix
@pytest.mark.parametrize("name", ["dtls-rpk-mutual", "edhoc-rpk-mutual"])
def test_with_one_seed_every_back_end_sends_the_same_bytes(hsbench, tmp_path, name):
    names = [name + suffix for suffix in ("", "-c", "-asm-small", "-asm-ecb")]
    done = hsbench("run", *names, "-n", 1, "--seed", 1, "--out", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    runs = json.loads(done.stdout)["runs"]
    payloads = set()
    for run in runs:
        command = [debian.require("tshark"), "-r", Path(run["folder"], "capture.pcapng")]
        fields = ["-Y", "udp", "-T", "fields", "-e", "udp.payload"]
        payloads.add(frozenset(run_tool([*command, *fields], timeout_s=120).stdout.split()))
    assert len(payloads) == 1
    assert len(payloads.pop()) >= 4
    assert len({run["duration_ms"]["mean"] for run in runs}) == 4
