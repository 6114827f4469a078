"""The paper's figures beside ours, and the other studies' tables."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hsbench.analysis import published
from hsbench.analysis.report import bars, style
from hsbench.analysis.report.items import WHO, Chart, Column, Items, Omission, Table
from hsbench.analysis.report.paper import BYTES, COUNTS, DURATION, ENERGY, FLASH, RAM
from hsbench.analysis.report.study import Study, paper_results, records

_COLOURS = {"published": style.GREY, "emulated": style.SKY, "hardware": style.VERMILION}
_PANELS = (BYTES, DURATION, ENERGY, Column("flash", "Flash (kB)", 1), Column("ram", "RAM (kB)", 1))


def _credit(study: str) -> str:
    (source,) = (row for row in records(published.sources()) if row["study"] == study)
    return f"{source['authors']}, {source['title']} ({source['published_in']}): {source['setup']}."


def _figure(rows: pd.DataFrame) -> Figure:
    # A configuration is named at its published row, which the runs of it follow.
    names = rows["label"].where(rows["source"] == "published", "")
    rows = rows.assign(label=names, flash=rows["flash"] / 1000, ram=rows["ram"] / 1000)
    with style.new_figure(
        style.PAGE_IN, bars.height_in(rows, legend_rows=1), rows["source"]
    ) as fig:
        panels = fig.subplots(1, len(_PANELS), sharey=True)
        for axes, column in zip(panels, _PANELS, strict=True):
            colours = [_COLOURS[source] for source in rows["source"]]
            axes.barh(range(len(rows)), rows[column.key].fillna(0), 0.75, color=colours)
            bars.finish_rows(axes, rows, column.key, column.header, column.digits or 0)
            axes.set_xlim(0, axes.get_xlim()[1] * 1.2)
            axes.locator_params(axis="x", nbins=3)
            for index in rows.index[rows["source"] == "published"][1:]:
                axes.axhline(index - 0.5, color=style.PALE, lw=0.6)
        bars.name_rows(panels[0], rows)
        handles = [
            Patch(color=_COLOURS[name], label=name) for name in dict.fromkeys(rows["source"])
        ]
        fig.legend(handles=handles, loc="outside upper right", ncols=len(handles))
    return fig


def beside_the_paper(study: Study) -> Items:
    if not study.runs:
        return
    paper, title = paper_results(), "Our figures beside the paper's"
    ours = study.results[
        study.results["config"].isin(paper["config"]) & (study.results["loss"] == 0)
    ]
    if ours.empty:
        yield Omission(title, "no lossless run is of one of the paper's five configurations")
        return
    both = pd.concat([paper[paper["config"].isin(ours["config"])], ours])
    rows = pd.concat([part for _, part in both.groupby("config", sort=False)], ignore_index=True)
    caption = (
        f"{_credit('paper')} Time, energy and memory depend on the crypto back end, the OS and the "
        "libraries' versions, so a difference is not an error."
    )
    columns = (*WHO, Column("source", "Source"), *COUNTS, BYTES, DURATION, ENERGY, FLASH, RAM)
    yield Table("beside-published", title, caption, rows, columns)
    yield Chart(
        "beside-published",
        title,
        "The paper's bar comes first in each set.",
        partial(_figure, rows),
    )


def _table(name: str, title: str, caption: str, rows: pd.DataFrame, *headers: str) -> Table:
    """`headers` name the columns of `rows`, in their order."""

    def digits(key: str) -> int | None:
        if not pd.api.types.is_numeric_dtype(rows[key]):
            return None
        return 0 if (rows[key].dropna() % 1 == 0).all() else 1

    columns = tuple(
        Column(k, header, digits(k)) for k, header in zip(rows.columns, headers, strict=True)
    )
    return Table(f"published-{name}", title, caption, rows.assign(source="published"), columns)


def other_studies(study: Study) -> Items:
    if not study.runs:
        yield _table(
            *("sources", "The studies", "The figures above are the first study's."),
            published.sources()[["authors", "title", "published_in"]],
            *("Authors", "Title", "Published in"),
        )
    yield _table(
        *("ietf", "Calculated payload bytes", _credit("ietf")),
        published.ietf_handshakes().drop(columns="protocol"),
        *("Handshake", "Flight 1", "Flight 2", "Flight 3", "Total"),
    )
    yield _table(
        *("overheads", "Bytes added to a message", f"{_credit('ietf')} {_credit('kantharajan')}"),
        published.record_overheads(),
        *("Study", "Protection", "Cipher", "ID bytes", "Overhead"),
    )
    yield _table(
        *("restuccia", "(D)TLS 1.2 and 1.3", _credit("restuccia"), published.restuccia()),
        *("Protocol", "Authentication", "Bytes", "Flash with crypto", "Heap", "Charge (mC)"),
        "wolfSSL heap",
    )
    yield _table(
        *("hristozov", "EDHOC by authentication", _credit("hristozov"), published.hristozov()),
        *("Authentication", "Credential", "message_1", "message_2", "message_3"),
        *("Time saved from (%)", "to (%)"),
    )
