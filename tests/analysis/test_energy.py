"""The arithmetic of windows, spans and the idle level, and evidence that falls short."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.traces import (
    EDGES,
    EXPECTED,
    analyze,
    figures,
    otii_file,
    ppk2_file,
    samples,
    table,
    write,
)

from hsbench.analysis.energy import (
    analyze_trace,
    idle,
    integrate_spans,
    markers,
    read_samples,
    text,
)
from hsbench.errors import InputError


def recording(folder, time_s, current_ma, edges):
    rows = zip(np.asarray(time_s).tolist(), np.asarray(current_ma).tolist(), strict=True)
    lines = "".join(f"{time!r},{current!r}\n" for time, current in rows)
    write(
        folder / "initiator-marker.csv", "time_s,marker\n" + "".join(f"{t},{h}\n" for t, h in edges)
    )
    return write(folder / "initiator-current.csv", "time_s,current_ma\n" + lines)


def inline(folder, rows):
    lines = "".join(f"{t},{ma},{high}\n" for t, ma, high in rows)
    return analyze_trace(write(folder / "t.csv", "time_s,current_ma,marker\n" + lines), voltage_v=3)


@given(
    rate_hz=st.floats(50, 200_000),
    jitter=st.floats(0, 0.3),
    plateaus=st.lists(st.tuples(st.floats(0.1, 40), st.floats(0.001, 30)), min_size=1, max_size=6),
    start=st.floats(20, 21),
    block_bytes=st.sampled_from([4000, 1 << 20]),
)
def test_a_known_waveform_has_its_exact_energy_at_any_rate(
    tmp_path_factory, rate_hz, jitter, plateaus, start, block_bytes
):
    """Plateaus of (sample periods, mA) that ignore the sample clock, as an averaging meter sees
    them. The window's edges fall inside samples of a steady 5 mA."""
    steps = [(start + 3, 5.0), *plateaus, (40, 5.0)]
    corners_s = np.cumsum([0, *(periods for periods, _ in steps)]) / rate_hz
    charge_mc = np.cumsum([0, *(periods * ma for periods, ma in steps)]) / rate_hz
    ticks = np.arange(int(corners_s[-1] * rate_hz), dtype=float)
    ticks[1:] += np.random.default_rng(0).uniform(-jitter, jitter, len(ticks) - 1) / 2
    means_ma = np.diff(np.interp(ticks / rate_hz, corners_s, charge_mc)) / np.diff(ticks / rate_hz)
    edges = [(start / rate_hz, 1), (float(corners_s[-2]) + 3.3 / rate_hz, 0)]
    path = recording(tmp_path_factory.getbasetemp(), ticks[:-1] / rate_hz, means_ma, edges)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_BYTES", block_bytes)
        (window,) = analyze_trace(path, voltage_v=3.3).windows
    expected_mc = (6.3 * 5 + sum(periods * ma for periods, ma in plateaus)) / rate_hz
    above_mc = sum(periods * (ma - 5) for periods, ma in plateaus) / rate_hz
    assert window.charge_mc == pytest.approx(expected_mc, rel=1e-9)
    assert window.energy_mj == pytest.approx(3.3 * expected_mc, rel=1e-9)
    assert window.above_idle_mj == pytest.approx(3.3 * above_mc, abs=expected_mc * 1e-8)


def test_a_window_inside_one_sample(tmp_path):
    path = recording(tmp_path, [0, 1, 2], [1, 10, 1], [(1.25, 1), (1.5, 0)])
    assert analyze_trace(path, voltage_v=2).windows[0].energy_mj == 5


