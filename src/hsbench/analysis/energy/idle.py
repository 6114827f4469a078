"""The idle level: the median of 5 ms means outside the windows.

The means keep a regulator's pulses in the level. The median keeps out bursts of work, such as
printing, as long as they fill less than half of the time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hsbench.analysis.energy.integral import INSTANT_S, LOST_S, Integral
from hsbench.analysis.energy.samples import Floats

_MEAN_OVER_S = 0.005
_BEFORE_AND_AFTER_S = 1.0
_MAX_POINTS = 1 << 19
_FEW_PIECES = 3
_MAX_LEVEL_RATIO = 2.0


@dataclass(frozen=True)
class Idle:
    current_a: float = np.nan
    power_w: float = np.nan
    doubt: str | None = None

    @property
    def level(self) -> float:
        """Current, or power if that is all there is."""
        return self.power_w if np.isnan(self.current_a) else self.current_a


class SparseTotals:
    """The running totals at every n-th sample, with n doubled whenever they grow too many."""

    def __init__(self, *, held: bool) -> None:
        self._held = held
        self._parts: list[Floats] = []
        self._stride = 1
        self._seen = 0

    def read(self, integral: Integral) -> None:
        first = 1 if self._parts else 0
        new = len(integral.bounds_s) - first
        while (self._seen + new) // self._stride > _MAX_POINTS:
            self._parts = [np.concatenate(self._parts)[::2].copy()] if self._parts else []
            self._stride *= 2
        chosen = np.arange(first + -self._seen % self._stride, first + new, self._stride)
        self._parts.append(np.column_stack((integral.at_bounds(chosen), integral.bounds_s[chosen])))
        self._seen += new

    def idle(self, windows_s: list[tuple[float, float]]) -> Idle:
        """The level between the windows, or else in the second before and after them."""
        points = np.concatenate(self._parts)
        between = [(before[1], after[0]) for before, after in pairwise(windows_s)]
        first_s, last_s = windows_s[0][0], windows_s[-1][1]
        around = [(first_s - _BEFORE_AND_AFTER_S, first_s), (last_s, last_s + _BEFORE_AND_AFTER_S)]
        cut = _held_pieces if self._held else _pieces
        inner, outer = cut(points, between), cut(points, around)
        # A model's held trace never drifts, but its radio may stay awake between two windows.
        pieces = np.concatenate([inner, outer]) if self._held else inner if len(inner) else outer
        if not len(pieces):
            return Idle(doubt="no samples lie outside the windows, so the idle level is not known")
        idle, length_s, doubt = _level(pieces), pieces[:, -1].sum(), None
        rests = "the idle level, and so the energy above it, rests on"
        if len(pieces) < _FEW_PIECES and not self._held:
            doubt = f"{rests} very few samples; record for longer outside the windows"
        elif (
            outer[:, -1].sum() > length_s
            and idle.level > _MAX_LEVEL_RATIO * _level(outer).level > 0
        ):
            doubt = f"{rests} {length_s * 1e3:.3g} ms between the windows, and is far above the "
            doubt += "level before and after them"
        return Idle(idle.current_a, idle.power_w, doubt)


def _level(pieces: Floats) -> Idle:
    widths_s = pieces[:, -1]
    current_a, power_w = (pieces[:, :LOST_S] / widths_s[:, None]).T
    return Idle(_median(current_a, widths_s), _median(power_w, widths_s))


def _held_pieces(points: Floats, spans_s: list[tuple[float, float]]) -> Floats:
    """Cut held rows to the spans, and return their totals. A held row may be cut anywhere."""
    edges_s = np.clip(np.ravel(spans_s), points[0, -1], points[-1, -1])
    time_s = np.union1d(points[:, -1], edges_s)
    totals = np.column_stack([np.interp(time_s, points[:, -1], column) for column in points.T])
    inside = np.searchsorted(edges_s, time_s[:-1], side="right") % 2 == 1
    return _complete(np.diff(totals, axis=0)[inside])


def _pieces(points: Floats, spans_s: list[tuple[float, float]]) -> Floats:
    """The totals and length of each piece of the spans that lacks no sample."""
    time_s = np.ascontiguousarray(points[:, -1])
    parts = [points[:0]]
    for start_s, end_s in spans_s:
        low, high = np.searchsorted(time_s, (start_s - INSTANT_S, end_s + INSTANT_S))
        steps = int(high - low) - 1
        if steps > 0:
            span_s = max(float(time_s[high - 1] - time_s[low]), INSTANT_S)
            stride = min(steps, max(1, round(steps * _MEAN_OVER_S / span_s)))
            parts.append(np.diff(points[low:high:stride], axis=0))
    return _complete(np.concatenate(parts))


def _complete(pieces: Floats) -> Floats:
    complete: Floats = pieces[(pieces[:, LOST_S] < INSTANT_S) & (pieces[:, -1] > INSTANT_S)]
    return complete


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
