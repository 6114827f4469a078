"""What the figures show, read back from what was drawn."""

import os
import subprocess
import sys

import matplotlib
import nbformat
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from support import runs

from hsbench import api
from hsbench.analysis.report.contents import assemble
from hsbench.analysis.report.phases import PHASES
from hsbench.analysis.report.sequence import file_stem
from hsbench.paths import DATA_ROOT

NOTEBOOK = DATA_ROOT / "analysis" / "figures.ipynb"


def drawn(name, *paths):
    return api.figure(api.load(*paths), name)


def texts(figure):
    return {text.get_text() for text in figure.findobj(Text) if text.get_visible()}


def test_figure_3_stacks_the_papers_layers():
    figure = drawn("figure-3-bytes")
    mac, _, _, content = figure.axes[0].containers[:4]
    assert [bar.get_width() for bar in mac] == [84, 378, 483, 546, 819]
    assert [bar.get_x() + bar.get_width() for bar in content] == [289, 1760, 2240, 2701, 4147]
    assert {"Source: published", "Bytes", "4,147"} < texts(figure)
    assert figure.get_figwidth() == 3.5


def test_error_bars_span_the_interval(tmp_path):
    runs.write_run(tmp_path, duration_ms=[101, 102, 103, 104, 105])
    (segment,) = drawn("figure-4a-duration", tmp_path).axes[0].collections[0].get_segments()
    assert segment[:, 0] == pytest.approx([103 - 1.963, 103 + 1.963], abs=1e-3)


@pytest.mark.parametrize("meter", [True, False])
def test_a_configuration_with_no_energy_on_any_chip_is_drawn_without_it(tmp_path, meter):
    for chip in ("one", "other"):
        manifest = {"setup": {"chip": chip, "responder_chip": chip}}
        runs.write_run(tmp_path, "dtls-rpk", meter=False, manifest=manifest)
        runs.write_run(tmp_path, "edhoc-rpk-mutual", meter=meter, manifest=manifest)
    panels = drawn("by-chip", tmp_path).axes
    marks = [len(axes.collections[0].get_offsets()) for axes in (*panels[:2], *panels[4:6])]
    assert marks == [2, 1 * meter] * 2
    assert "not recorded" in texts(panels[1])


def test_a_figure_that_leaves_configurations_out_says_so(tmp_path, monkeypatch):
    runs.write_placed_runs(tmp_path)
    monkeypatch.setattr("hsbench.analysis.report.places._MAX_CONFIGS", 1)
    shown = " ".join(texts(drawn("by-link", tmp_path))).replace("\n", " ")
    assert "Shows 1 of 2 configurations" in shown


def test_links_and_chips_are_small_multiples_under_their_usual_names(tmp_path):
    runs.write_placed_runs(tmp_path)
    study = api.load(tmp_path)
    time_panels = api.figure(study, "by-link").axes[::2]
    assert {
        axes.get_title("left"): axes.collections[0].get_offsets()[:, 0].tolist()
        for axes in time_panels
    } == {"IEEE 802.15.4": [0.2, 0.2], "Bluetooth LE": [0.6, 0.6]}
    assert time_panels[0].get_xlim() == time_panels[1].get_xlim()
    assert texts(api.figure(study, "by-chip").legends[0]) > {"Does not fit", "95 % interval"}
    lives = api.figure(study, "lifetime")
    assert len(lives.axes) == 3 and len(lives.legends[0].texts) == 2


def test_a_sequence_chart_points_each_message_from_its_sender():
    figure = drawn("sequence-edhoc-rpk-mutual")
    arrows = [text.xy[0] for text in figure.axes[0].texts if hasattr(text, "xy")]
    assert arrows == [1, 0, 1, 0]
    assert {"message_2", "83", "289"} < texts(figure)


@pytest.mark.parametrize("source", ["emulated", "hardware"])
def test_the_trace_has_the_window_and_the_messages(tmp_path, source):
    runs.write_run(tmp_path, evidence_files=True, manifest={"source": source})
    figure = drawn("trace-edhoc-rpk-mutual", tmp_path)
    lane, axes = figure.axes
    time_ms, current_ma = axes.lines[0].get_data()
    assert set(current_ma[(time_ms > 1) & (time_ms < 199)].round(6)) == {runs.BUSY_MA}
    assert set(current_ma[(time_ms < -1) | (time_ms > 201)].round(6)) == {runs.IDLE_MA}
    spans = [bars.get_paths()[0].get_extents().intervalx.tolist() for bars in lane.collections]
    assert spans == [pytest.approx([40, 60]), pytest.approx([120, 140])]
    assert "Marker window: 200.0 ms, 7.20 mJ" in texts(figure)
    assert figure.get_supxlabel().startswith(f"Source: {source}")


