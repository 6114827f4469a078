"""The files that a report reads and writes, in which a user's names stay text."""

import csv
import json
import shutil
import subprocess

import pandas as pd
import pytest
from support.reports import Page, write_tables
from support.runs import (
    HOSTILE_NAMES,
    write_placed_runs,
    write_run,
    write_traffic_runs,
)

from hsbench import api
from hsbench.analysis.markup import latex
from hsbench.analysis.report.contents import assemble, default_paths
from hsbench.analysis.report.items import Column, Table
from hsbench.errors import InputError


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