def test_a_change_of_rate_is_no_loss_unless_the_user_says_so(tmp_path):
    time_s = np.concatenate((np.arange(200) / 1000, 0.2 + np.arange(200) / 100))
    path = recording(tmp_path, time_s, np.where(time_s < 0.2, 10, 20), [(0.1, 1), (1.2, 0)])
    result = analyze_trace(path, voltage_v=1)
    assert result.windows[0].energy_mj == pytest.approx(0.1 * 10 + 1.0 * 20)
    assert "unevenly spaced" in result.warnings[0]
    assert "lost samples" in analyze_trace(path, voltage_v=1, max_gap_ms=5).windows[0].problem


@pytest.mark.parametrize("max_points", [1 << 19, 3000])
def test_idle_keeps_a_regulators_pulses_and_ignores_printing(tmp_path, monkeypatch, max_points):
    monkeypatch.setattr(idle, "_MAX_POINTS", max_points)
    monkeypatch.setattr(text, "BLOCK_BYTES", 20_000)
    time_s = np.arange(20_000) / 8000
    current_ma = np.where(np.arange(20_000) % 8 == 0, 9.0, 1.0)  # a mean of 2
    current_ma[time_s < 1.5] = 0  # not yet powered
    current_ma[(time_s >= 1.7) & (time_s < 1.78)] = 12  # two fifths of the pause
    path = recording(tmp_path, time_s, current_ma, [(1.6, 1), (1.7, 0), (1.9, 1), (2.0, 0)])
    result = analyze_trace(path, voltage_v=3)
    assert (result.idle_ma, result.idle_mw) == pytest.approx((2, 6))


def test_without_samples_outside_the_window_idle_is_not_known(tmp_path):
    result = analyze_trace(recording(tmp_path, [0, 1], [5, 5], [(0.5, 1), (1.5, 0)]), voltage_v=1)
    assert (result.idle_ma, *figures(result.windows[0])) == (None, 0.5, 1000, 5, 5, None)
    assert "idle level is not known" in result.warnings[0]


def assert_only_the_first_is_spoilt(result, problem):
    first, second = result.windows
    assert problem in first.problem
    assert figures(first)[1:] == (None,) * 4
    assert figures(second) == pytest.approx(EXPECTED[1])
    assert not result.complete
    assert result.warnings[0].startswith("window 1 at")


@pytest.mark.parametrize("lost", [[200], range(150, 250), range(95, 105), [99], [299, 300]])
@pytest.mark.parametrize("block_bytes", [1 << 20, 100])
def test_missing_rows_in_a_window_or_at_its_edge(tmp_path, monkeypatch, lost, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    rows = [row for n, row in enumerate(samples()) if n not in lost]
    assert_only_the_first_is_spoilt(inline(tmp_path, rows), "lost samples")


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "inf", "9.9e37"])
def test_a_sample_without_a_value(tmp_path, cell):
    rows = samples()
    rows[200] = (0.2, cell, 1)
    assert_only_the_first_is_spoilt(inline(tmp_path, rows), "lost samples: 1 ms")


@pytest.mark.parametrize("lost", [99, 200])
def test_lost_samples_in_a_ppk2_file(tmp_path, lost):
    rows = samples()
    rows[lost] = (0, float("nan"), 0)
    result = analyze_trace(ppk2_file(tmp_path / "a.ppk2", rows), voltage_v=3)
    assert_only_the_first_is_spoilt(result, "lost samples")


def test_a_gap_in_a_file_of_marker_samples(tmp_path):
    otii_file(tmp_path, "Main current - Arc.csv", [(t, ma / 1e3) for t, ma, _ in samples()])
    otii_file(tmp_path, "GPI1 - Arc.csv", [(t, h) for t, _, h in samples() if not 0.29 < t < 0.31])
    assert_only_the_first_is_spoilt(analyze_trace(tmp_path, voltage_v=3), "hide the marker")


def test_losses_between_windows_spoil_none(tmp_path):
    result = inline(tmp_path, samples()[:400] + samples()[410:])
    assert [figures(window) for window in result.windows] == [pytest.approx(e) for e in EXPECTED]
    assert result.complete
    assert result.warnings == ("lost samples leave 11 ms of the whole trace unknown",)


