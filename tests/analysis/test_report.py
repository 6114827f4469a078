"""The report's tables, through the Python API, and its files."""

import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support.runs import (
    HOSTILE_NAMES,
    write_awkward_runs,
    write_placed_runs,
    write_run,
    write_traffic_runs,
)

from hsbench import api
from hsbench.analysis.markup import latex
from hsbench.analysis.report.answer import answer
from hsbench.analysis.report.contents import Contents, assemble, default_paths
from hsbench.analysis.report.items import Column, Table
from hsbench.analysis.report.study import make_study
from hsbench.analysis.report.write import write_report
from hsbench.analysis.run.folder import load_runs, make_run
from hsbench.cli.report import command
from hsbench.errors import InputError
from hsbench.paths import CONFIGS
from hsbench.runs import evidence
from hsbench.runs.places import NAMES
from hsbench.runs.scenario import ScenarioRecord
from hsbench.runs.tables import Derived, make_table

ESP32 = {"name": "esp32", "flash_bytes": 2**22, "ram_bytes": 2**19, "caveat": "try --link thread"}


def tables_of(*paths):
    return api.tables(api.load(*paths))


def write_tables(study, out):
    """The report without its figures, which take most of the time."""
    whole = assemble(study)
    return write_report(Contents(study, {"Tables": whole.tables}, whole.omissions), out)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_published_figures_alone_give_the_papers_tables():
    tables = tables_of()
    assert tables["table-1"]["bytes"].tolist() == [289, 1760, 2240, 2701, 4147]
    assert tables["memory"]["ram"].tolist() == [8874, 31908, 30020, 34492, 36024]
    edhoc = tables["time-energy"].iloc[0]
    assert edhoc["per_cr2032"] == pytest.approx(430_000)  # 2322 J / 5.40 mJ
    assert edhoc["duration_ms_high"] == pytest.approx(182.30 + 2.093 * 1.45 / 20**0.5, abs=1e-3)
    ratios = tables["ratios"].iloc[-1]
    assert ratios["bytes_ratio"] == pytest.approx(4147 / 289)
    assert (
        2.77 < ratios["duration_ms_ratio_low"] < 508.75 / 182.3 < ratios["duration_ms_ratio_high"]
    )
    lorawan = tables["lorawan"].set_index(["label", "model"])["sf12_s"]["dtls-cert-mutual"]
    assert lorawan.tolist() == pytest.approx([175.86, 116.00], abs=0.005)
    assert {source for table in tables.values() for source in table["source"]} == {"published"}


def test_means_leave_out_failed_and_warm_up_handshakes(tmp_path):
    write_run(tmp_path, duration_ms=[900, 100, 110, 120, 5000], warmup=[1], failed=[5])
    study = api.load(tmp_path)
    (row,) = api.results(study).to_dict("records")
    assert (row["duration_ms"], row["ok"], row["failed"]) == (110, 3, 1)
    assert row["note"].startswith("3 of 4 handshakes succeeded")
    assert api.handshakes(study)["duration_ms"].tolist() == [900, 100, 110, 120, 5000]
    assert study.typical_handshake("edhoc-rpk-mutual")["handshake"] == 3
    assert (len(api.messages(study)), len(api.phases(study))) == (10, 0)


def test_a_ratio_never_mixes_benches_or_loss_rates(tmp_path):
    hardware = {"source": "hardware"}
    paths = [
        write_run(tmp_path, duration_ms=100),
        write_run(tmp_path, duration_ms=200, manifest=hardware),
        write_run(tmp_path, "dtls-rpk", duration_ms=300),
        write_run(tmp_path, "dtls-rpk", duration_ms=300, manifest=hardware),
        write_run(tmp_path, "dtls-rpk", duration_ms=900, manifest={"loss": 0.2}),
    ]
    ratios = tables_of(*paths)["ratios"].set_index("label")["duration_ms_ratio"]
    assert ratios.to_dict() == {"dtls-rpk (emulated)": 3, "dtls-rpk (hardware)": 1.5}


def test_a_ratio_never_mixes_models_or_ports(tmp_path):
    slow = {"bench": {"details": {"settings": {"mips": 10}}}}
    write_run(tmp_path, duration_ms=800, manifest=slow)
    write_run(tmp_path, duration_ms=700, manifest={"os": "riot"})
    write_run(tmp_path, "dtls-rpk", duration_ms=200)
    assert "ratios" not in tables_of(tmp_path)
    write_run(tmp_path, "dtls-rpk", duration_ms=856, manifest=slow)
    ratios = tables_of(tmp_path)["ratios"].set_index("label")["duration_ms_ratio"]
    assert ratios.to_dict() == {"dtls-rpk (bare, mips=10)": 1.07}


