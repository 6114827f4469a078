"""Running totals of charge, energy and lost time. A span's share is the difference of two."""

import numpy as np
from numpy.typing import NDArray

from hsbench.analysis.energy.intervals import Block
from hsbench.analysis.energy.samples import Floats

CHARGE_C, ENERGY_J, LOST_S = range(3)
"""The columns of an array of totals."""
INSTANT_S = 1e-9
"""Times closer than this differ by rounding alone."""
_ROUNDING = 1e-12
"""Totals that were added up in different stretches differ by less than this share."""


class Integral:
    """Adds up one block after another, and gives the totals at any time in the latest block."""

    def __init__(self, voltage_v: float | None) -> None:
        self._voltage_v = voltage_v
        self._shares: list[Floats | None] = []
        self._before = np.zeros(3)
        self.bounds_s: Floats = np.empty(0)
        self.start_s = np.nan
        self.total: Floats = np.zeros(3)
        """The totals at the end of the latest block; NaN for one that the recording lacks."""

    def add(self, block: Block) -> None:
        if np.isnan(self.start_s):
            self.start_s = float(block.bounds_s[0])
        self.bounds_s, widths_s = block.bounds_s, block.widths_s
        shares = [None if rate is None else rate * widths_s for rate in self._rates(block)]
        with np.errstate(invalid="ignore"):
            is_whole = all(np.isfinite(share.sum()) for share in shares if share is not None)
        self._shares = [*shares, None]
        if not is_whole:
            lost = ~np.logical_and.reduce([np.isfinite(s) for s in shares if s is not None])
            shares = [None if share is None else np.where(lost, 0.0, share) for share in shares]
            self._shares = [*shares, widths_s * lost]
        self._before = self.total
        self.total = self.at_bounds(np.array([len(widths_s)]))[0]

    def _rates(self, block: Block) -> tuple[Floats | None, Floats | None]:
        """Current and power, as far as the recording itself gives them."""
        current, power = block.values.get("current"), block.values.get("power")
        voltage = block.values.get("voltage")
        if voltage is not None and power is None and current is not None:
            power = current * voltage
        elif voltage is not None and current is None and power is not None:
            with np.errstate(all="ignore"):
                current = np.where(power == 0, 0.0, power / voltage)
        return current, power

    def at(self, time_s: Floats) -> Floats:
        """The totals up to each time, one row each; a sample cut by the time counts in part."""
        after = np.searchsorted(self.bounds_s, time_s, side="right")
        around = np.unique(np.concatenate(([0], after - 1, after)).clip(0, len(self.bounds_s) - 1))
        bounds_s = self.bounds_s[around]
        return np.column_stack([np.interp(time_s, bounds_s, t) for t in self.at_bounds(around).T])

    def at_bounds(self, indices: NDArray[np.intp]) -> Floats:
        """The totals up to these of the block's bounds, which must rise."""
        totals = np.empty((len(indices), 3), order="F")
        for column, shares in enumerate(self._shares):
            if shares is not None:
                totals[:, column] = self._before[column] + _sums_before(shares, indices)
            else:
                totals[:, column] = self._before[column] if column == LOST_S else np.nan
        if self._voltage_v is not None and self._shares[ENERGY_J] is None:
            totals[:, ENERGY_J] = totals[:, CHARGE_C] * self._voltage_v
        elif self._voltage_v is not None and self._shares[CHARGE_C] is None:
            totals[:, CHARGE_C] = totals[:, ENERGY_J] / self._voltage_v
        return totals


def between(earlier: Floats, later: Floats) -> Floats:
    """What the totals grew by. Growth within their rounding error is 0, and so has no sign."""
    growth = later - earlier
    return np.where(np.abs(growth) < _ROUNDING * np.abs(later), 0.0, growth)


def _sums_before(shares: Floats, indices: NDArray[np.intp]) -> Floats:
    """Adding up the stretches between a few indices is ten times as quick as a running sum."""
    ends = indices[indices > 0]
    sums = np.add.reduceat(shares[: ends.max(initial=0)], np.append(0, ends)[:-1])
    return np.append(np.zeros(len(indices) - len(ends)), sums.cumsum())


class TotalsAtTimes:
    """Collects the totals at times that are known beforehand, as the blocks go by."""

    def __init__(self, time_s: Floats) -> None:
        self._order = np.argsort(time_s)
        self._sorted_s = time_s[self._order]
        self.totals: Floats = np.full((len(time_s), 3), np.nan)
        """A time outside the recording keeps NaN in every column."""

    def read(self, integral: Integral) -> None:
        low = np.searchsorted(self._sorted_s, integral.bounds_s[0] - INSTANT_S, side="left")
        high = np.searchsorted(self._sorted_s, integral.bounds_s[-1] + INSTANT_S, side="right")
        self.totals[self._order[low:high]] = integral.at(self._sorted_s[low:high])
