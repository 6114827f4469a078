"""The gate's thresholds, and the figures that they apply to."""

import pytest
from support.gate import gate_fixture  # noqa: F401
from support.runs import write_run

from hsbench.analysis.gate.compare import compare
from hsbench.analysis.gate.metrics import METRICS
from hsbench.analysis.gate.thresholds import Thresholds, load_thresholds
from hsbench.errors import InputError
from hsbench.paths import CONFIGS
from hsbench.runs import tables


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"configs": {"dtls-rpk": {"bytes": 1}}}, "gate nothing"),
        ({"fail_over_pct": 1, "configs": {"edhoc-rpk-mutal": {}}}, 'mean "edhoc-rpk-mutual"'),
    ],
)
def test_thresholds_that_miss_the_runs_are_refused(tmp_path, limits, message):
    with pytest.raises(InputError, match=message):
        compare(write_run(tmp_path), write_run(tmp_path), Thresholds(**limits))


def test_a_gate_on_nothing_is_refused(gate):
    with pytest.raises(InputError, match="nothing to compare"):
        gate({}, {}, metrics=["transaction_ms"])


def test_every_summarised_column_can_be_gated():
    counted = {"ip_bytes", "full_handshakes", "resumptions", "key_updates"}
    wanted = {*tables.METRICS, *counted, "latency_ms", "average_ua"}  # with a scenario's figures
    assert {name for name, m in METRICS.items() if m.kind != "memory"} == wanted


def test_the_most_specific_threshold_applies():
    thresholds = load_thresholds(CONFIGS / "gates" / "example.toml", 7)
    expected = {"peak_heap": 4, "flash": 2, "messages": 0, "above_idle_mj": None, "energy_mj": 7}
    assert {n: thresholds.limit_pct("dtls-cert-mutual", METRICS[n]) for n in expected} == expected
    assert thresholds.limit_pct("dtls-rpk", METRICS["peak_heap"]) == 2


def test_thresholds_as_people_write_them(tmp_path):
    path = tmp_path / "gate.toml"
    path.write_text('[Metrics]\r\nDuration-MS = "2,5 %"\r\nflash = false\r\n', encoding="utf-16")
    assert load_thresholds(path, None).metrics == {"duration_ms": 2.5, "flash": None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[metrics]\nduration = 5", 'did you mean "duration_ms"'),
        ("[metrics]\nbytes = -1", "bytes takes a percentage"),
        ("[metrics]\nbytes = nan", "bytes takes a percentage"),
        ("[metrics]\nbytes = true", "bytes takes a percentage"),
        ('[metrics]\nbytes = "1,000"', "bytes takes a percentage"),
        ("[configs]\nbytes = 1", "takes a table"),
        ("fail_over = 5", 'did you mean "fail_over_pct"'),
        ("", "sets no threshold"),
        ('[metrics]\nbytes = "off"\n[configs.dtls-rpk]', "sets no threshold"),
    ],
)
def test_bad_thresholds_are_refused(tmp_path, text, message):
    path = tmp_path / "gate.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"gate.toml: .*{message}"):
        load_thresholds(path, None)