def test_a_window_that_the_recording_cuts(tmp_path):
    assert_only_the_first_is_spoilt(inline(tmp_path, samples()[150:]), "already high")
    assert "left open" in inline(tmp_path, samples()[:550]).windows[1].problem
    time_s, current_ma, _ = zip(*samples()[150:], strict=True)
    late = analyze_trace(recording(tmp_path, time_s, current_ma, [(0, 0), *EDGES]), voltage_v=3)
    assert_only_the_first_is_spoilt(late, "do not cover")
    fallen = analyze_trace(recording(tmp_path, time_s, current_ma, EDGES[1:]), voltage_v=3)
    assert "at 0.300000 s, is a falling one" in fallen.warnings[0]


@pytest.mark.parametrize(
    "content",
    [table("time_s,current_ma,other"), table(row=lambda t, ma, _: f"{t},{ma},0")],
    ids=["no column", "never high"],
)
def test_no_marker(tmp_path, content):
    result = analyze_trace(write(tmp_path / "t.csv", content), voltage_v=3)
    assert (result.windows, result.idle_ma, result.complete) == ((), None, False)
    assert result.warnings[0].startswith("no marker")


def test_no_voltage_is_not_guessed(tmp_path):
    result = analyze_trace(write(tmp_path / "t.csv", table()))
    assert figures(result.windows[0]) == (0.1, 200, None, 2.2, None)
    assert not result.complete
    assert "energy is not known; pass --voltage" in result.warnings[0]
    result = analyze_trace(write(tmp_path / "t.csv", table("time_s,power_mw,marker")))
    assert figures(result.windows[0]) == (0.1, 200, 2.2, None, 0.6)
    assert result.complete


def test_swapped_leads_are_pointed_out(tmp_path):
    assert "negative" in inline(tmp_path, [(t, -ma, h) for t, ma, h in samples()]).warnings[0]


def test_a_clock_line_is_refused_as_a_marker(tmp_path, monkeypatch):
    monkeypatch.setattr(markers, "MAX_WINDOWS", 100)
    with pytest.raises(InputError, match="more than 100 windows"):
        inline(tmp_path, [(n, 1, n % 2) for n in range(300)])


@pytest.fixture
def with_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 500)
    time_s, current_ma, _ = zip(*samples()[:700], *samples()[705:], strict=True)
    return recording(tmp_path, time_s, current_ma, EDGES)


def test_spans_in_any_order(with_a_gap):
    spans_s = [(0.2, 0.2001), (0.0995, 0.1005), (0, 0.4), (0.3, 0.3), (0.69, 0.71), (0.79, 0.81)]
    expected_mj = [0.0033, 0.012 + 0.0165, 4.8 + 6.6, 0, np.nan, np.nan]
    found_mj = integrate_spans(with_a_gap, spans_s, voltage_v=3)
    assert found_mj == pytest.approx(expected_mj, nan_ok=True)
    assert len(integrate_spans(with_a_gap, [], voltage_v=3)) == 0


def test_spans_that_tile_a_window_add_up_to_it(with_a_gap):
    cuts_s = [0.1, *np.sort(np.random.default_rng(0).uniform(0.1, 0.3, 5000)), 0.3]
    spans_s = list(pairwise(cuts_s))
    assert integrate_spans(with_a_gap, spans_s, voltage_v=3).sum() == pytest.approx(6.6)


def test_samples_for_drawing(with_a_gap):
    time_s, current_ma = read_samples(with_a_gap, 0.0985, 0.1015)
    assert time_s == pytest.approx([0.098, 0.099, 0.1, 0.101])
    assert current_ma == pytest.approx([8, 8, 11, 11])
    assert np.isnan(read_samples(with_a_gap, 0.69, 0.71)[1]).sum() == 1