def test_a_sessions_curves_cross_at_the_mark(tmp_path):
    runs.write_traffic_runs(tmp_path)
    edhoc, dtls, crossovers = drawn("session-cost-17", tmp_path).axes[0].lines
    assert (edhoc.get_ydata()[0], dtls.get_ydata()[0]) == (260, 1060)
    assert crossovers.get_xydata().tolist() == [[81, 8260]]


def test_a_configuration_keeps_its_colour(tmp_path):
    runs.write_run(tmp_path, "dtls-mine")
    runs.write_run(tmp_path, "dtls-rpk")
    bars = [to_hex(bar.get_fc()) for bar in drawn("figure-4a-duration", tmp_path).axes[0].patches]
    lines = [to_hex(line.get_color()) for line in drawn("figure-5-lorawan", tmp_path).axes[0].lines]
    assert bars == lines and len(set(bars)) == 2
    assert (
        to_hex(drawn("figure-4b-energy").axes[0].patches[1].get_fc()) == bars[0]
    )  # dtls-rpk, published


def test_curves_against_loss_pool_seeds_and_have_intervals(tmp_path):
    for loss, seed, failed in ((0, 1, ()), (0.2, 1, [1]), (0.2, 2, ())):
        runs.write_run(tmp_path, failed=failed, manifest={"loss": loss, "seed": seed})
    figure = drawn("against-loss", *tmp_path.iterdir())
    success = figure.axes[0]
    assert success.lines[0].get_xydata().tolist() == [[0, 100], [20, 90]]
    whisker = success.collections[0].get_segments()[1][:, 1]
    assert whisker == pytest.approx([55.5, 99.75], abs=0.01)  # 9 of 10, from a table
    assert figure.axes[1].get_ylabel() == "Median duration (ms, log scale)"


def test_runs_without_a_value_keep_their_rows(tmp_path):
    runs.write_awkward_runs(tmp_path)
    shown = texts(drawn("figure-4b-energy", tmp_path))
    assert {"dtls-failed (emulated)", "no good handshake", "not recorded"} < shown


def test_names_stay_text_and_global_settings_stay_as_they_were(tmp_path):
    for name in runs.HOSTILE_NAMES:
        runs.write_run(tmp_path, name)
    figure = drawn("figure-6a-flash", tmp_path)
    assert set(runs.HOSTILE_NAMES) < texts(figure)
    assert matplotlib.rcParams["text.parse_math"]
    figure.canvas.draw()  # as a notebook does, outside our style
    first, again = (api.save_figure(figure, tmp_path / "out", name) for name in ("first", "again"))
    assert b"<script" not in first[1].read_bytes()
    assert first[0].read_bytes() == again[0].read_bytes()


def test_file_names_are_harmless_and_distinct():
    labels = (*runs.HOSTILE_NAMES, "a-b", "A-B", "a b", "é" * 100, "x" * 100, "x" * 99)
    stems = {file_stem("trace", label) for label in labels}
    assert len(stems) == len(labels)
    assert all(stem.replace("-", "").isalnum() and len(stem) < 80 for stem in stems)


@pytest.mark.matrix
@pytest.mark.parametrize("only", [None, "dtls-bare", "dtls-failed", "dtls-killed", "dtls-once"])
def test_every_figure_of_awkward_runs_is_drawn_and_labelled(tmp_path, only):
    runs.write_awkward_runs(tmp_path)
    runs.write_traffic_runs(tmp_path)
    runs.write_placed_runs(tmp_path)
    study = api.load(tmp_path)
    paths = [run.folder for run in study.runs.values() if only in (None, run.name)]
    contents = assemble(api.load(*paths))
    assert len(contents.tables[0].data) == len(paths)
    for chart in contents.charts:
        assert chart.draw().get_supxlabel().startswith("Source: "), chart.name


def test_the_notebook_is_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.matrix
def test_the_notebook_draws_the_published_figures(tmp_path):
    environment = {**os.environ, "HSBENCH_RUNS": "", "HSBENCH_FIGURES": str(tmp_path)}
    command = [sys.executable, "-c", "from nbclient.cli import main; main()", NOTEBOOK]
    subprocess.run(command, env=environment, check=True, timeout=600)
    numbers = {path.name.split("-")[1] for path in tmp_path.glob("figure-*.pdf")}
    assert numbers == {"3", "4a", "4b", "5", "6a", "6b"}


