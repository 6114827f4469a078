"""The cost of the transactions after a handshake, and of a whole session."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from hsbench.analysis.report import style
from hsbench.analysis.report.items import INTERVALS, WHO, Chart, Column, Items, Omission, Table
from hsbench.analysis.report.study import Row, Study, records

# For each column of a handshake's cost: the column for one transaction, and the title.
_COSTS = {
    "bytes": ("transaction_bytes", "Bytes"),
    "duration_ms": ("transaction_ms", "Time (ms)"),
    "energy_mj": ("transaction_mj", "Energy (mJ)"),
}
_MAX_TRANSACTIONS = 10_000
_MODEL = "A session's cost is calculated as one handshake and its transactions, back to back."


def session_cost(row: Row, key: str, transactions: ArrayLike) -> NDArray[np.float64]:
    """A transaction sent within the handshake (0-RTT, combined request) is not counted twice."""
    later = np.asarray(transactions, dtype=float) - np.nan_to_num(row["early_transactions"])
    return np.asarray(row[key] + later * row[_COSTS[key][0]])


def _crossovers(rows: pd.DataFrame) -> Iterator[Row]:
    secured = records(rows[rows["secured"]])
    for key, (each, name) in _COSTS.items():
        for early, late in itertools.permutations(secured, 2):
            head_start = float(session_cost(late, key, 1) - session_cost(early, key, 1))
            gain = early[each] - late[each]
            # If the intervals overlap, the gain is noise, and so is the crossing point.
            distinct = late[f"{each}_high"] < early[f"{each}_low"]
            if distinct and head_start > 0:
                at = 1 + head_start / gain
                doubts = style.doubts_of(pd.DataFrame([early, late]))
                yield early | {
                    "config": f"{early['config']}, {late['config']}",
                    "note": " ".join(doubts),
                    "cost": name,
                    "key": key,
                    "transactions": at,
                    "total": float(session_cost(early, key, at)),
                    "cheaper_before": f"{early['label']} ({early['implementation']})",
                    "cheaper_after": f"{late['label']} ({late['implementation']})",
                }


def _cheapest(rows: list[Row], key: str, transactions: ArrayLike) -> NDArray[np.float64]:
    """The least that a secured session of each length costs; NaN if that is not known."""
    costs = [session_cost(row, key, transactions) for row in rows if row["secured"]]
    return np.asarray(np.fmin.reduce([np.full(np.shape(transactions), np.nan), *costs]))


def _curves(panels: Sequence[Axes], rows: list[Row], key: str, crossings: list[Row]) -> None:
    """Draw the totals, and below them the ratios to the cheapest, which separate close curves."""
    totals, ratios = panels
    counts = np.geomspace(1, _MAX_TRANSACTIONS, 81)
    for index, row in enumerate(rows):
        look = style.line_style(index, row["colour"])
        look.update(markevery=(index * 3 % 20, 20), lw=0.9, ms=3)
        cost = session_cost(row, key, counts)
        totals.plot(counts, cost, **look)
        if row["secured"]:
            ratios.plot(counts, cost / _cheapest(rows, key, counts), **look)
    points = [(c["transactions"], c["total"]) for c in crossings if c["key"] == key]
    at, total = np.array(points, dtype=float).reshape(-1, 2).T
    for axes, heights in ((totals, total), (ratios, total / _cheapest(rows, key, at))):
        axes.plot(at, heights, "o", ms=5.5, mfc="none", mec=style.BLACK, mew=0.6)
        if not any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
            axes.text(0.5, 0.5, "not recorded", transform=axes.transAxes, ha="center")
            axes.set_ylim(1, 10)
        axes.set(xscale="log", yscale="log", xlim=(1, _MAX_TRANSACTIONS))
        axes.grid()
    ratios.set(ylim=(0.93, max(2, ratios.get_ylim()[1])), xlabel="Transactions")
    totals.set_title(_COSTS[key][1])
    for axis in (totals.yaxis, ratios.yaxis, ratios.xaxis):
        style.plain_log_ticks(axis)


def _figure(rows: pd.DataFrame, crossings: list[Row]) -> Figure:
    height_in = 4.0 + style.legend_height_in([*rows["label"], "Crossover"], style.PAGE_IN)
    with style.new_figure(rows, style.PAGE_IN, height_in) as figure:
        panels = figure.subplots(2, len(_COSTS), sharex=True)
        for column, key in zip(panels.T, _COSTS, strict=True):
            _curves(column, records(rows), key, crossings)
        axes = panels[0, 0]
        axes.set_ylabel("Total (log scale)")
        panels[1, 0].set_ylabel("× the cheapest secured\n(log scale)")
        labels = [*rows["label"], *["Crossover"] * bool(crossings)]
        style.legend_above(figure, axes.lines[: len(labels)], labels)
    return figure


def _transactions_table(rows: pd.DataFrame) -> Table:
    columns = (
        *WHO,
        Column("request_overhead_bytes", "Request overhead", 1),
        Column("response_overhead_bytes", "Response overhead", 1),
        Column("transaction_bytes", "Bytes", 0),
        Column("transaction_ms", "Time (ms)", 2, interval=True),
        Column("throughput_kbit_s", "Throughput (kbit/s)", 1, interval=True),
        Column("transaction_mj", "Energy (mJ)", 3, interval=True),
    )
    caption = (
        "One request and its response. Overhead is the bytes of UDP payload beyond the "
        f"unprotected message, and throughput counts the unprotected bits. {INTERVALS}"
    )
    return Table("transactions", "One transaction", caption, rows, columns, group_by="response")


def sessions(study: Study) -> Items:
    rows = study.results[study.results["response_bytes"].notna()]
    if rows.empty:
        yield Omission("Transactions after the handshake", "they need runs with [traffic]")
        return
    rows = rows.sort_values(["request_bytes", "response_bytes"], kind="stable")
    sizes = "{0.request_bytes:.0f}-byte requests and {0.response_bytes:.0f}-byte responses"
    rows = rows.assign(response=[sizes.format(row) for row in rows.itertuples()])
    yield _transactions_table(rows)
    found: list[Row] = []
    begun = rows[(rows["ok"] > 0) & ~rows["key_update"]]  # by a handshake
    for (response, setup), alike in begun.groupby(["response", "setup"]):
        crossings = sorted(_crossovers(alike), key=lambda c: (c["cost"], c["transactions"]))
        found += crossings
        request_bytes, response_bytes = alike.iloc[0][["request_bytes", "response_bytes"]]
        name, title = f"session-cost-{response_bytes:.0f}", f"A session with {response}"
        if request_bytes != rows["request_bytes"].min():
            name += f"-request-{request_bytes:.0f}"
        name += f"-setup-{setup}" if setup != rows["setup"].min() else ""
        caption = f"{_MODEL} A crossing without a ring is within the noise."
        yield Chart(name, title, caption, alike, partial(_figure, crossings=crossings))
    title = "Where one choice overtakes another"
    if not found:
        yield Omission(title, "no two of these runs clearly cross")
        return
    columns = (
        Column("cost", "Cost"),
        Column("cheaper_before", "Cheaper in short sessions"),
        Column("cheaper_after", "Cheaper in long ones"),
        Column("transactions", "Equal at (transactions)", 1),
    )
    caption = (
        f"{_MODEL} A pair is listed if the 95 % intervals of its transactions lie apart, "
        "which for time and energy takes many handshakes or transactions."
    )
    yield Table("crossovers", title, caption, pd.DataFrame(found), columns, group_by="response")
