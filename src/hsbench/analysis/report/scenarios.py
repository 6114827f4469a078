"""Runs of a `[scenario]`: their totals, and what happened when."""

import math
from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hsbench.analysis.lifetime import CELLS, demand, lifetime
from hsbench.analysis.lifetime_range import CORRECTED, life_in_words, years_in_words, years_range
from hsbench.analysis.markup import from_to
from hsbench.analysis.report import style
from hsbench.analysis.report.items import WHO, Chart, Column, Items, Table
from hsbench.analysis.report.names import on, shown_label, unplaced
from hsbench.analysis.report.sequence import file_stem
from hsbench.analysis.report.study import Row, Study, records
from hsbench.analysis.run.doubts import note
from hsbench.analysis.scenario.totals import MONTH_DAYS
from hsbench.errors import InputError

_CELL = CELLS["ls14500"]
_MAX_DRAWN = 8
_TIMELINE = "scenario-timeline"
_EVENTS = {
    "full_handshakes": ("Full handshake", style.VERMILION),
    "resumptions": ("Resumption", style.BLUE),
    "key_updates": ("Key update", style.GREEN),
    "failures": ("Failed request or handshake", style.GREY),
    "reboots": ("Reboot", style.ORANGE),
    "lost": ("Report lost", style.BLACK),
}


def _years(row: Row) -> str | None:
    span = None if math.isnan(row["cell_years_low"]) else [row[k] for k in _YEARS.keys[1:]]
    return years_in_words(row["cell_years"], span)


_YEARS = Column("cell_years", "Years", 2, interval=True, words=_years)
_COLUMNS = (
    *WHO,
    Column("days", "Days", 1, words=lambda row: f"{row['days']:.4g}"),
    Column("reports", "Reports", 0),
    Column("delivered", "Delivered", 0),
    Column("full_handshakes", "Full", 0),
    Column("resumptions", "Resumed", 0, optional=True),
    Column("key_updates", "Key updates", 0, optional=True),
    Column("reboots", "Reboots", 0, optional=True),
    Column("median_s", "Median latency (s)", 2),
    Column("average_ua", "Mean µA", 1),
    _YEARS,
    Column("month_ip_bytes", "Bytes a month", 0),
)


def _rows(study: Study) -> Iterator[Row]:
    for row in records(study.lives):
        run = study.scenarios[row["label"]]
        totals = run.summary["scenario"]
        assert totals
        row |= {key: math.nan if value is None else value for key, value in totals.items()}
        row["median_s"] = totals["latency_ms"]["median"] / 1e3 if totals["latency_ms"] else math.nan
        row |= dict.fromkeys((*_YEARS.keys, "peak_ma"), math.nan)
        try:
            life = lifetime(need := demand(run), _CELL, math.inf)
        except InputError:  # it has no charge
            pass
        else:
            span = years_range(life, _CELL, run.manifest) or ()
            row.update(zip(_YEARS.keys, (life.years, *span), strict=False))
            row["doubts"] += life.warnings
            row["peak_ma"] = need.peak_ma
        yield row | {"note": note(row["doubts"]), "table": run.reports}


def _timed(row: Row) -> pd.DataFrame:
    table: pd.DataFrame = row["table"]
    period_days = row["days"] / row["reports"]
    return table.assign(
        day=(table["report"] - 1) * period_days,
        end_day=table["report"] * period_days,
        failures=table["failed_requests"] + table["failed_handshakes"],
        lost=~table["delivered"],
    )


