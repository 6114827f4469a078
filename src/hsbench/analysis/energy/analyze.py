"""One pass over a recording, from its samples and markers to the figures of each window.

A figure that cannot be known is None.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hsbench.analysis.energy.columns import Hints
from hsbench.analysis.energy.idle import Idle, SparseTotals
from hsbench.analysis.energy.integral import (
    CHARGE_C,
    ENERGY_J,
    INSTANT_S,
    LOST_S,
    Integral,
    TotalsAtTimes,
    between,
)
from hsbench.analysis.energy.intervals import Block
from hsbench.analysis.energy.markers import Channel, Mark, choose
from hsbench.analysis.energy.plausible import VOLTAGE_TOLERANCE, doubt_about_supply
from hsbench.analysis.energy.recording import Recording, open_recording
from hsbench.analysis.energy.samples import LOW, Floats
from hsbench.errors import InputError

_IDLE_TOLERANCE = 1.05
_EDGE_RESOLUTION_S = 0.002
_MAX_NAMED_WINDOWS = 20
_MAX_PLAUSIBLE_A = 2.0


@dataclass(frozen=True)
class Window:
    """One stretch in which the marker was high. With a `problem` it has no figures."""

    start_s: float
    duration_ms: float | None = None
    energy_mj: float | None = None
    charge_mc: float | None = None
    above_idle_mj: float | None = None
    problem: str | None = None


@dataclass(frozen=True)
class TraceResult:
    windows: tuple[Window, ...]
    idle_ma: float | None
    idle_mw: float | None
    voltage_v: float | None
    """The supply voltage: as given, or else the mean of the recorded voltage."""
    marker: str | None
    """The channel that the windows come from."""
    columns: dict[str, str]
    """For time, current, power and voltage, the column that each was read from, if any."""
    samples: int
    recorded_s: float
    lost_s: float
    warnings: tuple[str, ...]

    @property
    def complete(self) -> bool:
        """There are windows, and each has its energy."""
        return bool(self.windows) and all(w.energy_mj is not None for w in self.windows)

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "windows": [dict(vars(window)) for window in self.windows],
            "warnings": list(self.warnings),
            "complete": self.complete,
        }


def analyze_trace(
    path: Path,
    *,
    voltage_v: float | None = None,
    marker_path: Path | None = None,
    marker: str | None = None,
    column: str | None = None,
    unit: str | None = None,
    time_unit: str | None = None,
    max_gap_ms: float | None = None,
    shunt_ohms: float | None = None,
    decimal: str | None = None,
    debounce_ms: float | None = None,
    idle: Idle | None = None,
) -> TraceResult:
    """The windows of a trace file, an Otii export folder or a run folder.

    `voltage_v` is the supply. `marker_path` is a file of marker edges or samples; `marker` and
    `column` choose among channels; `unit`, `time_unit` and `decimal` ("." or ",") fill what a file
    leaves open. With `shunt_ohms` the reading is the voltage across that resistor. Rows further
    apart than `max_gap_ms` have lost samples between them, and marker pulses shorter than
    `debounce_ms` are ignored; by default both follow from the recording, as does `idle`.
    """
    for name, value in (("longest gap", max_gap_ms), ("shunt's resistance", shunt_ohms)):
        if value is not None and not value > 0:
            raise InputError(f"the {name} is {value:g}; it must be above 0")
    if debounce_ms is not None and not debounce_ms >= 0:
        raise InputError(f"the debounce time is {debounce_ms:g} ms; it must be 0 or more")
    if decimal not in (None, ".", ","):
        raise InputError(f'the decimal mark is "." or ",", not "{decimal}"')
    hints = Hints(time_unit, unit, column, marker, shunt_ohms=shunt_ohms, decimal=decimal)
    scan = _Scan(open_recording(path, hints, voltage_v, marker_path))
    scan.run(None if max_gap_ms is None else max_gap_ms / 1e3)
    integral, channel = scan.integral, choose(scan.channels)
    warnings = scan.recording.warnings + _debounce(scan, channel, debounce_ms)
    marks = channel.marks(integral.start_s) if channel else []
    idle = idle or (
        scan.sparse_totals.idle([(mark.start_s, mark.end_s) for mark in marks]) if marks else Idle()
    )
    windows = tuple(_window(mark, scan.totals, idle.power_w) for mark in marks)
    warnings += _marker_warnings(scan, channel, marks)
    warnings += _window_warnings(windows, float(integral.total[LOST_S]))
    warnings += _idle_warnings(idle, windows)
    mean_v, voltage_warnings = _voltage(scan)
    columns = scan.recording.columns
    doubt = doubt_about_supply(columns, mean_v, idle.current_a, idle.power_w)
    if doubt and scan.recording.beside is None:  # an instrument's own channel is its supply
        mean_v, voltage_warnings = None, [f"{doubt}; pass --voltage"]
        if "current" in columns:
            windows = tuple(replace(w, energy_mj=None, above_idle_mj=None) for w in windows)
            idle = Idle(current_a=idle.current_a)
        else:
            windows = tuple(replace(window, charge_mc=None) for window in windows)
            idle = Idle(power_w=idle.power_w)
    return TraceResult(
        windows=windows,
        idle_ma=_milli(idle.current_a),
        idle_mw=_milli(idle.power_w),
        voltage_v=mean_v,
        columns=columns,
        marker=channel.name if channel else None,
        samples=scan.samples,
        recorded_s=_rounded(integral.bounds_s[-1] - integral.start_s),
        lost_s=_rounded(integral.total[LOST_S]),
        warnings=tuple(warnings + voltage_warnings),
    )


class _Scan:
    """Reads the recording once, and keeps the running totals at each change of a marker."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.integral = Integral(recording.voltage_v)
        self.sparse_totals = SparseTotals(held=recording.main.timing == "held")
        self.totals: dict[float, Floats] = {}
        self.samples = 0
        main = recording.main
        self._markers_inline = not (recording.marker_files or recording.marker_signals)
        self.channels = recording.read_marker_files()
        if self._markers_inline:
            self.channels = [Channel(name, main.path) for name in main.channels]

    def run(self, max_gap_s: float | None) -> None:
        known_s = [time_s for channel in self.channels for time_s in channel.time_s]
        at_times = TotalsAtTimes(np.array(known_s, np.float64))
        for block in self.recording.blocks(max_gap_s):
            choose(self.channels)  # raises as soon as several channels change
            self.samples += block.samples
            self.integral.add(block)
            self.sparse_totals.read(self.integral)
            at_times.read(self.integral)
            if self._markers_inline and block.channels:
                self._follow_markers(block)
        self.totals.update(zip(known_s, at_times.totals, strict=True))
        for channel in self.channels if self._markers_inline else ():
            channel.period_s = (self.integral.bounds_s[-1] - self.integral.start_s) / self.samples

    def _follow_markers(self, block: Block) -> None:
        for channel in self.channels:
            time_s = channel.extend(block.channels[channel.name])
            if len(time_s):
                self.totals.update(zip(time_s.tolist(), self.integral.at(time_s), strict=True))
                # The edge may have come at any time in a gap that ends on it.
                channel.gaps_s.append(block.gaps_s[np.isin(block.gaps_s[:, 1], time_s)])


