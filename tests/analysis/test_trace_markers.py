"""A marker with glitches, among other channels, or on another clock."""

import json

import numpy as np
import pytest
from support.traces import (
    EDGES,
    EXPECTED,
    PLAIN,
    analyze,
    assert_expected,
    energy,
    table,
    write,
)

from hsbench.errors import InputError


@pytest.mark.parametrize("flipped", [[50], [200, 201], [700, 702], [150, 400, 550]])
def test_glitches_on_a_sampled_marker(tmp_path, flipped):
    content = table(row=lambda t, ma, h: f"{t},{ma},{h ^ (round(t * 1e3) in flipped)}")
    result = analyze(tmp_path, content, voltage_v=3)
    assert_expected(result)
    assert "--debounce-ms 0" in result.warnings[0]
    assert len(analyze(tmp_path, content, voltage_v=3, debounce_ms=0).windows) > 2


def test_glitches_among_edges(tmp_path):
    edges = sorted([*EDGES, (0.05, 1), (0.050002, 0), (0.2, 0), (0.2005, 1)])
    marker = write(tmp_path / "m.csv", "time_s,pin\n" + "".join(f"{t},{h}\n" for t, h in edges))
    result = analyze(tmp_path, PLAIN, voltage_v=3, marker_path=marker)
    assert_expected(result)
    assert len(result.warnings) == 1


def test_one_channel_of_a_busy_logic_analyser(tmp_path):
    times = sorted({0, *dict(EDGES), *(np.arange(100) / 1e4 + 0.15005).tolist()})
    levels = np.cumsum([t in dict(EDGES) for t in times]) % 2
    rows = "".join(f"{t:.9f},{n % 2},{levels[n]}\n" for n, t in enumerate(times))
    marker = write(tmp_path / "digital.csv", "Time [s],Channel 0,Channel 1\n" + rows)
    arguments = write(tmp_path / "t.csv", PLAIN), "--voltage", 3, "--marker", marker, "--json"
    with pytest.raises(InputError, match="add a second --marker with its name"):
        energy(*arguments)
    document = json.loads(energy(*arguments, "--marker", "Channel 1").stdout)
    assert [window["energy_mj"] for window in document["windows"]] == [6.6, 3.3]


@pytest.mark.parametrize("chosen", [[], ["--marker", "1"]])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Time(s), 0, 1", "{t},0,{level}"),
        ("0,1,Time(s)", "0,{level},{t}"),
        ("Sample,Time(s),0,1", "{n},{t},0,{level}"),
        ("Time(s),0,1,Note", "{t},0,{level},edge {n}"),
    ],
)
def test_a_logic_analysers_channels_may_be_numbers(tmp_path, header, row, chosen):
    edges = (row.format(t=t, n=int(t * 1e3), level=level) for t, level in [(0, 0), *EDGES])
    logic = write(tmp_path / "logic.csv", "\n".join(["; an export", header, *edges]))
    trace = write(tmp_path / "t.csv", PLAIN)
    done = energy(trace, "--voltage", 3, "--marker", logic, *chosen, "--json")
    found = [window["energy_mj"] for window in json.loads(done.stdout)["windows"]]
    assert found == pytest.approx([window[2] for window in EXPECTED])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time_s,current_ma,marker_time_s,marker", lambda t, ma, high: f"{t},{ma},{5 * t},{high}"),
        ("time_s,current_ma,marker,marker_time_s", lambda t, ma, high: f"{t},{ma},{high},{t + 1}"),
        ("time_s,current_ma,time_2_ms,gpi", lambda t, ma, high: f"{t},{ma},{500 * t},{high}"),
        ("time_s,current_ma,time2_s,gpi", lambda t, ma, high: f"{t},{ma},{t + 0.05},{high}"),
        ("t1 (s),current_ma,t2 (s),gpi", lambda t, ma, high: f"{t},{ma},{2 * t},{high}"),
        ("t1 (s),current_ma,t2,gpi", lambda t, ma, high: f"{t},{ma},{t + 1},{high}"),
        ("time_s,current_ma,t2,gpi", lambda t, ma, high: f"{t},{ma},{2 * t},{high}"),
        ("time_s,current_ma,timestamp,gpi", lambda t, ma, high: f"{t},{ma},{2000 * t},{high}"),
        ("time_s,current_ma,time_b_s,gpi", lambda t, ma, high: f"{t},{ma},{2 * t:.2f},{high}"),
        ("time_s,current_ma,host time (s),gpi", lambda t, a, m: f"{t},{a},{2 * t},{m}"),
    ],
)
def test_a_marker_on_a_clock_of_its_own_is_refused(tmp_path, header, row):
    with pytest.raises(InputError, match="has its own times"):
        analyze(tmp_path, table(header, row), voltage_v=3)


def test_a_clock_that_strays_only_late_in_the_file_is_refused(tmp_path):
    rows = (f"{n},8,{n + 50 * (n > 9000)},{int(9500 < n < 9900)}\n" for n in range(10_000))
    with pytest.raises(InputError, match="has its own times"):
        analyze(tmp_path, "time_ms,current_ma,marker_time_ms,marker\n" + "".join(rows), voltage_v=3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("T1", lambda t: round(23 + t, 1)),
        ("T2 (°C)", lambda t: 23),
        ("timestamp", lambda t: 1.7e12 + 1000 * t),
    ],
)
def test_a_thermometer_or_a_hosts_stamp_is_not_the_markers_clock(tmp_path, name, value):
    rows = table(f"time_s,current_ma,{name},marker", lambda t, a, m: f"{t},{a},{value(t)},{m}")
    assert_expected(analyze(tmp_path, rows, voltage_v=3))


def test_a_second_time_column_that_keeps_step_is_harmless(tmp_path):
    rows = table("time_s,current_ma,host_time_s,marker", lambda t, a, m: f"{t},{a},{t + 99},{m}")
    assert_expected(analyze(tmp_path, rows, voltage_v=3))
