"""What `hsbench energy` prints."""

import json
import tarfile
from pathlib import Path

import pytest
from support.traces import (
    energy,
    write,
)


def test_a_runs_handshakes_and_traffic_have_separate_means(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "data" / "run-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    summary = json.loads((tmp_path / "summary.json").read_text())
    means = [line.split() for line in energy(tmp_path).stdout.splitlines() if "Mean" in line]
    assert {words[3]: float(words[6]) for words in means} == {
        "handshake": pytest.approx(summary["energy_mj"]["mean"], abs=1e-4),
        "traffic": pytest.approx(10 * summary["transaction_mj"]["mean"], abs=1e-4),
    }
    windows = json.loads(energy(tmp_path, "--json").stdout)["windows"]
    assert [window["kind"] for window in windows] == ["handshake", "traffic"] * 2


def test_many_windows_are_summed_up(tmp_path):
    rows = "".join(f"{n},{1 + n // 5 % 2},{n // 5 % 2}\n" for n in range(5005))
    path = write(tmp_path / "t.csv", "time_ms,current_ma,marker\n" + rows)
    printed = energy(path, "--voltage", 3).stdout
    assert len(printed.splitlines()) < 20
    assert "Mean of 500 5.0000 0.0300" in " ".join(printed.split())
    assert 'current from "current_ma"' in printed