@pytest.mark.builds
def test_a_real_runs_figures_agree_with_its_summary(paper_runs, tmp_path):
    summary = paper_runs["dtls-cert-mutual"]
    figure = drawn("trace-dtls-cert-mutual", summary["folder"])
    time_ms, current_ma = figure.axes[1].lines[0].get_data()
    inside = (time_ms >= 0) & (time_ms < figure.axes[1].patches[0].get_width())
    charge_mc = (current_ma[:-1] * np.diff(time_ms))[inside[:-1]].sum() / 1000
    assert charge_mc == pytest.approx(summary["charge_mc"]["median"], rel=0.05)
    paths = api.save_figure(
        drawn("timeline-dtls-cert-mutual", summary["folder"]), str(tmp_path), "timeline"
    )
    assert sorted(tmp_path.iterdir()) == sorted(paths)


def test_the_panels_of_battery_life_share_one_scale(tmp_path):
    runs.write_run(tmp_path)
    runs.write_run(tmp_path, duration_ms=9e5, manifest={"setup": {"link": "ble"}})
    first, second = drawn("lifetime", tmp_path).axes
    assert first.get_ylim() == second.get_ylim()


def test_a_doubt_about_one_panel_names_its_link(tmp_path):
    runs.write_run(tmp_path)
    runs.write_run(tmp_path, warnings=["odd"], manifest={"setup": {"link": "ble"}})
    footnote = drawn("by-link", tmp_path).get_supxlabel()
    assert footnote.endswith("On nRF52840\nedhoc-rpk-mutual (Bluetooth LE): odd.")


def test_a_narrow_log_axis_has_two_labels(tmp_path):
    runs.write_run(tmp_path, content_bytes=140)
    runs.write_run(tmp_path, "dtls-rpk", content_bytes=3940, config={"group": "Other"})
    low, high = drawn("matrix", tmp_path).axes[0].get_xlim()
    assert low <= 100 and high >= 1000


def test_a_timeline_with_every_phase_has_a_whole_legend_of_distinct_colours(tmp_path):
    shares = [(phase, 1 / len(PHASES)) for phase in PHASES]
    runs.write_run(tmp_path, evidence_files=True, phases={"initiator": shares})
    (legend,) = drawn("timeline-edhoc-rpk-mutual", tmp_path).legends
    assert legend.get_window_extent().x0 >= 0
    assert len({to_hex(patch.get_fc()) for patch in legend.get_patches()}) == len(PHASES) + 1


def test_the_overview_lists_runs_under_their_chip_and_link(tmp_path):
    runs.write_run(tmp_path)
    runs.write_run(tmp_path, "a", config={"group": "Other"}, manifest={"setup": {"link": "ble"}})
    assert [text.get_text() for text in drawn("matrix", tmp_path).axes[0].get_yticklabels()] == [
        *("On nRF52840 over IEEE 802.15.4", "edhoc-rpk-mutual"),
        *("On nRF52840 over Bluetooth LE", "a"),
    ]


def test_a_doubt_beside_the_published_figures_names_its_run(tmp_path):
    runs.write_run(tmp_path, "dtls-rpk", warnings=["odd"])
    assert drawn("beside-published", tmp_path).get_supxlabel().endswith("\ndtls-rpk: odd.")


def test_curves_against_the_size_of_a_certificate_say_so_in_words(tmp_path):
    for size in (400, 800):
        runs.write_run(tmp_path, "dtls-cert", config={"certificate_bytes": size})
    (chart,) = assemble(api.load(tmp_path), ["against-certificate-size"]).charts
    assert chart.title == "Against certificate size"
    assert chart.draw().axes[0].lines[0].get_xdata().tolist() == [400, 800]


def test_a_configuration_keeps_its_colour_at_every_size_of_certificate(tmp_path):
    for size in (400, 800):
        runs.write_run(tmp_path, "dtls-cert-mutual", config={"certificate_bytes": size})
    line = drawn("against-certificate-size", tmp_path).axes[0].lines[0]
    bars = drawn("figure-4a-duration", tmp_path).axes[0].patches
    published = drawn("figure-4a-duration").axes[0].patches[-1]
    assert {to_hex(bar.get_fc()) for bar in (*bars, published)} == {to_hex(line.get_color())}