def test_milliamperes_under_a_header_of_amperes_are_named(tmp_path):
    path = tmp_path / "trace.csv"
    rows = (f"{index / 100},10,{int(3 <= index < 6)}" for index in range(10))
    path.write_text("time (s),current (A),marker\n" + "\n".join(rows))
    (warning,) = analyze_trace(path, voltage_v=3).warnings
    assert "mean current is 10 A" in warning


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        (lambda t, ma, h: f"{t},{ma},{int(0.05 < t < 0.1 or 0.6 <= t < 0.7)}", "may be inverted"),
        (lambda t, ma, h: f"{t},{ma - 9},{h}", "is negative"),
        (lambda t, ma, h: f"{t},{ma},{int(0.1 <= t < 0.2 or 0.205 <= t < 0.3)}", "few samples"),
        (lambda t, ma, h: f"{t},{ma - 7},{int(0.1 <= t < 0.2 or 0.23 <= t < 0.3)}", "far above"),
    ],
)
def test_a_doubtful_idle_level_is_pointed_out(tmp_path, row, warning):
    assert warning in analyze(tmp_path, table(row=row), voltage_v=3).warnings[0]


def test_a_radio_that_stays_awake_between_two_windows_is_not_the_idle_level(tmp_path):
    rows = [
        (0, 1, 0),
        (1, 80, 1),
        (1.1, 80, 0),
        (1.12, 80, 1),
        (1.2, 80, 0),
        (1.25, 1, 0),
        (2, 1, 0),
    ]
    content = "time_s,held_current_ma,marker\n" + "".join(f"{t},{ma},{m}\n" for t, ma, m in rows)
    (tmp_path / "held.csv").write_text(content)
    first = analyze_trace(tmp_path / "held.csv", voltage_v=3).windows[0]
    assert first.above_idle_mj == pytest.approx((80 - 1) * 3 * 0.1)


def test_held_rows_may_last_an_hour(tmp_path):
    """10 µA throughout; 5 mA more for 2 ms and for 250 µs. No row starts at a window's edge."""
    rows = [(0, 0.01), (1.5, 5.01), (1.502, 0.01), (3601, 5.01), (3601.00025, 0.01)]
    rows += [(3700, 0.01), (3700.00025, 0.01)]
    content = "time_s,held_current_ma\n" + "".join(f"{t},{ma}\n" for t, ma in rows)
    marker = write(tmp_path / "m.csv", "time_s,marker\n1,1\n3602,0\n3610,1\n3620,0\n")
    result = analyze(tmp_path, content, voltage_v=2, marker_path=marker)
    added_mj = 2 * 5 * 0.00225
    expected = (1, 3601e3, 72.02 + added_mj, 36.01 + added_mj / 2, added_mj)
    assert figures(result.windows[0]) == pytest.approx(expected)
    assert (result.idle_ma, result.warnings) == (pytest.approx(0.01), ())
    assert integrate_spans(tmp_path / "t.csv", [(100, 200)], voltage_v=2) == pytest.approx([2])


@pytest.mark.parametrize("seed", range(8))
def test_a_window_without_current_has_exactly_no_energy(tmp_path, monkeypatch, seed):
    """It follows noisy readings, and lies in several blocks."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 15_000)
    noise_ma = np.random.default_rng(seed).uniform(1, 9, 800).round(3)
    rows = [(ma, 0) for ma in noise_ma] + [(0, 0)] * 50 + [(0, 1)] * 2000 + [(0, 0)] * 50
    content = "".join(f"{n},{ma},{high}\n" for n, (ma, high) in enumerate(rows))
    result = analyze(tmp_path, "time_ms,current_ma,marker\n" + content, voltage_v=3)
    assert (result.windows[0].energy_mj, result.windows[0].charge_mc) == (0, 0)
    assert not any("negative" in warning for warning in result.warnings)
    assert integrate_spans(tmp_path / "t.csv", [(0.81, 2.8)], voltage_v=3) == [0]
