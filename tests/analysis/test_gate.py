"""The gate's verdict on each figure."""

import json

import numpy as np
import pytest
from support.gate import (
    JITTER_MS,
    gate_fixture,  # noqa: F401
    having,
    scaled,
)

from hsbench.analysis.gate import render


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1, "ok"), (0.8, "better"), (1.04, "worse"), (1.055, "unproven"), (1.1, "regression")],
)
def test_only_an_interval_past_the_threshold_fails(gate, factor, verdict):
    comparison = gate({}, scaled(factor), metrics=["time"])
    (finding,) = comparison.findings
    assert finding.verdict == verdict
    assert finding.change_pct == pytest.approx(100 * (factor - 1))
    assert comparison.ok == (verdict != "regression")


@pytest.mark.parametrize(("flash", "ok"), [(31_500, True), (31_501, False)])
def test_memory_is_compared_directly(gate, flash, ok):
    assert gate({"flash": 30_000}, {"flash": flash}).ok == ok


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        (6888, [6888] * 4 + [6992], "unproven"),  # the two peaks of the reference run of dtls-rpk
        ([6888] * 4 + [6992], 6888, "ok"),
        (6888, 6992, "regression"),
        ([6888] * 4 + [6992], [7088] * 4 + [7192], "regression"),
        (6888, [6888] * 4 + [7400], "regression"),
        ([6888] * 4 + [6992], [6988] * 4 + [7092], "regression"),  # every handshake takes 100 more
        ([6888] * 4 + [6992], [6904] * 4 + [7008], "worse"),
        ([6888] * 4 + [6992], [6872] * 4 + [6976], "better"),
    ],
)
def test_a_peak_that_few_handshakes_reach_may_be_chance(gate, base, new, verdict):
    runs = ({"initiator_peak_stack": peaks} for peaks in (base, new))
    initiator, _ = gate(*runs, 1, ["peak_stack"]).findings
    assert (initiator.verdict, initiator.new) == (verdict, np.max(new))


def test_a_failure_whose_interval_is_not_past_the_threshold_says_why(gate):
    runs = ({"count": 2, "duration_ms": values} for values in ([120, 280], [400, 560]))
    (line,) = render.failures(gate(*runs, metrics=["time"]))
    assert line.endswith("threshold 5 %), and every handshake is far past the threshold")


def test_a_heap_where_there_was_none_is_a_regression(gate):
    comparison = gate({"heap": 0}, {"heap": 16})
    assert having(comparison, "regression") == {"initiator peak_heap", "responder peak_heap"}
    json.dumps(comparison.to_json(), allow_nan=False)


def test_less_throughput_is_worse(gate):
    comparison = gate(
        {"throughput_kbit_s": 20}, {"throughput_kbit_s": 18}, 5, ["Throughput-kbit-s"]
    )
    assert having(comparison, "regression") == {"throughput_kbit_s"}


@pytest.mark.parametrize(
    ("name", "count"), [("edhoc-rpk-mutual", 2), ("dtls-psk", 2), ("dtls-rpk", 5)]
)
@pytest.mark.parametrize("paired", [True, False])
def test_bytes_that_are_equal_in_every_handshake_are_exact(gate, name, count, paired):
    same = {"name": name, "count": count, "duration_ms": 200}
    runs = (same | {"content_bytes": size} for size in (84, 86))
    (finding,) = gate(*runs, 2, ["content_bytes"], paired=paired).findings
    assert finding.verdict == "regression"
    assert finding.interval_pct == pytest.approx([100 * 2 / 84] * 2)


@pytest.mark.parametrize(
    ("base", "new"), [*(([100] * n, [101] * n) for n in (2, 3, 4)), ([100] * 3, [101, 101, 102])]
)
def test_one_byte_more_is_chance_in_few_signed_handshakes(gate, base, new):
    same = {"name": "dtls-rpk", "count": len(base), "duration_ms": 200}
    comparison = gate(*(same | {"content_bytes": sizes} for sizes in (base, new)), limit_pct=0)
    assert comparison.ok
    assert any("under 5 handshakes" in text for text in comparison.warnings)


def test_warm_up_handshakes_are_left_out(gate):
    assert gate({}, {"duration_ms": [900, *JITTER_MS[1:]], "warmup": [1]}).findings[5].new == 200.5


def test_one_handshake_gates_sizes_only(gate):
    one = {"count": 1, "duration_ms": 200}
    comparison = gate(one, {**one, "duration_ms": 230, "content_bytes": 200})
    assert having(comparison, "regression") == {"bytes", "content_bytes", "air_bytes"}
    assert "duration_ms" in having(comparison, "not judged")
    assert "one handshake" in comparison.warnings[0]


@pytest.mark.parametrize(("paired", "verdict"), [(True, "regression"), (False, "unproven")])
def test_handshakes_that_share_a_seed_are_paired(gate, paired, verdict):
    base_ms = np.array([198.0, 203.0, 206.0, 210.0, 213.0])
    sides = ({"duration_ms": base_ms}, {"duration_ms": base_ms + 2.435})
    (finding,) = gate(*sides, 1, ["time"], paired=paired).findings
    assert (finding.verdict, finding.change_pct) == (verdict, pytest.approx(1.182, abs=1e-3))


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_handshakes_do_not_excuse_a_fivefold_time(gate, count):
    base_ms = np.array([190.0, 210.0][:count])
    sides = ({"count": count, "duration_ms": base_ms * factor} for factor in (1, 5.35))
    assert "duration_ms" in having(gate(*sides), "regression")


def test_a_figure_that_most_handshakes_lack_is_missing(gate):
    comparison = gate({}, {"energy_mj": [7.2, 7.2, *[np.nan] * 3]}, metrics=["energy_mj"])
    assert having(comparison, "missing") == {"energy_mj"}