def test_runs_of_one_name_are_told_apart_by_what_differs(tmp_path):
    for cookie in (True, False):
        write_run(tmp_path, "dtls-rpk", config={"dtls": {"cookie": cookie}, "label": "Raw keys"})
    study = api.load(tmp_path)
    assert list(study.runs) == ["Raw keys (dtls.cookie=true)", "Raw keys (dtls.cookie=false)"]
    beside = api.table(study, "beside-published")["label"]
    assert beside.tolist() == ["dtls-rpk", "Raw keys (dtls.cookie=true)"]


def test_a_users_library_is_listed_under_the_protocol_that_it_speaks(tmp_path):
    external = {"protocol": "external", "external": {"speaks": "edhoc"}}
    write_run(tmp_path, "mine", config=external)
    write_run(tmp_path, "dtls-rpk", flash=100_000)
    (row,) = api.table(api.load(tmp_path), "ratios").to_dict("records")
    assert (row["heading"], row["flash_with_crypto_ratio"]) == ("Against mine", 2)


def test_two_runs_of_one_configuration_both_show(tmp_path):
    first, second = write_run(tmp_path), write_run(tmp_path)
    labels = api.results(api.load(first, second, first))["label"]
    assert labels.tolist() == ["edhoc-rpk-mutual", "edhoc-rpk-mutual #2"]


def test_like_for_like_goes_by_settings_and_divides_by_edhoc_with_signatures(tmp_path):
    def edhoc(method, credentials):
        return {"protocol": "edhoc", "edhoc": {"method": method, "credentials": credentials}}

    def dtls(authentication, mutual=True):
        return {"dtls": {"authentication": authentication, "mutual": mutual}}

    for name, size, config in (
        ("a", 40, edhoc(3, "kid")),
        ("b", 140, edhoc(0, "kid")),
        ("c-cert", 940, dtls("rpk")),
        ("one-sided", 500, dtls("rpk", mutual=False)),
        ("d", 740, edhoc(0, "x5chain") | {"certificate_bytes": 281}),
        ("e", 1540, dtls("certificate") | {"certificate_bytes": 281}),
        ("larger", 3000, dtls("certificate") | {"certificate_bytes": 852}),
    ):
        write_run(tmp_path, name, content_bytes=size, config=config)  # and 60 bytes of headers
    table = api.table(api.load(tmp_path), "like-for-like").set_index("label")
    assert table["bytes_ratio"].to_dict() == {"a": 0.5, "b": 1, "c-cert": 5, "d": 1, "e": 2}
    assert table.loc["e", "credential"] == "signature, 281-byte certificate"


def test_two_libraries_with_the_same_credentials_are_like_for_like(tmp_path):
    psk, mine = {"authentication": "psk"}, {"speaks": "dtls", "credentials": "psk"}
    for name, library, size, config in (
        ("a", "wolfSSL", 340, {"dtls": psk | {"version": "1.3"}}),
        ("b", "wolfSSL", 140, {"dtls": psk | {"version": "1.2"}}),
        ("c", "Mbed TLS", 240, {"dtls": psk | {"version": "1.2", "library": "mbedtls"}}),
        ("d", "Mbed TLS", 940, {"dtls": {"authentication": "certificate", "library": "mbedtls"}}),
        ("e", "mine", 140, {"protocol": "external", "external": mine}),
    ):
        manifest = {"implementation": library}
        write_run(tmp_path, name, content_bytes=size, config=config, manifest=manifest)
    table = api.table(api.load(tmp_path), "like-for-like").set_index("label")
    assert table["bytes_ratio"].to_dict() == {"a": 1, "e": 0.5, "b": 1, "c": 1.5}
    table = api.table(api.load(tmp_path, baseline="c"), "like-for-like").set_index("label")
    assert table.loc["a", ["bytes_ratio", "differences"]].tolist() == [4 / 3, "dtls.version=1.3"]


