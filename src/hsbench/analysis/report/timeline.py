"""One handshake against time: the measured board's current, and both boards with the air."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hsbench.analysis.energy import read_samples
from hsbench.analysis.energy.samples import Floats
from hsbench.analysis.report import bars, style
from hsbench.analysis.report.items import Chart, Items, Omission
from hsbench.analysis.report.names import shown_label
from hsbench.analysis.report.phases import NO_MARKS, PHASES
from hsbench.analysis.report.sequence import detail_name
from hsbench.analysis.report.study import Row, Study, records
from hsbench.analysis.run.folder import Run
from hsbench.analysis.run.phases import UNMARKED
from hsbench.errors import InputError
from hsbench.roles import ROLES
from hsbench.runs import evidence

Trace = tuple[Floats, Floats]
"""Time in ms from the marker's rise, and current in mA."""

_SHOWN = np.array([-0.06, 1.06])
"""The start and end of the drawn trace, as multiples of the marker window's length."""
_MAX_POINTS = 4000
_LABEL_SHARE = 0.035
_MESSAGE = "Message"
_NUMBERS = "Messages are numbered in the order in which they were sent."
_SENDS = "The sniffer does not share the boards' clock, so the air is shown by their own sends."


def _air(messages: pd.DataFrame, phases: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """When each side was sending (direction, start_ms, end_ms, message), and a caption for it."""
    if (timed := messages.dropna(subset=["start_ms", "end_ms"])).size:
        return timed, _NUMBERS
    sends = phases[phases["phase"] == "send"]
    ends_ms = sends["start_ms"] + sends["duration_ms"]
    air = sends.assign(direction=sends["role"], end_ms=ends_ms, message="")
    return air, _SENDS if len(air) else "The run has no times of its messages."


def _numbers(sent: list[Row], span_ms: float) -> Iterator[tuple[float, str]]:
    """Where each message's number goes. Messages that lie too close share a label."""
    bursts: list[list[tuple[float, int]]] = []
    for message in (message for message in sent if message["message"]):
        middle_ms = (message["start_ms"] + message["end_ms"]) / 2
        if not bursts or middle_ms - bursts[-1][-1][0] > span_ms * _LABEL_SHARE:
            bursts.append([])
        bursts[-1].append((middle_ms, message["message"]))
    for (first_ms, first), (last_ms, last) in ((burst[0], burst[-1]) for burst in bursts):
        yield (first_ms + last_ms) / 2, str(first) if first == last else f"{first}–{last}"


def _draw_air(axes: Axes, air: pd.DataFrame, bottom: float, height: float, span_ms: float) -> None:
    """The initiator's messages in the upper half of a lane, and the responder's in the lower."""
    for floor, role in zip((bottom + height / 2, bottom), ROLES, strict=True):
        sent = records(air[air["direction"] == role])
        spans = [(m["start_ms"], m["end_ms"] - m["start_ms"]) for m in sent]
        axes.broken_barh(spans, (floor, height * 0.2), color=style.GREY, lw=0.2)
        for middle_ms, text in _numbers(sent, span_ms):
            axes.text(middle_ms, floor + height * 0.22, text, ha="center", va="bottom", size=6)


def _samples(run: Run, handshake: Row) -> Trace:
    """The current in the marker window and just around it. If there are more samples than a page
    can show, neighbours are averaged. Raises InputError if the run has none."""
    if pd.isna(handshake["start_s"]):
        raise InputError("no meter")
    if not (path := evidence.current_path(run.folder, run.manifest.bench.measured)).is_file():
        raise InputError(f"the run folder has no {path.name}")
    start_s, span_s = handshake["start_s"], handshake["duration_ms"] / 1000
    time_s, current_ma = read_samples(path, *(start_s + _SHOWN * span_s))
    if not np.isfinite(current_ma).any():
        raise InputError(f"{path}: has no samples of handshake {handshake['handshake']}")
    width = -(-time_s.size // _MAX_POINTS)
    # A row may last for any time, and the last one holds to the edge of the figure.
    bounds_s = np.append(time_s, max(start_s + _SHOWN[1] * span_s, time_s[-1] + 1e-9))
    firsts, lengths_s = np.arange(0, time_s.size, width), np.diff(bounds_s)
    means_ma = np.add.reduceat(current_ma * lengths_s, firsts) / np.add.reduceat(lengths_s, firsts)
    steps_s = np.append(time_s[firsts], bounds_s[-1])
    return (steps_s - start_s) * 1000, np.append(means_ma, means_ma[-1])


def _trace_figure(rows: pd.DataFrame, handshake: Row, trace: Trace, air: pd.DataFrame) -> Figure:
    (row,), span_ms = records(rows), handshake["duration_ms"]
    with style.new_figure(rows, style.PAGE_IN, 2.45, row["doubts"]) as figure:
        lane, axes = figure.subplots(2, sharex=True, height_ratios=(1, 2.7))
        _draw_air(lane, air.dropna(subset="start_ms"), 0, 1, span_ms)
        lane.set(ylim=(0, 1), title=style.short_label(row["label"]))
        lane.set_yticks([0.1, 0.6], ["Responder sends", "Initiator sends"], size=6.5)
        lane.tick_params(length=0)
        lane.spines[:].set_visible(False)
        axes.axvspan(0, span_ms, color=style.YELLOW, alpha=0.25, lw=0)
        line = axes.plot(*trace, drawstyle="steps-post", c=style.BLACK, lw=0.6, label="Current")
        axes.set(xlim=_SHOWN * span_ms, ylim=(0, 1.15 * np.nanmax(trace[1]) or 1))
        axes.set_xlabel("Time from the marker's rise (ms)")
        axes.set_ylabel(f"{row['measured'].capitalize()}'s\ncurrent (mA)")
        window = f"Marker window: {span_ms:,.1f} ms, {handshake['energy_mj']:,.2f} mJ"
        handles = [Patch(color=style.YELLOW, alpha=0.4, lw=0, label=window)]
        handles += [Patch(color=style.GREY, lw=0, label=_MESSAGE)] * bool(len(air))
        figure.legend(handles=[*line, *handles], loc="outside upper right", ncols=3)
    return figure


def _timeline_figure(rows: pd.DataFrame, phases: pd.DataFrame, air: pd.DataFrame) -> Figure:
    (row,), end_ms = records(rows), (phases["start_ms"] + phases["duration_ms"]).max()
    with style.new_figure(rows, style.PAGE_IN, 1.95, row["doubts"]) as figure:
        axes = figure.subplots()
        for role, bottom in (("initiator", 2.2), ("responder", 0.1)):
            for phase, (_, colour) in PHASES.items():
                own = phases[(phases["role"] == role) & (phases["phase"] == phase)]
                spans = list(zip(own["start_ms"], own["duration_ms"], strict=True))
                axes.broken_barh(spans, (bottom, 0.6), fc=colour, lw=0)
        _draw_air(axes, air, 0.85, 1.3, end_ms)
        axes.set_yticks([0.4, 1.4, 2.5], ["Responder", "Air", "Initiator"])
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)  # it would strike the first message's number
        axes.set(xlim=(0, end_ms * 1.01), ylim=(0, 2.85), title=style.short_label(row["label"]))
        axes.set_xlabel("Time from the start of the initiator's window (ms)")
        parts = {k: v for k, v in PHASES.items() if k in set(phases["phase"])}
        bars.parts_legend(figure, parts | ({"air": (_MESSAGE, style.GREY)} if len(air) else {}))
    return figure


def _charts(study: Study, label: str, handshake: Row) -> Items:
    run, rows = study.runs[label], study.results[study.results["label"] == label]
    phases = run.phases[run.phases["handshake"] == handshake["handshake"]]
    air, how = _air(study.messages(label), phases)

    title, role = f"Current of {shown_label(label)}", run.manifest.bench.measured
    try:
        trace = _samples(run, handshake)
    except InputError as error:
        yield Omission(title, str(error))
    else:
        # The messages' times count from the initiator's window.
        shift = phases.loc[phases["role"] == role, "start_ms"].min() if role == "responder" else 0
        own = air.assign(start_ms=air["start_ms"] - shift, end_ms=air["end_ms"] - shift)
        caption = f"The {role}'s current in the handshake of median duration. {how}"
        plot = partial(_trace_figure, handshake=handshake, trace=trace, air=own)
        yield Chart(detail_name(study, "trace", label), title, caption, rows, plot)

    title = f"Timeline of {shown_label(label)}"
    if phases.empty:
        yield Omission(title, "the run folder has no phases")
        return
    how += f" {NO_MARKS}" if UNMARKED in set(phases["phase"]) else ""
    caption = f"Both boards and the air in the handshake of median duration. {how}"
    plot = partial(_timeline_figure, phases=phases, air=air)
    yield Chart(detail_name(study, "timeline", label), title, caption, rows, plot)


def against_time(study: Study) -> Items:
    if not study.runs:
        yield Omission("Current traces and timelines", "the published tables have none")
        return
    for label in study.detailed:
        run, handshake = study.runs[label], study.typical_handshake(label)
        if handshake is None or run.summary["does_not_fit"]:
            reason = "no good handshake" if handshake is None else "it does not fit its chip"
            yield Omission(f"Current and timeline of {shown_label(label)}", reason)
        else:
            yield from _charts(study, label, handshake)
