"""A report as files: tables/, figures/, index.html and a list of them all."""

import base64
import contextlib
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from hsbench.analysis.markup import save_text
from hsbench.analysis.readings import fault, provenance
from hsbench.analysis.report import style
from hsbench.analysis.report.contents import Contents
from hsbench.analysis.report.items import Chart, Table
from hsbench.analysis.report.study import records
from hsbench.analysis.run import evidence
from hsbench.analysis.run.manifest import read_json, write_json
from hsbench.analysis.run.tables import write_csv
from hsbench.errors import InputError

PAGE, INDEX = "index.html", "report.json"
_FOLDERS = ("tables", "figures")
_RUN_KEYS = ("label", "config", "implementation", "source", "note")


def prepare_folder(out: Path) -> None:
    """Make the folder, and refuse one whose page is not an earlier report's."""
    if (out / PAGE).exists() and not (out / INDEX).exists():
        raise InputError(f"{out}: has an {PAGE} that is not a report's; choose another --out")
    try:
        for name in _FOLDERS:
            (out / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}") from error


def _write_table(table: Table, folder: Path) -> list[Path]:
    paths = [folder / f"{table.name}.{suffix}" for suffix in ("md", "csv", "tex")]
    save_text(paths[0], table.to_markdown())
    write_csv(paths[1], table.data)
    save_text(paths[2], table.to_latex())
    return paths


def _earlier_files(out: Path) -> set[Path]:
    """What the last report in this folder wrote, and nothing else."""
    with contextlib.suppress(InputError, KeyError, TypeError):
        index = read_json(out / INDEX)
        listed = {out / file for name in _FOLDERS for item in index[name] for file in item["files"]}
        return listed & {path for name in _FOLDERS for path in (out / name).iterdir()}
    return set()


def _page(contents: Contents, out: Path, wide: set[str]) -> str:
    def image(chart: Chart) -> str:
        svg = (out / "figures" / f"{chart.name}.svg").read_bytes()
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    template = resources.files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    results = contents.study.results
    return environment.from_string(template).render(
        contents=contents,
        provenance=provenance(results["source"]),
        sources=set(results["source"]),
        flawed=records(results[results["note"] != ""]),
        image=image,
        is_table=lambda item: isinstance(item, Table),
        wide=wide,
    )


def _runs(contents: Contents) -> list[dict[str, Any]]:
    study = contents.study
    rows = records(study.results[list(_RUN_KEYS)] if study.runs else pd.DataFrame())
    return [row | {"folder": str(study.runs[row["label"]].folder)} for row in rows]


def write_report(contents: Contents, out: Path) -> dict[str, Any]:
    """Write every file, remove those of an earlier report that this one lacks, and return what
    `report.json` holds."""
    prepare_folder(out)
    stale = _earlier_files(out)
    wide: set[str] = set()

    def entry(item: Table | Chart, paths: list[Path]) -> dict[str, object]:
        stale.difference_update(paths)
        files = [path.relative_to(out).as_posix() for path in paths]
        return {"name": item.name, "title": item.title, "caption": item.caption, "files": files}

    def drawn(chart: Chart) -> list[Path]:
        figure = chart.draw()
        if figure.get_figwidth() > style.COLUMN_IN:
            wide.add(chart.name)
        return style.save_figure(figure, out / "figures", chart.name)

    index = {
        "format": evidence.FORMAT,
        "ok": not any(map(fault, contents.study.runs.values())),
        "sources": list(dict.fromkeys(contents.study.results["source"])),
        "page": PAGE,
        "runs": _runs(contents),
        "tables": [entry(t, _write_table(t, out / "tables")) for t in contents.tables],
        "figures": [entry(c, drawn(c)) for c in contents.charts],
        "omitted": [asdict(omission) for omission in contents.omissions],
        "warnings": contents.warnings,
    }
    write_json(out / INDEX, index)
    save_text(out / PAGE, _page(contents, out, wide))
    for path in stale:
        path.unlink()
    return index
