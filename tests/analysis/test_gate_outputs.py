"""What the gate prints and writes, with the causes that it gives for a change."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from support.gate import (
    JITTER_MS,
    gate_fixture,  # noqa: F401
    scaled,
)
from support.runs import HOSTILE_NAMES, write_run

from hsbench.analysis.gate import render
from hsbench.analysis.gate.compare import compare
from hsbench.analysis.gate.thresholds import Thresholds


def profiled(root, stacks, *, counted=True):
    """A run of five handshakes. `stacks` gives each stack's ms and calls in one of them."""
    folder = write_run(root)
    (folder / "attempts.jsonl").write_text(
        "".join(f'{{"format": 1, "handshake": {n}, "warmup": false}}\n' for n in range(1, 6))
    )
    for index, (file, scale) in enumerate([("profile", 5e6), ("calls", 5)][: 1 + counted]):
        lines = (f"protocol_handshake;{s} {v[index] * scale:.0f}\n" for s, v in stacks.items())
        (folder / f"initiator-{file}.folded").write_text("".join(lines))
    return folder


@pytest.mark.parametrize("counted", [True, False])
def test_a_slowdown_is_explained_by_inclusive_time_and_calls(tmp_path, counted):
    def stacks(n):
        verify = {"": (1, 1), ";mul": (4, 100), ";mul;mul": (2, 100), ";add": (3, 50)}
        more = {f"step;verify{key}": (ms * n, calls * n) for key, (ms, calls) in verify.items()}
        return {"hash": (1, 1), "step": (1, 1), **more}

    sides = profiled(tmp_path, stacks(1), counted=counted), profiled(tmp_path, stacks(2))
    ((title, _, rows),) = render.cause_tables(compare(*sides, Thresholds()))
    assert title.startswith("edhoc-rpk-mutual, initiator: functions")
    assert rows == [
        ("verify", "20.000", "+10.000", "+1.000", "1 to 2" if counted else "-"),
        ("mul", "12.000", "+6.000", "+6.000", "200 to 400" if counted else "-"),
        ("add", "6.000", "+3.000", "+3.000", "50 to 100" if counted else "-"),
    ]


def test_every_table_fits_a_terminal(hsbench, tmp_path):
    function = "crate::" + "module::" * 20 + "multiply"
    config = "a-configuration-" * 6 + "name"
    for side, n in (("base", 1), ("new", 2)):
        profiled(tmp_path / side, {function: (1000 * n, 123_456 * n)})
        columns = {"cycles": np.array(JITTER_MS) * 1e6 * n**4, "transaction_above_idle_mj": n / 700}
        versions = {"a-library-with-a-long-name": "v1.2.3-" + "0123456789"[n] * 64}
        write_run(tmp_path / side, config, manifest={"versions": versions}, **columns)
    metrics = "sizes,time,energy,memory,cycles,transaction_above_idle_mj"
    text = hsbench("compare", "base", "new", "--metrics", metrics, cwd=tmp_path).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"^crate::.*….*::multiply .* 123456 to 246912$", text, re.MULTILINE)
    assert re.search(r"^initiator flash_with_crypto +ok +70000 +70000 ", text, re.MULTILINE)
    assert re.search(r"^cycles +worse +200000000 +3200000000 +\+1500 ", text, re.MULTILINE)
    assert re.search(r" 0\.00143 +0\.00286 ", text)
    differences = text.partition("Differences")[2]
    assert differences.count("2") >= 64  # a version is folded, and never cut


def test_bencher_gets_every_new_run_in_either_version_of_its_format(hsbench, tmp_path):
    write_run(tmp_path / "base")
    write_run(tmp_path / "new", duration_ms=400)
    write_run(tmp_path / "new", "dtls-rpk", duration_ms=JITTER_MS)
    write_run(tmp_path / "new", "dtls-psk", meter=False, manifest={"setup": {"link": "ble"}})
    options = ("--metrics", "time,energy_mj,flash", "--bencher", "out/bmf.json")
    done = hsbench("compare", "base", "new", "--fail-over", 5, *options, cwd=tmp_path)
    assert done.returncode == 1
    document = json.loads((tmp_path / "out/bmf.json").read_text())
    hsbench("compare", "base", "new", *options, "--bencher-version", 1, cwd=tmp_path)
    newer = json.loads((tmp_path / "out/bmf.json").read_text())
    assert newer == {name: [{"measures": measures}] for name, measures in document.items()}
    assert len(document) == 3 and "energy-mj" not in document["dtls-psk (emulated, link=ble)"]
    measures = document["dtls-rpk (emulated)"]
    assert measures["initiator-flash"] == {"value": 30_000}
    interval = {"value": 200, "lower_value": 200 - 1.963, "upper_value": 200 + 1.963}
    assert measures["duration-ms"] == pytest.approx(interval, abs=1e-3)