def _rounded(value: float | np.floating) -> float:
    """Drop the last digits, which hold only the rounding error of the running totals."""
    return float(f"{value:.11g}")


def _milli(value: float) -> float | None:
    return _rounded(value * 1e3) if math.isfinite(value) else None


def _window(mark: Mark, totals: dict[float, Floats], idle_w: float) -> Window:
    start_s = round(mark.start_s, 9)
    if mark.problem:
        return Window(start_s, problem=mark.problem)
    charge_c, energy_j, lost_s = between(totals[mark.start_s], totals[mark.end_s]).tolist()
    if math.isnan(lost_s):
        return Window(start_s, problem="the samples do not cover the whole window")
    if lost_s > INSTANT_S:
        return Window(start_s, problem=f"lost samples: {lost_s * 1e3:.6g} ms are not known")
    duration_s = mark.end_s - mark.start_s
    above_idle_j = round(energy_j - idle_w * duration_s, 15) + 0.0
    return Window(
        start_s, _milli(duration_s), _milli(energy_j), _milli(charge_c), _milli(above_idle_j)
    )


def _debounce(scan: _Scan, channel: Channel | None, limit_ms: float | None) -> list[str]:
    """Remove glitches and return a warning. A run keeps them: its timer checks each window."""
    if channel is None or (limit_ms is None and scan.recording.from_run):
        return []
    glitches_s = channel.debounce(None if limit_ms is None else limit_ms / 1e3)
    if not glitches_s:
        return []
    pulses = "a short pulse" if len(glitches_s) == 1 else f"{len(glitches_s)} short pulses"
    return [
        f"ignored {pulses} on the marker, from {glitches_s[0]:.6f} s; "
        "--debounce-ms 0 keeps every pulse"
    ]


def _idle_warnings(idle: Idle, windows: tuple[Window, ...]) -> list[str]:
    if idle.doubt:
        return [idle.doubt]
    amounts = ((w.charge_mc or w.energy_mj, w.duration_ms) for w in windows)
    busiest = max((amount / ms for amount, ms in amounts if amount and ms), default=math.nan)
    if idle.level < 0 < busiest:
        return ["the idle level is negative; check the meter's zero"]
    if idle.level > _IDLE_TOLERANCE * busiest > 0:
        return ["the board draws more at idle than in any window; the marker may be inverted"]
    return []


