"""The figures in the report's tables, through the Python API."""

import numpy as np
import pandas as pd
import pytest
from support.reports import tables_of, write_tables
from support.runs import (
    write_awkward_runs,
    write_placed_runs,
    write_run,
    write_traffic_runs,
)

from hsbench import api
from hsbench.errors import InputError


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


def test_compare_as_a_table(tmp_path):
    for name in ("dtls-rpk", "dtls-psk"):
        write_run(tmp_path / "base", name)
    write_run(tmp_path / "new", "dtls-rpk", duration_ms=np.arange(300, 305))
    table = api.compare(tmp_path / "base", tmp_path / "new", fail_over_pct=5, metrics="time")
    assert table["verdict"].tolist() == ["regression", "failed"]
    assert table.attrs["ok"] is False
