"""`hsbench report`: tables, figures and an HTML page."""

import textwrap
from pathlib import Path

import click

from hsbench.analysis.report.answer import findings
from hsbench.analysis.report.contents import RESULTS, assemble, default_paths
from hsbench.analysis.report.names import shown_label
from hsbench.analysis.report.study import load_study, records
from hsbench.analysis.report.write import PAGE, write_report
from hsbench.analysis.run.doubts import Footnotes, provenance
from hsbench.cli.common import finish, json_option
from hsbench.terminal import print_json, print_table, printable, progress


@click.command()
@click.argument("paths", metavar="[RUN]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default=RESULTS / "report",
    show_default=True,
    help="The folder to write.",
)
@click.option(
    "--detail",
    multiple=True,
    metavar="CONFIG",
    help="Draw this one's messages, current and timeline; `all` for every one. May be repeated.",
)
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="Write just this table or figure, such as ratios, and no page. May be repeated.",
)
@click.option(
    "--baseline",
    metavar="LABEL",
    help="Divide by this run or configuration in ratios.  [default: EDHOC]",
)
@click.option("--published", is_flag=True, help="Use the published figures alone, and no run.")
@json_option
def command(
    paths: tuple[Path, ...],
    out: Path,
    detail: tuple[str, ...],
    only: tuple[str, ...],
    baseline: str | None,
    published: bool,
    as_json: bool,
) -> None:
    """Write tables, figures and an HTML page.

    RUN is a run folder, a sweep's folder, or a folder of runs, which stands for the newest run of
    each configuration and set-up in it. The default is ./results, or the published figures if it
    holds no run.
    """
    if published and paths:
        raise click.UsageError("--published takes no RUN")
    study = load_study([] if published else paths or default_paths(), detail, baseline)
    origin = "the runs" if study.runs or study.scenarios else "the published figures"
    progress(f"drawing the report from {origin}")
    contents = assemble(study, only)
    index = write_report(contents, out, parallel=True)
    if as_json:
        print_json({**index, "out": str(out)})
    elif only:
        for item in (*index["tables"], *index["figures"]):
            print(printable(f"Wrote {', '.join(str(out / file) for file in item['files'])}"))
    else:
        footnotes, doubts = Footnotes(), study.everything.set_index("label")["doubts"]
        for table in (t for t in contents.tables if t.name in ("matrix", "scenarios")):
            shown = [column for column in table.columns if column.key != "note"]
            marked = [footnotes.marked(label, doubts[label]) for label in table.data["label"]]
            rows = ([c.cell(r) for c in shown] for r in records(table.data.assign(label=marked)))
            header = [column.header for column in shown]
            print_table(provenance(table.data["source"]), header, rows, text_columns=2)
        footnotes.print()
        for paragraph in findings(study):
            print(textwrap.fill(printable(paragraph), 100, break_on_hyphens=False), end="\n\n")
        counts = f"{len(contents.tables)} tables and {len(contents.charts)} figures"
        print(printable(f"Wrote {counts}; open {out / PAGE}"))
    notes = [f"{shown_label(row['label'])}: {row['note']}" for row in index["runs"] if row["note"]]
    finish(ok=index["ok"], warnings=notes)
