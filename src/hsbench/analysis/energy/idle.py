"""The idle level: the median of 5 ms means outside the windows.

The means keep a regulator's pulses in the level. The median keeps out bursts of work, such as
printing, as long as they fill less than half of the time.
"""

from itertools import pairwise

import numpy as np

from hsbench.analysis.energy.integral import INSTANT_S, LOST_S, Integral
from hsbench.analysis.energy.samples import Floats

_MEAN_OVER_S = 0.005
_AROUND_S = 1.0
_MAX_POINTS = 1 << 19


class Outline:
    """The running totals at every n-th sample, with n doubled whenever they grow too many."""

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        self._stride = 1
        self._seen = 0

    def read(self, integral: Integral) -> None:
        new_s = integral.bounds_s[1:] if self._parts else integral.bounds_s
        while (self._seen + len(new_s)) // self._stride > _MAX_POINTS:
            self._parts = [np.concatenate(self._parts)[::2].copy()] if self._parts else []
            self._stride *= 2
        time_s = new_s[-self._seen % self._stride :: self._stride]
        self._parts.append(np.column_stack((integral.at(time_s), time_s)))
        self._seen += len(new_s)

    def idle(self, windows_s: list[tuple[float, float]]) -> tuple[float, float]:
        """Amperes and watts between the windows, or else in the second before and after them.

        NaN where there is nothing to go by.
        """
        points = np.concatenate(self._parts)
        between = [(before[1], after[0]) for before, after in pairwise(windows_s)]
        first_s, last_s = windows_s[0][0], windows_s[-1][1]
        around = [(first_s - _AROUND_S, first_s), (last_s, last_s + _AROUND_S)]
        for spans_s in (between, around):
            pieces = _pieces(points, spans_s)
            if len(pieces):
                widths_s = pieces[:, -1]
                current_a, power_w = (pieces[:, :LOST_S] / widths_s[:, None]).T
                return _median(current_a, widths_s), _median(power_w, widths_s)
        return np.nan, np.nan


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
    pieces = np.concatenate(parts)
    sound: Floats = pieces[(pieces[:, LOST_S] < INSTANT_S) & (pieces[:, -1] > INSTANT_S)]
    return sound


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