def _marker_warnings(scan: _Scan, channel: Channel | None, marks: list[Mark]) -> list[str]:
    if not scan.channels:
        return ["no marker: the trace has no digital channel; give a column or file with --marker"]
    if channel is None or not marks:
        names = ", ".join(candidate.name for candidate in scan.channels)
        return [f"no marker: no window is marked on {names}; check the marker's wire"]
    first_s = channel.time_s[0]
    late = first_s > scan.integral.start_s + _EDGE_RESOLUTION_S
    if late and not channel.sampled and channel.levels[0] == LOW:
        return [
            f"the marker's first edge, at {first_s:.6f} s, is a falling one; "
            "a window that was open when the recording started is not listed"
        ]
    return []


def _window_warnings(windows: tuple[Window, ...], lost_s: float) -> list[str]:
    warnings = [
        f"window {number} at {window.start_s:.6f} s: {window.problem}"
        for number, window in enumerate(windows, 1)
        if window.problem
    ]
    if (more := len(warnings) - _MAX_NAMED_WINDOWS) > 0:
        warnings[_MAX_NAMED_WINDOWS:] = [f"{more} more windows have a problem"]
    if lost_s > INSTANT_S:
        warnings.append(f"lost samples leave {lost_s * 1e3:.6g} ms of the whole trace unknown")
    if any((window.charge_mc or window.energy_mj or 0.0) < 0 for window in windows):
        warnings.append("the current is negative; the meter's leads may be swapped")
    rates_a = (abs(w.charge_mc) / w.duration_ms for w in windows if w.charge_mc and w.duration_ms)
    if (highest_a := max(rates_a, default=0.0)) > _MAX_PLAUSIBLE_A:
        warnings.append(f"a window's mean current is {highest_a:.4g} A; check the column's unit")
    return warnings


def _voltage(scan: _Scan) -> tuple[float | None, list[str]]:
    """The voltage that the figures were computed with, and any warnings about it."""
    charge_c, energy_j = (float(scan.integral.total[column]) for column in (CHARGE_C, ENERGY_J))
    given_v = scan.recording.voltage_v
    if math.isnan(energy_j) or math.isnan(charge_c):
        unknown = "energy" if math.isnan(energy_j) else "charge"
        return None, [f"the trace has no voltage, so {unknown} is not known; pass --voltage"]
    if not charge_c or not math.isfinite(energy_j / charge_c):
        return given_v, []
    mean_v = round(energy_j / charge_c, 6)
    if given_v is not None and abs(mean_v - given_v) > VOLTAGE_TOLERANCE * given_v:
        return mean_v, [f"used the recorded {mean_v:.3f} V, not the {given_v:g} V that was given"]
    return mean_v, []


def integrate_spans(path: Path, spans_s: ArrayLike, *, voltage_v: float | None) -> Floats:
    """The energy in mJ of each (start, end), in one pass. Spans may overlap, in any order.

    A sample that a span cuts counts in part. A span with lost samples, or one that reaches outside
    the recording, gives NaN.
    """
    edges_s = np.asarray(spans_s, np.float64).reshape(-1, 2)
    if (edges_s[:, 1] < edges_s[:, 0]).any():
        raise ValueError("a span ends before it starts")
    recording = open_recording(path, Hints(), voltage_v)
    integral, at_times = Integral(recording.voltage_v), TotalsAtTimes(edges_s.ravel())
    for block in recording.blocks():
        integral.add(block)
        at_times.read(integral)
    if np.isnan(integral.total[ENERGY_J]):
        raise InputError(f"{path}: has no voltage, so energy is not known")
    shares = between(at_times.totals[::2], at_times.totals[1::2])
    return np.where(shares[:, LOST_S] <= INSTANT_S, shares[:, ENERGY_J] * 1e3, np.nan)


def read_samples(path: Path, start_s: float, end_s: float) -> tuple[Floats, Floats]:
    """The time in seconds and current in mA of each sample that overlaps the span.

    The current is NaN where samples are lost, which breaks a plotted line there.
    """
    recording = open_recording(path, Hints(), None)
    if "current" not in recording.main.quantities:
        raise InputError(f"{path}: has no column of current")
    times_s, currents_ma = [], []
    for block in recording.blocks():
        inside = (block.bounds_s[1:] > start_s) & (block.bounds_s[:-1] < end_s)
        times_s.append(block.bounds_s[:-1][inside])
        currents_ma.append(block.values["current"][inside] * 1e3)
        if block.bounds_s[-1] >= end_s:
            break
    return np.concatenate(times_s), np.concatenate(currents_ma)