@pytest.mark.parametrize("baseline", ["dtls-rpk", "dtls-rpk (ble)", "dtls-rpk (Bluetooth LE)"])
def test_ratios_divide_by_the_chosen_baseline_in_each_set_up(tmp_path, baseline):
    for link, base_ms in (("802154", 400), ("ble", 800)):
        manifest = {"setup": {"link": link}}
        write_run(tmp_path, manifest=manifest)
        write_run(tmp_path, "dtls-rpk", duration_ms=base_ms, content_bytes=900, manifest=manifest)
    study = api.load(tmp_path, baseline=baseline)
    ratios = api.table(study, "ratios").set_index("link")["duration_ms_ratio"]
    assert ratios.to_dict() == {"802154": 0.5, "ble": 0.25}
    said = " ".join(answer(study))
    assert "over IEEE 802.15.4, a handshake of dtls-rpk takes 960 bytes, 400 ms" in said
    assert "over Bluetooth LE, a handshake of dtls-rpk takes 960 bytes, 800 ms" in said
    assert "0.25 times the time" in said and "fewest" not in said


def test_a_baseline_must_name_one_good_run(tmp_path):
    write_run(tmp_path, failed=range(6))
    for cookie in (True, False):
        write_run(tmp_path, "dtls-rpk", config={"dtls": {"cookie": cookie}})
    for name, message in (
        ("dtls-rkp", 'did you mean "dtls-rpk"'),
        ("dtls-rpk", "several runs.*dtls.cookie=false"),
        ("edhoc-rpk-mutual", "no good handshake"),
    ):
        with pytest.raises(InputError, match=message):
            api.load(tmp_path, baseline=name)


def test_a_baseline_is_found_in_any_case_and_under_each_model(tmp_path):
    for mips, base_ms in ((10, 800), (20, 400)):
        manifest = {"bench": {"details": {"settings": {"mips": mips}}}}
        write_run(tmp_path, manifest=manifest)
        write_run(tmp_path, "dtls-rpk", duration_ms=base_ms, manifest=manifest)
    write_run(tmp_path, manifest={"setup": {"link": "ble"}})
    for name in ("DTLS-RPK", "dtls-rpk (802154, mips=10)"):
        (table,) = assemble(api.load(tmp_path, baseline=name), ["ratios"]).tables
        assert sorted(table.data["duration_ms_ratio"]) == [0.25, 0.5]
        assert "left out; they are on nRF52840 over Bluetooth LE" in table.caption


def test_one_library_with_other_settings_is_not_two_libraries(tmp_path):
    for name, library in (("a", "wolfSSL"), ("b", "wolfSSL, overlapped")):
        write_run(tmp_path, name, manifest={"implementation": library})
    with pytest.raises(InputError, match="two libraries"):
        api.table(api.load(tmp_path), "like-for-like")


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


def test_configurations_by_chip_and_by_link(tmp_path):
    write_placed_runs(tmp_path)
    study = api.load(tmp_path)
    chips = api.table(study, "by-chip").set_index(["chip", "label"])
    assert chips.loc[("small", "edhoc-rpk-mutual"), "duration_ms"] == 800
    too_large = chips.loc["small", "dtls-rpk"]
    assert pd.isna(too_large["duration_ms"])
    assert "does not fit the small, which is short by 10000 bytes of flash" in too_large["note"]
    links = api.table(study, "by-link").query("label == 'dtls-rpk'").set_index("link")
    assert links["duration_ms"].to_dict() == {"802154": 200, "ble": 600}


def test_years_on_a_cell(tmp_path):
    write_run(tmp_path)  # 12 mA for 0.2 s
    (row,) = api.table(api.load(tmp_path), "lifetime").to_dict("records")
    average_ua = 2400 / 3600 + 3.16 + 2150 / 8766  # handshakes, sleep, and 1 % of 215 mAh a year
    assert row["hour_years"] == pytest.approx(215_000 / average_ua / 8766, rel=1e-3)


def test_a_lossy_runs_interval_allows_for_a_timeout(tmp_path):
    write_run(tmp_path, count=20, duration_ms=np.arange(200, 220), manifest={"loss": 0.4})
    (row,) = api.results(api.load(tmp_path)).to_dict("records")
    assert row["duration_ms_high"] > 210 + 3000 * 0.139  # none in 20 allows a chance of 13.9 %


def test_only_the_named_items_are_made(tmp_path):
    study, out = api.load(), tmp_path / "out"
    api.report(study, out, only=["ratios.tex", "Table-1"])
    made = {path.name for path in out.rglob("*.*")}
    assert len(made) == 9 and {"ratios.pdf", "ratios.tex", "table-1.csv"} < made
    with pytest.raises(InputError, match='did you mean "memory"'):
        api.table(study, "memroy")
    with pytest.raises(InputError, match="needs runs on two chips"):
        api.table(study, "by-chip")