@pytest.mark.builds
def test_the_symbols_whose_flash_moved_are_listed(paper_runs):
    sides = [Path(paper_runs[name]["folder"]) for name in ("edhoc-rpk-mutual", "dtls-rpk")]
    causes = compare(*sides, Thresholds()).causes
    assert any("lakers" in cause.name and cause.new == 0 for cause in causes)
    added = next(cause for cause in causes if cause.base == 0 and cause.role == "initiator")
    command = ["arm-none-eabi-nm", "-S", "-td", sides[1] / "initiator.elf"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    own = [line for line in lines if line.split()[-1].split(".")[0] == added.name]
    assert added.new == sum(int(line.split()[1]) for line in own)


def test_differences_between_manifests_are_listed(gate):
    changes = {"versions": {"gcc": "14", "wolfssl": "5.9.0"}, "created": "2026-01-01T00:00:00Z"}
    comparison = gate({}, {"manifest": changes, "config": {"dtls": {"cookie": False}}}, paired=True)
    assert render.difference_rows(comparison) == [
        ("config.dtls.cookie", "true", "false", "edhoc-rpk-mutual"),
        ("versions.gcc", "(none)", "14", "edhoc-rpk-mutual"),
        ("versions.wolfssl", "5.8.0", "5.9.0", "edhoc-rpk-mutual"),
    ]


def test_names_stay_text_in_junit_and_markdown(gate, tmp_path):
    for name in (*HOSTILE_NAMES, "bell\a"):
        write_run(tmp_path / "base", name)
        write_run(tmp_path / "new", name, flash=60_000)
    comparison = gate({}, {})
    suites = ElementTree.fromstring(render.to_junit(comparison))
    assert {suite.get("name") for suite in suites} > {*HOSTILE_NAMES, "bell?"}
    page = MarkdownIt("commonmark").enable("table").render(render.to_markdown(comparison))
    cells = ElementTree.fromstring(f"<body>{page}</body>").iter("td")
    assert {cell.text for cell in cells if len(cell) == 0} > set(HOSTILE_NAMES)
    assert "<script>" not in page


def test_the_command_writes_its_reports_and_fails(hsbench, tmp_path):
    write_run(tmp_path / "base", duration_ms=JITTER_MS)
    write_run(tmp_path / "new", **scaled(1.1))
    files = ("--junit", "out/gate.xml", "--markdown", "out/gate.md")
    options = ("--fail-over", "5%", "--metrics", "bytes,time", *files)
    done = hsbench("compare", "base", "new", *options, "--json", cwd=tmp_path)
    assert done.returncode == 1
    assert [f["verdict"] for f in json.loads(done.stdout)["findings"]] == ["ok", "regression"]
    suites = ElementTree.parse(tmp_path / "out/gate.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == ("3", "1")
    assert "duration_ms went from 200 to 220" in (tmp_path / "out/gate.md").read_text()
    done = hsbench("compare", "new", "base", "--fail-over", "5", cwd=tmp_path)
    assert done.returncode == 0
    assert "Gate passed" in done.stdout
    assert "emulated (time and energy modelled)" in done.stdout


def test_the_reports_are_written_though_nobody_reads_the_tables(tmp_path):
    folder, report = write_run(tmp_path), tmp_path / "gate.xml"
    reader, writer = os.pipe()
    os.close(reader)  # as `| head` does
    with os.fdopen(writer, "wb") as stdout:
        command = [Path(sys.executable).with_name("hsbench"), "compare", folder, folder]
        subprocess.run([*command, "--junit", report], stdout=stdout, timeout=120, check=False)
    assert ElementTree.parse(report).getroot().get("failures") == "0"
