"""Years on a coin cell, against how often the device makes a handshake."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hsbench.analysis.lifetime import CELLS, demand, lifetime
from hsbench.analysis.lifetime_range import CORRECTED, years_in_words, years_range
from hsbench.analysis.report import style
from hsbench.analysis.report.items import NOTE, WHO, Chart, Column, Items, Omission, Table
from hsbench.analysis.report.study import Row, Study, records
from hsbench.analysis.run.doubts import doubts, note
from hsbench.errors import InputError
from hsbench.runs.labels import labels
from hsbench.runs.places import place_name

CELL = CELLS["cr2032"]
DAY_S = 86_400
_INTERVALS_S = {"minute": 60, "hour": 3600, "day": DAY_S, "week": 7 * DAY_S}
_TICKS_S = {"10 s": 10, "10 min": 600, "1 h": 3600, "1 day": DAY_S, "30 days": 30 * DAY_S}
_MAX_LINES, _PANELS_PER_ROW = 10, 3
_TITLE = "Battery life against the re-keying interval"


def _years_column(every: str) -> Column:
    def words(row: Row) -> str | None:
        years, low, high = (row[key] for key in column.keys)
        return years_in_words(years, None if math.isnan(low) else [low, high])

    column = Column(f"{every}_years", f"Every {every}", 2, interval=True, words=words)
    return column


_YEARS = tuple(map(_years_column, _INTERVALS_S))


def life_rows(study: Study, rows: pd.DataFrame) -> Iterator[Row]:
    """The years of each run that has energy. An image that does not fit its chip keeps its row,
    with a note and no years."""
    for row in records(rows) if study.runs else ():
        run = study.runs[row["label"]]
        need, texts = None, doubts(run)
        years = {key: np.nan for column in _YEARS for key in column.keys}
        if not run.summary["does_not_fit"]:
            try:
                need = demand(run)
            except InputError:  # it has no energy
                continue
            for column, every_s in zip(_YEARS, _INTERVALS_S.values(), strict=True):
                life = lifetime(need, CELL, every_s)
                span = years_range(life, CELL, run.manifest) or ()
                years.update(zip(column.keys, (life.years, *span), strict=False))
            texts += lifetime(need, CELL, math.inf).warnings  # warnings for every schedule
        yield row | years | {"demand": need, "doubts": texts, "note": note(texts)}


def _figure(rows: pd.DataFrame) -> Figure:
    varied = [key for key in ("chip", "link") if rows[key].nunique() > 1]
    rows = rows.assign(place=[", ".join(place_name(r[k]) for k in varied) for r in records(rows)])
    names, places = list(rows["line"].unique()), list(rows["place"].unique())
    shape = -(-len(places) // _PANELS_PER_ROW), min(len(places), _PANELS_PER_ROW)
    width_in = style.PAGE_IN if len(places) > 1 else style.COLUMN_IN
    height_in = 0.3 + 1.9 * shape[0] + style.legend_height_in(names, width_in)
    every_s = np.geomspace(min(_TICKS_S.values()), max(_TICKS_S.values()), 61)
    with style.new_figure(rows, width_in, height_in) as figure:
        panels, handles = figure.subplots(*shape, sharey=True, squeeze=False), {}
        for axes, place in zip(panels.flat, places, strict=False):
            for row in records(rows[rows["place"] == place]):
                index = names.index(row["line"])
                look = style.line_style(index, row["colour"]) | {"markevery": (index * 2 % 15, 15)}
                curve = [lifetime(row["demand"], CELL, each_s).years for each_s in every_s]
                (handles[row["line"]],) = axes.plot(every_s, curve, **look)
            axes.set(xscale="log", title=style.short_label(place))
            axes.set_xlabel("Time between handshakes (log scale)")
            axes.set_xticks(list(_TICKS_S.values()), list(_TICKS_S), size=6)
            axes.set_xlim(every_s[0], every_s[-1])
            axes.minorticks_off()
            axes.grid()
        for axes in panels[:, 0]:
            axes.set(ylabel="Years", ylim=(0, None))
        for axes in panels.flat[len(places) :]:
            axes.remove()
        style.legend_above(figure, [handles[name] for name in names], names)
    return figure


def battery_life(study: Study) -> Items:
    rows = pd.DataFrame(life_rows(study, study.secured))
    if rows.empty:
        yield Omission(_TITLE, "it needs runs with energy")
        return
    caption = (
        f"Calculated years on a {CELL.name.upper()} cell ({CELL.capacity_mah:g} mAh, losing "
        f"{CELL.self_discharge_pct:g} % a year), for a device that sleeps, keeps its link up and "
        "sends nothing but handshakes. There is no figure for a schedule that the link cannot keep."
    )
    lines = rows[rows["demand"].notna()]
    if any(need.listening_ua is not None for need in lines["demand"]):
        caption += " On IEEE 802.15.4, an initiator is taken to switch its receiver off in between."
    manifests = [study.runs[label].manifest for label in lines["label"]]
    lines = lines.assign(line=labels(manifests, without=("chip", "link")))
    if lines["line"].nunique() > _MAX_LINES:
        in_focus = lines["label"].isin(study.focus["label"])
        lines = lines[lines["line"].isin(lines.loc[in_focus, "line"])]
    if len(lines):
        yield Chart("lifetime", _TITLE, caption, lines, _figure)
    caption += f" In brackets are the years {CORRECTED}."
    yield Table("lifetime", _TITLE, caption, rows, (*WHO, *_YEARS, NOTE))