def _draw_events(axes: Axes, tables: dict[str, pd.DataFrame]) -> None:
    """Each run has a band, with a lane for each kind of event that any run has."""
    kinds = [key for key in _EVENTS if any(table[key].any() for table in tables.values())]
    height = 0.8 / max(len(kinds), 1)
    for band, table in enumerate(tables.values()):
        axes.axhspan(band - 0.45, band + 0.45, color="#F4F4F4", lw=0, zorder=0)
        for lane, key in enumerate(kinds):
            top = band - 0.4 + lane * height
            days = table.loc[table[key] > 0, "day"]
            axes.vlines(days, top, top + height, color=_EVENTS[key][1], lw=1.0)
    axes.set_yticks(range(len(tables)), map(style.short_label, tables))
    axes.set_ylim(len(tables) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    handles = [Line2D([], [], marker="|", ms=7, mew=1.5, ls="", c=_EVENTS[k][1]) for k in kinds]
    names = [_EVENTS[key][0] for key in kinds]
    axes.legend(handles, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=3)


def _figure(rows: pd.DataFrame) -> Figure:
    tables = {row["label"]: _timed(row) for row in records(rows)}
    colours, heights_in = style.colours(tables), (0.15 + 0.3 * len(tables), 1.3, 1.3)
    height_in = sum(heights_in) + 0.8 + style.legend_height_in(list(tables), style.PAGE_IN)
    with style.new_figure(rows, style.PAGE_IN, height_in) as figure:
        events, latency, charge = figure.subplots(3, sharex=True, height_ratios=heights_in)
        _draw_events(events, tables)
        handles = []
        for index, (label, table) in enumerate(tables.items()):
            look = style.line_style(index, colours[label])
            latency.plot(table["day"], table["latency_ms"] / 1e3, **look | {"linestyle": ""}, ms=2)
            spent_c = [0, *table["charge_mc"].cumsum(skipna=False) / 1e3]
            spacing = {"markevery": (index * 0.013, 0.1)}
            handles += charge.plot([0, *table["end_day"]], spent_c, **look | spacing)
        latency.set(ylabel="Latency (s)")
        if any(table["delivered"].any() for table in tables.values()):
            latency.set_yscale("log")
            low, high = latency.get_ylim()
            latency.set_ylim(low / 1.5, high * 1.5)
            style.plain_log_ticks(latency.yaxis)
        days = rows["days"].max()
        charge.set(xlabel="Day", ylabel="Charge so far (C)", ylim=(0, None))
        charge.set_xlim(-0.01 * days, 1.01 * days)
        latency.grid()
        charge.grid()
        style.legend_above(figure, handles, tables)
    return figure


def scenarios(study: Study) -> Items:
    if not study.scenarios:
        return
    rows = pd.DataFrame(_rows(study))
    caption = (
        f"Years are on one {_CELL.name.upper()} cell ({_CELL.capacity_mah:g} mAh), and a month has "
        f"{MONTH_DAYS} days of IP packets in both directions. Both take the run to repeat. "
        f"In brackets are the years {CORRECTED}."
    )
    yield Table("scenarios", "Days in a device's life", caption, rows, _COLUMNS)
    rows = rows[[table is not None and len(table) > 0 for table in rows["table"]]]
    chosen = rows[rows["label"].isin(study.timelines)]
    places = (chosen if len(chosen) else rows).groupby(["chip", "link"], sort=False)
    for index, ((chip, link), here) in enumerate(places):
        caption = (
            "A mark stands at the time when its report was due. Latency runs from then until the "
            "device has the response."
        )
        if len(drawn := here if len(chosen) else here.head(_MAX_DRAWN)) < len(here):
            caption += f" These are {len(drawn)} of {len(here)} scenarios; --detail chooses others."
        name = file_stem(_TIMELINE, f"{chip}-{link}") if index else _TIMELINE
        yield Chart(name, "What happened when", caption, drawn, _figure)


def _would_last(rows: pd.DataFrame) -> str:
    if rows["cell_years"].isna().any():
        return ""
    life = life_in_words(rows[list(_YEARS.keys)], _CELL, rows["peak_ma"])
    return f", and one {_CELL.name.upper()} cell would last {life}"


def _sentence(rows: pd.DataFrame) -> str:
    """What one scenario does, or several together. It continues a sentence."""
    row, counts = records(rows)[0], rows["full_handshakes"] + rows["resumptions"]
    span = from_to(map(str, (counts.min(), counts.max())))
    handshakes = f"{span} handshake{'s' * (span != '1')}"
    if len(rows) == 1:
        days = f"{row['days']:.4g} day{'s' * (row['days'] != 1)}"
        name = shown_label(unplaced(row["label"], (row["chip"], row["link"])))
        who = f"in {days}, {name} delivers"
    else:
        who, handshakes = f"{len(rows)} scenarios deliver", f"{handshakes} each"
    reports = f"{rows['delivered'].sum():,} of {rows['reports'].sum():,} reports"
    return f"{who} {reports} with {handshakes}{_would_last(rows)}"


def findings(study: Study) -> Iterator[str]:
    """A paragraph for each chip and link. If there are many scenarios, it gives their range."""
    if not study.scenarios:
        return
    rows = pd.DataFrame(_rows(study))
    for (chip, link), here in rows.groupby(["chip", "link"], sort=False):
        parts = [here] if len(rows) > _MAX_DRAWN else [own for _, own in here.groupby(level=0)]
        first, *others = map(_sentence, parts)
        later = (text[0].upper() + text[1:] for text in others)
        yield ". ".join([f"{on(str(chip), str(link))}, {first}", *later]) + "."