def test_every_item_can_be_asked_for_by_name(tmp_path):
    write_placed_runs(tmp_path)
    write_traffic_runs(tmp_path)
    write_run(tmp_path, evidence_files=True, manifest={"loss": 0.1})
    study = api.load(tmp_path)
    whole = assemble(study)
    names = [item.name for item in (*whole.tables, *whole.charts)]
    assert "against-loss" in names
    assert len(assemble(study, names).charts) == len(whole.charts)


def test_the_page_opens_with_the_answer_and_gives_credit(tmp_path):
    write_run(tmp_path / "runs")
    write_run(tmp_path / "runs", "dtls-rpk", content_bytes=420, duration_ms=300)
    write_run(tmp_path / "runs", "dtls-psk", content_bytes=10, manifest={"loss": 0.1})
    write_tables(api.load(tmp_path / "runs"), tmp_path / "out")
    text = " ".join(Page(tmp_path / "out/index.html").texts)
    assert "edhoc-rpk-mutual takes 160 bytes, 200 ms and 7.2 mJ" in text
    assert "dtls-rpk takes 3.0 times the bytes, 1.5 times the time" in text
    assert "| wolfssl | 5.8.0 |" in (tmp_path / "out/tables/credits.md").read_text()


def test_the_table_of_loss_leaves_out_links_that_lost_nothing(tmp_path):
    for manifest in ({}, {"loss": 0.1}, {"setup": {"link": "ble"}}):
        write_run(tmp_path, manifest=manifest)
    table = api.table(api.load(tmp_path), "lossy-link")
    assert table[["link", "loss_pct"]].to_numpy().tolist() == [["802154", 0], ["802154", 10]]


def test_crossovers(tmp_path):
    write_traffic_runs(tmp_path)
    table = tables_of(tmp_path)["crossovers"]
    # 160 + 100 n = 1060 + 90 (n - 1); time and energy differ only within their noise.
    (row,) = table.to_dict("records")
    assert (row["cost"], row["transactions"]) == ("Bytes", pytest.approx(81))
    assert row["cheaper_before"] == "edhoc-oscore (lakers)"


def test_phases_add_up_for_both_roles(tmp_path):
    write_run(tmp_path, evidence_files=True, manifest={"source": "hardware"})
    tables = tables_of(tmp_path)
    time, energy = (tables[name].set_index("role") for name in ("phases-time", "phases-energy"))
    assert time["total_ms"].tolist() == pytest.approx([200, 200])
    assert time.loc["Initiator", ["keygen_ms", "sign_ms"]].tolist() == pytest.approx([40, 0])
    assert energy.loc["Initiator", "total_mj"] == pytest.approx(7.2)  # 3 V, 12 mA, 0.2 s
    assert pd.isna(energy.loc["Responder", "total_mj"])


def test_a_lossy_run_pays_for_its_failures(tmp_path):
    write_run(tmp_path, duration_ms=[100] * 4 + [600], failed=[5], manifest={"loss": 0.3})
    (row,) = tables_of(tmp_path)["lossy-link"].to_dict("records")
    assert (row["success_pct"], row["duration_p95_ms"]) == (80, 100)
    assert row["energy_per_success_mj"] == pytest.approx(36 / 4)  # 36 mW for a second in all


def test_of_many_runs_the_papers_figures_show_the_papers(tmp_path):
    for index in range(9):
        write_run(tmp_path, f"dtls-{index}", count=1, config={"group": "AB"[index % 2]})
    for name in ("dtls-rpk", "edhoc-rpk-mutual"):
        write_run(tmp_path, name, count=1)
    tables = tables_of(tmp_path)
    assert tables["table-1"]["label"].tolist() == ["edhoc-rpk-mutual", "dtls-rpk"]
    assert tables["matrix"]["group"].tolist() == ["Paper"] * 2 + ["A"] * 5 + ["B"] * 4
    assert api.load(tmp_path, detail="dtls-3").detailed == ["dtls-3"]
    with pytest.raises(InputError, match='did you mean "dtls-rpk"'):
        api.load(tmp_path, detail=["dtls-rkp"])


def test_missing_evidence_is_shown_as_such(tmp_path):
    write_awkward_runs(tmp_path / "runs")
    index = write_tables(api.load(tmp_path / "runs"), tmp_path / "out")
    notes = {run["config"]: run["note"] for run in index["runs"]}
    assert notes["dtls-bare"].startswith("no meter") and "; no sniffer" in notes["dtls-bare"]
    assert notes["dtls-failed"].startswith("0 of 5")
    assert notes["dtls-killed"].startswith("0 of 5 handshakes succeeded; unfinished; the run has")
    assert not index["ok"]
    reasons = {omission["reason"] for omission in index["omitted"]}
    assert {
        "no meter",
        "no good handshake",
        "the run folder has no initiator-current.csv",
    } < reasons
    text = (tmp_path / "out/tables/matrix.md").read_text()
    assert "| dtls-bare (hardware) | wolfSSL | – | – | – | 200.0 | – |" in text
    assert "Source: hardware; emulated (time and energy modelled)" in text


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    root = tmp_path_factory.mktemp("hostile")
    for name in HOSTILE_NAMES:
        write_run(root / "runs", name, config={"group": name}, manifest={"implementation": name})
    write_tables(api.load(root / "runs"), root / "out")
    return root / "out"


