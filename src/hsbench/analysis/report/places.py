"""The same configurations on several chips, or over several links."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hsbench.analysis.report import bars, style
from hsbench.analysis.report.items import (
    ERROR_BARS,
    INTERVALS,
    WHO,
    Chart,
    Column,
    Items,
    Omission,
    Table,
)
from hsbench.analysis.report.paper import (
    ABOVE_IDLE,
    BYTES,
    COUNTS,
    CYCLES,
    DURATION,
    ENERGY,
    RAM,
    WITH_CRYPTO,
)
from hsbench.analysis.report.study import Study, records
from hsbench.runs.labels import labels
from hsbench.runs.places import place_name

_MAX_CONFIGS = 10


def _rows(study: Study, key: str, same: str, hidden: Sequence[str]) -> pd.DataFrame:
    """The runs that differ from another in the column `key`, and agree with it in `same`. Their
    labels leave out the `hidden` conditions, which the table's subheadings show."""
    rows = study.secured
    rows = rows[rows.groupby(same)[key].transform("nunique") > 1]
    manifests = [study.runs[label].manifest for label in rows["label"]]
    rows = rows.assign(label=labels(manifests, without=hidden), full_label=rows["label"])
    return rows.sort_values("setup", kind="stable")


def _panel(axes: Axes, rows: pd.DataFrame, names: list[str], column: Column) -> None:
    shown = rows[rows[column.key] > 0]
    heights = shown["label"].map(names.index).astype(float)
    faces = shown["colour"].where(shown["fits"], "white")
    axes.scatter(shown[column.key], heights, 14, list(faces), edgecolors=list(shown["colour"]))
    reach = bars.errors(shown, column.key)
    axes.errorbar(shown[column.key], heights, xerr=reach, fmt="none", c=style.BLACK, lw=0.6)
    for row in records(rows[~rows["label"].isin(shown["label"])]):
        text = "failed" if row["ok"] == 0 else "not recorded" if row["fits"] else "does not fit"
        height, place = names.index(row["label"]), axes.get_yaxis_transform()
        axes.text(0.04, height, text, transform=place, va="center", size=6, style="italic")
    axes.set_yticks(range(len(names)), map(style.short_label, names), size=6.5)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid()


def _figure(rows: pd.DataFrame, key: str, columns: Sequence[Column], configs: int) -> Figure:
    """A row of panels for each chip or link. Those of one column share their axis."""
    places = {str(place): own for place, own in rows.groupby(key, sort=False)}
    lines = [own["label"].nunique() + 0.2 for own in places.values()]
    height_in = 0.85 + 0.27 * len(places) + 0.125 * sum(lines)
    remarks = style.doubts_of(rows)
    if (shown := rows["label"].nunique()) < configs:
        remarks.insert(0, f"Shows {shown} of {configs} configurations. The table has them all.")
    with style.new_figure(rows, style.PAGE_IN, height_in, remarks) as figure:
        grid = figure.subplots(
            len(places),
            len(columns),
            sharex="col",
            sharey="row",
            squeeze=False,
            height_ratios=lines,
        )
        for panels, (place, own) in zip(grid, places.items(), strict=True):
            names = [name for name in rows["label"].unique() if name in set(own["label"])]
            for axes, column in zip(panels, columns, strict=True):
                _panel(axes, own, names, column)
            panels[0].set_title(style.short_label(place_name(place)), pad=3)
        for axes, column in zip(grid[-1], columns, strict=True):
            if len(values := rows.loc[rows[column.key] > 0, column.key]):
                axes.set(xscale="log", xlim=(values.min() / 1.6, values.max() * 1.6))
                style.plain_log_ticks(axes.xaxis, max_decades=14 // len(columns) + 1)
            axes.set_xlabel(column.header + "\nlog scale" * bool(len(values)))
            axes.tick_params(axis="x", labelsize=6)
        faces = {"Mean": style.INK} | ({} if rows["fits"].all() else {"Does not fit": "white"})
        handles = [
            Line2D([], [], marker="o", ls="", c=style.INK, mfc=face, label=label)
            for label, face in faces.items()
        ]
        handles.append(style.interval_mark())
        style.legend_above(figure, handles, (handle.get_label() for handle in handles))
    return figure


def _chart(rows: pd.DataFrame, key: str, caption: str, columns: Sequence[Column]) -> Chart:
    """If there are too many configurations, draw those that ran on the most chips or links."""
    commonest = rows["label"].value_counts(sort=False).nlargest(_MAX_CONFIGS).index
    shown = rows[rows["label"].isin(commonest)]
    plot = partial(_figure, key=key, columns=columns, configs=rows["label"].nunique())
    return Chart(f"by-{key}", f"By {key}", f"{caption} {ERROR_BARS}", shown, plot)


def by_chip(study: Study) -> Items:
    if (rows := _rows(study, "chip", same="link", hidden=("chip", "source"))).empty:
        yield Omission("By chip", "it needs runs on two chips over one link")
        return
    about = "Mean cost of one handshake on each chip, and the initiator's memory without the OS."
    flash = replace(WITH_CRYPTO, header="Flash with crypto (B)")
    columns = (*WHO, DURATION, CYCLES, ENERGY, flash, RAM)
    yield Table("by-chip", "By chip", f"{about} {INTERVALS}", rows, columns, group_by="chip")
    in_kb = rows.assign(**{key: rows[key] / 1e3 for key in ("flash_with_crypto", "ram")})
    sizes = (Column("flash_with_crypto", "Flash + crypto (kB)"), Column("ram", "RAM (kB)"))
    yield _chart(in_kb, "chip", about, (DURATION, ENERGY, *sizes))


def by_link(study: Study) -> Items:
    if (rows := _rows(study, "link", same="chip", hidden=("link",))).empty:
        yield Omission("By link", "it needs runs over two links on one chip")
        return
    about = "Mean latency and energy of one handshake over each link."
    idle = "Above idle is what the handshake adds to keeping the link up."
    columns = (*WHO, *COUNTS, BYTES, DURATION, ENERGY, ABOVE_IDLE)
    yield Table("by-link", "By link", f"{about} {idle} {INTERVALS}", rows, columns, group_by="link")
    in_s = rows.assign(**{key: rows[key] / 1e3 for key in DURATION.keys})
    yield _chart(in_s, "link", about, (replace(DURATION, header="Time (s)"), ENERGY))
