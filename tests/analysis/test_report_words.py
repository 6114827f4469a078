"""What the report says: its opening, and its names for runs, chips and links."""

from click.testing import CliRunner
from support.reports import Page, write_tables
from support.runs import (
    write_placed_runs,
    write_run,
)

from hsbench import api
from hsbench.analysis.report.answer import answer
from hsbench.analysis.report.contents import assemble
from hsbench.analysis.report.study import make_study
from hsbench.analysis.run.folder import load_runs, make_run
from hsbench.cli.report import command
from hsbench.paths import CONFIGS
from hsbench.runs import evidence
from hsbench.runs.places import NAMES
from hsbench.runs.scenario import ScenarioRecord
from hsbench.runs.tables import Derived, make_table

ESP32 = {"name": "esp32", "flash_bytes": 2**22, "ram_bytes": 2**19, "caveat": "try --link thread"}


def test_runs_of_one_name_are_told_apart_by_what_differs(tmp_path):
    for cookie in (True, False):
        write_run(tmp_path, "dtls-rpk", config={"dtls": {"cookie": cookie}, "label": "Raw keys"})
    study = api.load(tmp_path)
    assert list(study.runs) == ["Raw keys (dtls.cookie=true)", "Raw keys (dtls.cookie=false)"]
    beside = api.table(study, "beside-published")["label"]
    assert beside.tolist() == ["dtls-rpk", "Raw keys (dtls.cookie=true)"]


def test_two_runs_of_one_configuration_both_show(tmp_path):
    first, second = write_run(tmp_path), write_run(tmp_path)
    labels = api.results(api.load(first, second, first))["label"]
    assert labels.tolist() == ["edhoc-rpk-mutual", "edhoc-rpk-mutual #2"]


def test_the_opening_names_every_link_however_long_a_sweep_is(tmp_path):
    for n in range(9):
        options = {"duration_ms": 100 * (n + 1), "failed": [1] * (n == 8)}
        write_run(tmp_path, count=1, manifest={"loss": n / 100}, **options)
    write_run(tmp_path, count=1, duration_ms=50, manifest={"loss": 0.5, "setup": {"link": "ble"}})
    said = " ".join(answer(api.load(tmp_path)))
    assert "over Bluetooth LE, a handshake of edhoc-rpk-mutual (50 % loss) takes" in said
    assert "edhoc-rpk-mutual (4 % loss) takes 160 bytes, 500 ms" in said
    rest = "over IEEE 802.15.4, in 3 more set-ups with 5 to 7 % loss, the runs take 160 bytes, 600"
    assert f"{rest} to 800 ms" in said
    assert "in 1 more set-up with 8 % loss, no handshake succeeded" in said


def write_scenario(root, name, link, handshakes):
    """Two reports in a day, of which the first needs these handshakes."""
    (run,) = load_runs([write_run(root, name, manifest={"setup": {"link": link}})])
    scenario = ScenarioRecord(reports=2, report_s=43_200, header_bytes=48)
    manifest = run.manifest.model_copy(update={"scenario": scenario})
    counts = dict.fromkeys(make_table(evidence.REPORTS, []).select_dtypes("int64"), 0)
    rows = [
        counts | {"report": n + 1, "delivered": True, "full_handshakes": made, "latency_ms": 9.0}
        for n, made in enumerate((handshakes, 0))
    ]
    tables = {**run.tables, evidence.REPORTS: make_table(evidence.REPORTS, rows)}
    return make_run(run.folder, manifest, Derived(tables, run.summary["memory"], ()))


def test_the_opening_and_the_timelines_cover_every_scenario(tmp_path):
    runs = [write_scenario(tmp_path, f"dtls-{n}", "802154", n) for n in range(1, 9)]
    runs.append(write_scenario(tmp_path, "dtls-9", "ltem", 1))
    study = make_study(runs)
    drawn = {chart.name: len(chart.rows) for chart in assemble(study).charts}
    assert drawn == {"scenario-timeline": 8, "scenario-timeline-nrf52840-ltem": 1}
    assert list(answer(study))[:2] == [
        "On nRF52840 over IEEE 802.15.4, 8 scenarios deliver 16 of 16 reports "
        "with 1 to 8 handshakes each.",
        "On nRF52840 over LTE-M, in 1 day, dtls-9 delivers 2 of 2 reports with 1 handshake.",
    ]


def test_warnings_use_the_usual_names_too(tmp_path):
    chips = {"initiator": {"name": "nrf51822", "flash_bytes": 1000, "ram_bytes": 64_000}}
    write_run(tmp_path / "runs", manifest={"setup": {"chip": "nrf51822"}, "chips": chips})
    manifest = {"setup": {"link": "ble"}, "chips": {"initiator": ESP32}}
    write_run(tmp_path / "runs", manifest=manifest)
    words = [str(tmp_path / "runs"), "--only", "memory", "--out", str(tmp_path / "out")]
    said = " ".join(CliRunner().invoke(command, words).stderr.split())
    assert "(nRF51822, IEEE 802.15.4, to nRF52840): the initiator does not fit the nRF51822" in said
    assert "Bluetooth LE): ESP32: try --link thread" in said


def test_a_caveat_that_an_earlier_release_saved_is_given_once(tmp_path):
    saved = ["esp32: try --link thread"]
    write_run(tmp_path, manifest={"chips": {"initiator": ESP32}}, warnings=saved)
    assert api.results(api.load(tmp_path))["note"].tolist() == ["ESP32: try --link thread"]


def test_a_users_words_are_not_taken_for_chips_and_links(tmp_path):
    warning, library, group = "thread: the link ble is down", "mine (linux)", "Ours (wifi)"
    options = {"config": {"group": group}, "manifest": {"implementation": library}}
    write_run(tmp_path / "runs", warnings=[warning], **options)
    write_tables(api.load(tmp_path / "runs"), tmp_path / "out")
    texts = set(Page(tmp_path / "out/index.html").texts)
    assert {f"Note: {warning}", f"edhoc-rpk-mutual: {warning}.", library, group} < texts


def test_people_read_the_usual_names_of_chips_and_links(tmp_path):
    shipped = {path.stem for kind in ("chips", "links") for path in CONFIGS.glob(f"{kind}/*.toml")}
    assert shipped <= set(NAMES)
    write_placed_runs(tmp_path / "runs")
    write_tables(api.load(tmp_path / "runs"), tmp_path / "out")
    text = " ".join(Page(tmp_path / "out/index.html").texts)
    assert "dtls-rpk (nRF52840, IEEE 802.15.4)" in text and "802154" not in text


def test_the_page_opens_with_the_answer_and_gives_credit(tmp_path):
    write_run(tmp_path / "runs")
    write_run(tmp_path / "runs", "dtls-rpk", content_bytes=420, duration_ms=300)
    write_run(tmp_path / "runs", "dtls-psk", content_bytes=10, manifest={"loss": 0.1})
    write_tables(api.load(tmp_path / "runs"), tmp_path / "out")
    text = " ".join(Page(tmp_path / "out/index.html").texts)
    assert "edhoc-rpk-mutual takes 160 bytes, 200 ms and 7.2 mJ" in text
    assert "dtls-rpk takes 3.0 times the bytes, 1.5 times the time" in text
    assert "| wolfssl | 5.8.0 |" in (tmp_path / "out/tables/credits.md").read_text()
