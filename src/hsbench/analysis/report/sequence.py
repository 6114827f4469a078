"""The messages of one handshake, as a table and as a sequence chart."""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from hsbench.analysis.markup import one_line
from hsbench.analysis.report import style
from hsbench.analysis.report.items import Chart, Column, Items, Omission, Table
from hsbench.analysis.report.names import shared_place, shown_label, unplaced
from hsbench.analysis.report.paper import BYTES, LAYER_COLUMNS
from hsbench.analysis.report.study import Row, Study, records

_ROLE_COLOURS = {"initiator": style.BLUE, "responder": style.VERMILION}
_CAPTION = "The messages of the handshake of median duration, with their bytes at all layers."
_INFERRED = "A name with * is inferred, since the message is encrypted."
_LINE_CHARACTERS = 40


def file_stem(kind: str, label: str) -> str:
    """A name that is safe in a path, a URL and LaTeX, and differs for different labels."""
    plain = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[:60]
    mark = "" if plain == label else "-" + hashlib.sha256(label.encode()).hexdigest()[:8]
    return f"{kind}-{plain}{mark}"


def detail_name(study: Study, kind: str, label: str) -> str:
    """The name of a run's own figure. It leaves out a chip or link that all such runs share."""
    detailed = study.results[study.results["label"].isin(study.detailed)]
    return file_stem(kind, unplaced(label, shared_place(detailed)))


def _named(message: Row) -> str:
    inferred, again = bool(message["name_inferred"]), bool(message["retransmission"])
    return one_line(message["name"]) + "*" * inferred + " (again)" * again


def _figure(rows: pd.DataFrame, messages: list[Row]) -> Figure:
    (row,) = records(rows)
    names = [textwrap.wrap(_named(message), _LINE_CHARACTERS) or [""] for message in messages]
    lines = sum(len(name) + 0.75 for name in names)
    with style.new_figure(rows, style.COLUMN_IN, 0.75 + 0.115 * lines, row["doubts"]) as figure:
        axes = figure.subplots()
        axes.set(xlim=(-0.1, 1.52), ylim=(lines + 1.9, -1.3), title=style.short_label(row["label"]))
        axes.set_axis_off()
        for x, role in enumerate(_ROLE_COLOURS):
            axes.plot([x, x], [0, lines + 0.4], color=style.GREY, lw=0.8)
            axes.text(x, -0.3, role.capitalize(), ha="center", color=_ROLE_COLOURS[role])
        y = 0.0
        sizes: list[tuple[float, object, object]] = [(-0.6, "Bytes", "Frames")]
        for message, name in zip(messages, names, strict=True):
            y += len(name) + 0.75
            tail = int(message["direction"] != "initiator")
            arrow = {"arrowstyle": "-|>", "color": list(_ROLE_COLOURS.values())[tail], "lw": 0.8}
            axes.annotate("", (1 - tail, y), (tail, y), arrowprops=arrow | {"shrinkA": 0})
            axes.text(0.5, y - 0.15, "\n".join(name), ha="center", va="bottom", size=6.5)
            axes.text(-0.03, y, message["message"], ha="right", va="center", size=6)
            sizes.append((y - 0.2, f"{message['bytes']:,}", message["frames"]))
        total_bytes, frames = (sum(m[key] for m in messages) for key in ("bytes", "frames"))
        axes.text(1, lines + 1.4, "Total", ha="right", va="center")
        axes.plot([1.08, 1.52], [lines + 0.7] * 2, color=style.INK, lw=0.5)
        if any(message["name_inferred"] for message in messages):
            axes.text(0, lines + 1.4, "* inferred", va="center", size=6)
        for place, *cells in (*sizes, (lines + 1.4, f"{total_bytes:,}", frames)):
            for right, cell in zip((1.3, 1.52), cells, strict=True):
                axes.text(right, place, str(cell), ha="right", va="center")
    return figure


def _rows(study: Study) -> Iterator[Row]:
    for row in records(study.results):
        heading = f"{row['label']} ({row['implementation']})"
        for message in records(study.messages(row["label"])):
            known = {key: row[key] for key in ("source", "note", "config", "chip", "link")}
            yield message | known | {"run": heading, "name": _named(message)}


def sequences(study: Study) -> Items:
    caption = f"{_CAPTION} {_INFERRED}" if study.runs else "From the captures of Fedrecheski et al."
    for row in records(study.results[study.results["label"].isin(study.detailed)]):
        name = detail_name(study, "sequence", row["label"])
        title = f"Messages of {shown_label(row['label'])}"
        if messages := records(study.messages(row["label"])):
            plot = partial(_figure, messages=messages)
            yield Chart(name, title, caption, pd.DataFrame([row]), plot)
        else:
            yield Omission(title, row["note"] or "the run folder has no messages.csv")
    if len(rows := pd.DataFrame(_rows(study))):
        what = (Column("message", "No.", 0), Column("name", "Message"), Column("direction", "From"))
        columns = (*what, Column("frames", "Frames", 0), *LAYER_COLUMNS, BYTES)
        yield Table("messages", "Every message", caption, rows, columns, group_by="run")
