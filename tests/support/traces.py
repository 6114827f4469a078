"""Recordings of one known waveform, in the layouts that meters export.

The board idles at 8 mA and draws 11 mA from 0.1 to 0.3 s and from 0.5 to 0.6 s, at 3 V.
"""

import json
import struct
import zipfile

import pytest
from click.testing import CliRunner

from hsbench.analysis.energy import analyze_trace
from hsbench.cli.energy import command

RATE_HZ = 1000
SAMPLES = 800
EDGES = [(0.1, 1), (0.3, 0), (0.5, 1), (0.6, 0)]
# start_s, duration_ms, energy_mj, charge_mc, above_idle_mj: 200 ms x 11 mA x 3 V, and so on.
EXPECTED = [(0.1, 200, 6.6, 2.2, 1.8), (0.5, 100, 3.3, 1.1, 0.9)]


def samples():
    """Time in seconds, current in mA, and the marker."""
    marked = [100 <= n < 300 or 500 <= n < 600 for n in range(SAMPLES)]
    return [(n / RATE_HZ, 11.0 if high else 8.0, int(high)) for n, high in enumerate(marked)]


def table(header="time_s,current_ma,marker", row=lambda t, ma, high: f"{t:.3f},{ma},{high}"):
    return "\n".join([header, *(row(*sample) for sample in samples())]) + "\n"


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def otii_file(folder, name, rows):
    return write(folder / name, '"Timestamp","Value"\n' + "".join(f"{t},{v}\n" for t, v in rows))


def ppk2_file(path, rows=None, channel=0, **metadata):
    """Two bits an input: 01 is low and 10 is high."""
    raw = b"".join(
        struct.pack("<f", ma * 1000) + struct.pack(">H", 0x5555 + (high << 2 * channel))
        for _, ma, high in rows or samples()
    )
    document = {"metadata": {"samplesPerSecond": RATE_HZ}, "formatVersion": 2, **metadata}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", json.dumps(document))
        archive.writestr("session.raw", raw)
    return path


def figures(window):
    return (
        *(window.start_s, window.duration_ms),
        *(window.energy_mj, window.charge_mc, window.above_idle_mj),
    )


def assert_expected(result):
    assert [figures(window) for window in result.windows] == [pytest.approx(e) for e in EXPECTED]
    assert result.idle_ma == pytest.approx(8)
    assert result.complete


def energy(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def analyze(folder, content, **options):
    return analyze_trace(write(folder / "t.csv", content), **options)


PLAIN = table("time_s,current_ma", lambda t, ma, _: f"{t},{ma}")
