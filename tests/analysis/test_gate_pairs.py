"""Which runs the gate compares, and what it does with missing or unlike ones."""

import pytest
from support.gate import (
    gate_fixture,  # noqa: F401
    having,
    scaled,
)
from support.runs import write_run

from hsbench.analysis.gate import render
from hsbench.analysis.gate.compare import compare
from hsbench.analysis.gate.thresholds import Thresholds
from hsbench.errors import InputError

HARDWARE = {"source": "hardware"}


@pytest.mark.parametrize(
    ("base", "new", "reason"),
    [
        ({}, {"failed": [2]}, "4 of 5 handshakes succeeded; first failure: the peer timed out"),
        ({}, {"failed": range(6)}, "0 of 5 handshakes"),
        ({}, {"manifest": {"status": "aborted", "error": "unplugged"}}, "aborted: unplugged"),
        ({}, {"name": "dtls-rpk"}, "missing from the new runs"),
        ({"failed": range(6)}, {}, "the baseline has no good handshake"),
        (
            {"manifest": HARDWARE},
            {"manifest": HARDWARE, "meter": False},
            "energy_mj was 7.200, and the new run does not have it",
        ),
    ],
)
def test_what_failed_or_went_missing_fails(gate, base, new, reason):
    comparison = gate(base, new, allow_unlike=True)
    assert not comparison.ok
    assert reason in render.failures(comparison)[0]


def test_an_added_configuration_passes_with_a_warning(gate, tmp_path):
    write_run(tmp_path / "new", "dtls-rpk")
    comparison = gate({}, {})
    assert comparison.ok
    assert comparison.warnings[0].startswith("dtls-rpk has no baseline")


def test_two_run_folders_are_paired_whatever_their_names(tmp_path):
    base, new = write_run(tmp_path), write_run(tmp_path, "dtls-rpk", content_bytes=1400)
    (finding,) = compare(base, new, Thresholds(), ["content_bytes"]).findings
    assert (finding.change_pct, finding.verdict) == (1300, "worse")


def test_emulated_time_is_not_compared_with_hardwares(gate, tmp_path):
    with pytest.raises(InputError, match=r"source emulated and hardware.*--metrics sizes,memory"):
        gate({}, {"manifest": HARDWARE, "flash": 40_000})
    limits = Thresholds(metrics={"bytes": 1, "flash": 1})
    comparison = compare(tmp_path / "base", tmp_path / "new", limits)
    assert having(comparison, "regression") == {"initiator flash", "responder flash"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"loss": 0.1}, "loss 0 and 0.1"),
        ({"os": "riot"}, "os bare and riot"),
        ({"setup": {"link": "ble"}}, "link 802154 and ble"),
        ({"bench": {"measured": "responder"}}, "measured initiator and responder"),
        ({"bench": {"details": {"settings": {"mips": 10}}}}, "model "),
    ],
)
def test_time_is_gated_across_unlike_set_ups_only_on_request(gate, tmp_path, change, words):
    with pytest.raises(InputError, match=f"{words}.*--allow-unlike"):
        gate({}, {"manifest": change, **scaled(2)})
    sides = (tmp_path / "base", tmp_path / "new")
    assert not compare(*sides, Thresholds(fail_over_pct=5), allow_unlike=True).ok
    for limits in (Thresholds(), Thresholds(metrics={"sizes": 1, "memory": 1})):
        comparison = compare(*sides, limits)
        assert comparison.ok and words in comparison.warnings[0]


def test_each_run_meets_the_baseline_of_its_own_set_up(gate, tmp_path):
    later = {"created": "2025-02-01T00:00:00Z", "loss": 0.1}
    write_run(tmp_path / "new", duration_ms=900, manifest=later)
    comparison = gate({}, {}, metrics=["time"])
    assert comparison.ok and "(10 % loss) has no baseline" in comparison.warnings[0]
    write_run(tmp_path / "base", duration_ms=500, manifest=later)
    findings = gate({}, {}, metrics=["time"]).findings
    assert {f.config: f.change_pct for f in findings} == {
        "edhoc-rpk-mutual": 0,
        "edhoc-rpk-mutual (10 % loss)": 80,
    }


def test_a_run_from_before_an_edit_does_not_hide_the_newer_one(gate, tmp_path):
    edited = {"config": {"crypto": "c"}, "manifest": {"created": "2025-02-01T00:00:00Z"}}
    write_run(tmp_path / "new", flash=40_000, **edited)
    assert not gate(*[{"config": {"crypto": "asm"}}] * 2).ok


def test_swapped_sides_are_pointed_out(gate):
    comparison = gate({"manifest": {"created": "2025-02-01T00:00:00Z"}}, {})
    assert "wrong way round" in comparison.warnings[0]
