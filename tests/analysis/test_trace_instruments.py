"""What oscilloscopes and meters write around their samples."""

import numpy as np
import pyjls
import pytest
from support.traces import (
    EDGES,
    analyze,
    assert_expected,
    samples,
    table,
    write,
)

from hsbench.analysis.energy import analyze_trace, text
from hsbench.errors import InputError


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            table(
                "Time,Channel A,Channel B\n(ms),(mV),(V)\n",
                lambda t, ma, h: f"{t * 1e3},{ma * 2},{h}",
            ),
            {"column": "Channel A", "marker": "Channel B", "shunt_ohms": 2},
        ),
        (
            table("Model,MSO\nPoints,800\n\nTIME,CH1,CH2", lambda t, ma, h: f"{t},{ma / 100},{h}"),
            {"column": "CH1", "marker": "CH2", "shunt_ohms": 10, "unit": "V", "time_unit": "s"},
        ),
        (
            "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-2,1e-3\n"
            + "".join(f"{n},{ma / 1e3},{3 * h},\n" for n, (_, ma, h) in enumerate(samples(), 10)),
            {"marker": "CH2", "shunt_ohms": 1},
        ),
        (
            table(
                "# time,JS220-001234.i,JS220-001234.gpi[0]", lambda t, ma, h: f"{t},{ma / 1e3},{h}"
            ),
            {},
        ),
    ],
    ids=["units row", "no units", "sequence", "joulescope waveform"],
)
def test_oscilloscopes(tmp_path, content, options):
    assert_expected(analyze(tmp_path, content, voltage_v=3, **options))


@pytest.mark.parametrize("block_bytes", [text.BLOCK_BYTES, 700])
@pytest.mark.parametrize("layout", ["joulescope", "closing", "opening"])
def test_running_totals_tell_which_interval_a_row_is_of(tmp_path, monkeypatch, layout, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    time_s, current_ma, _ = np.array(samples()).T
    charge_uc = np.cumsum(current_ma) - current_ma
    shown_ma = current_ma if layout == "opening" else np.roll(current_ma, 1)
    rows = list(zip(time_s, shown_ma / 1e3, charge_uc, strict=True))
    content = "t (s),I (A),Charge (uC)\n" + "".join(f"{t},{a},{q}\n" for t, a, q in rows)
    if layout == "joulescope":
        content = "#time,current,voltage,power,charge,energy\n"
        content += "".join(f"{t},{a},3,{3 * a},{q / 1e6},{q * 3e-6}\n" for t, a, q in rows)
    marker = write(tmp_path / "m.csv", "time_s,pin\n" + "".join(f"{t},{h}\n" for t, h in EDGES))
    voltage_v = None if layout == "joulescope" else 3
    assert_expected(analyze(tmp_path, content, voltage_v=voltage_v, marker_path=marker))


def test_a_jls_file_whose_signals_differ_in_rate_and_start(tmp_path):
    path = tmp_path / "a.jls"
    _, current_ma, marker = np.array(samples()).T
    bits = np.packbits(np.repeat([0] * 8 + marker.tolist(), 2).astype(bool), bitorder="little")
    signals = [
        ("current", "A", pyjls.DataType.F32, 1000, 5000, (current_ma / 1e3).astype(np.float32)),
        ("voltage", "V", pyjls.DataType.F32, 500, 2500, np.full(400, 3, np.float32)),
        ("gpi[0]", "", pyjls.DataType.U1, 2000, 9984, bits),
        ("gpi[1]", "", pyjls.DataType.U1, 2000, 9984, bits * 0),
    ]
    with pyjls.Writer(str(path)) as writer:
        writer.source_def(1, name="JS220-001234")
        for number, (name, units, kind, rate_hz, first, data) in enumerate(signals, 1):
            writer.signal_def(
                number, 1, data_type=kind, sample_rate=rate_hz, name=name, units=units
            )
            writer.fsr(number, first, data)
    result = analyze_trace(path)
    assert_expected(result)
    assert (result.marker, result.columns["voltage"]) == ("gpi[0]", "voltage")
    cut = path.read_bytes()[:-500]
    path.write_bytes(cut)
    with pytest.raises(InputError, match="cut short"):
        analyze_trace(path)
    assert path.read_bytes() == cut


@pytest.mark.parametrize(
    "preamble",
    [
        "Point Format,Y,\nHorizontal Units,s,\nHorizontal Scale,0.04,\nRecord Length,800,\n",
        "Time Base,Main\nVoltage Range,5\nProbe,10\n",
        "Date,Time\n2024-05-01,12:00:00\n",
        "Start time,Voltage (V)\n12:00:00,3.3\n\n",
    ],
)
def test_an_instruments_settings_are_not_the_header(tmp_path, preamble):
    rows = table("TIME,CH1,CH2", lambda t, ma, high: f"{t},{ma},{high}")
    options = {"column": "CH1", "marker": "CH2", "unit": "mA", "time_unit": "s", "voltage_v": 3}
    assert_expected(analyze(tmp_path, preamble + rows, **options))