def test_names_stay_text_in_html(hostile):
    page = Page(hostile / "index.html")
    assert "script" not in page.tags
    assert set(HOSTILE_NAMES) < set(page.texts)


def test_names_stay_text_in_csv(hostile):
    with (hostile / "tables/matrix.csv").open() as file:
        labels = {row["label"] for row in csv.DictReader(file)}
    assert labels == {f"'{name}" if name[0] == "=" else name for name in HOSTILE_NAMES}


def test_names_stay_text_in_latex(hostile):
    assert r"\_\%\&\$\textbackslash{}frac\{\$" in (hostile / "tables/matrix.tex").read_text()
    assert latex("[1] a--b 1–2\n^^5c") == r"{[}1{]} a-{}-b 1--2 " + r"\textasciicircum{}" * 2 + "5c"


@pytest.mark.matrix
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_tables_compile_and_fit_their_pages(hostile):
    rows = [
        {"name": "Certificate, CertificateVerify, Finished " * (n % 3), "n": n} for n in range(150)
    ]
    columns = (Column("name", "Message"), *[Column("n", "6LoWPAN", 0)] * 8)
    long = Table("long", "Long", "", pd.DataFrame(rows).assign(source="emulated"), columns)
    (hostile / "tables/long.tex").write_text(long.to_latex())
    inputs = "".join(rf"\input{{{path}}}\clearpage" for path in (hostile / "tables").glob("*.tex"))
    source = r"\documentclass{article}\usepackage{graphicx}\begin{document}"
    (hostile / "all.tex").write_text(source + inputs + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=hostile, capture_output=True, timeout=120, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull" not in done.stdout and b"too large" not in done.stdout


def test_a_second_report_removes_only_its_own_stale_files(tmp_path):
    out = tmp_path / "out"
    write_tables(api.load(write_run(tmp_path / "runs", manifest={"loss": 0.1})), out)
    assert (out / "tables/lossy-link.csv").exists()
    (out / "tables/mine.csv").write_text("kept")
    write_tables(api.load(), out)
    assert not (out / "tables/lossy-link.csv").exists()
    assert (out / "tables/mine.csv").read_text() == "kept"


def test_another_page_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not a report's"):
        api.report(api.load(), tmp_path)


def test_the_default_is_results_unless_it_holds_only_the_reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert default_paths() == []
    write_run(tmp_path / "results/reference")
    assert default_paths() == []
    write_run(tmp_path / "results")
    assert [path.resolve() for path in default_paths()] == [tmp_path / "results"]


def test_compare_as_a_table(tmp_path):
    for name in ("dtls-rpk", "dtls-psk"):
        write_run(tmp_path / "base", name)
    write_run(tmp_path / "new", "dtls-rpk", duration_ms=np.arange(300, 305))
    table = api.compare(tmp_path / "base", tmp_path / "new", fail_over_pct=5, metrics="time")
    assert table["verdict"].tolist() == ["regression", "failed"]
    assert table.attrs["ok"] is False


def test_the_command_writes_a_self_contained_report(hsbench, tmp_path):
    write_run(tmp_path / "results", "../$x^$", evidence_files=True)
    done = hsbench("report", "--json", cwd=tmp_path)
    assert done.returncode == 0 and "warning" not in done.stderr.lower(), done.stderr
    index, out = json.loads(done.stdout), tmp_path / "results/report"
    listed = {
        file for kind in ("tables", "figures") for item in index[kind] for file in item["files"]
    }
    assert {p.relative_to(out).as_posix() for p in out.glob("*/*")} == listed
    for suffix, start in {"pdf": b"%PDF", "png": b"\x89PNG", "svg": b"<?xml"}.items():
        assert (out / f"figures/figure-3-bytes.{suffix}").read_bytes().startswith(start)
    links = Page(out / "index.html").links
    assert all(link.startswith(("#", "data:")) for link in links)
    assert sum(link.startswith("data:") for link in links) == len(index["figures"]) > 10
