"""Turns samples into intervals of constant value, and finds where samples are missing.

A sample holds from its timestamp to the next one's. The last lasts as long as the one before it.
Where a row closes its interval instead, it holds from the timestamp before.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from hsbench.analysis.energy.samples import Floats, Quantity, Reader, Steps
from hsbench.errors import InputError

_NEIGHBOURS = 64
_GAP_PERIODS = 1.5
_GAP_SPREADS = 3.0
_UNEVEN = 1.9


@dataclass(frozen=True)
class Block:
    """`values[q][i]` holds from `bounds_s[i]` to `bounds_s[i + 1]`; NaN where it is not known.

    Each block starts where the one before ended.
    """

    bounds_s: Floats
    widths_s: Floats
    values: dict[Quantity, Floats]
    channels: dict[str, Steps] = field(default_factory=dict)
    gaps_s: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """The start and end of each interval that has rows missing."""
    samples: int = 0


def find_gaps(widths_s: Floats) -> NDArray[np.intp]:
    """The intervals that are too long for the sampling around them.

    With a steady clock one missing sample shows. Jitter widens the limit, to three interquartile
    ranges above the upper quartile, and a lasting change of rate moves it.
    """
    count = len(widths_s)
    if count == 0 or widths_s.max() <= _GAP_PERIODS * widths_s.min():
        return np.empty(0, np.intp)
    size = min(_NEIGHBOURS, count)
    whole = count - count % size
    groups = widths_s if whole == count else np.concatenate((widths_s[:whole], widths_s[-size:]))
    ranked = np.sort(groups.reshape(-1, size), axis=1)
    lower, median, upper = (ranked[:, (size - 1) * quarter // 4] for quarter in (1, 2, 3))
    own = np.maximum(_GAP_PERIODS * median, upper + _GAP_SPREADS * (upper - lower))
    padded = np.pad(own, 1, mode="edge")
    limit = np.maximum(own, np.maximum(padded[:-2], padded[2:]))
    return np.flatnonzero(widths_s > np.repeat(limit, size)[:count])


def check_order(reader: Reader, time_s: Floats, widths_s: Floats) -> None:
    if len(widths_s) and widths_s.min() < 0:
        at = int(np.argmax(widths_s < 0))
        raise InputError(
            f"{reader.path}: time runs backwards, from {time_s[at]:.9g} s to "
            f"{time_s[at + 1]:.9g} s; the rows must be one recording, oldest first"
        )


def _check_resolution(reader: Reader, widths_s: Floats) -> None:
    repeats = len(widths_s) - np.count_nonzero(widths_s)
    if repeats > max(1, len(widths_s) // 10):
        raise InputError(
            f"{reader.path}: {repeats} of {len(widths_s) + 1} rows repeat the time of the row "
            "before; export the timestamps with more digits"
        )


def _note_uneven_spacing(reader: Reader, widths_s: Floats, gaps: NDArray[np.intp]) -> None:
    """Warn of unevenly spaced rows, since frequent losses look just the same."""
    note = (
        f"{reader.path.name}: the rows are unevenly spaced, so lost samples may go unnoticed; "
        "--max-gap-ms sets a limit"
    )
    if note in reader.warnings or len(gaps) == len(widths_s):
        return
    kept_s = np.delete(widths_s, gaps) if len(gaps) else widths_s
    if kept_s.max() > _UNEVEN * np.quantile(kept_s[:: 1 + len(kept_s) // 1000], 0.1):
        reader.warnings.append(note)


def _checked_gaps(
    reader: Reader, bounds_s: Floats, context_s: Floats, max_gap_s: float | None
) -> NDArray[np.intp]:
    """The gaps between the bounds. `context_s` has their widths, after those of some before."""
    if (
        max_gap_s is None
        and len(context_s)
        and 0 < context_s.max() <= _GAP_PERIODS * context_s.min()
    ):
        return np.empty(0, np.intp)  # a steady clock passes every check below
    earlier = len(context_s) - len(bounds_s) + 1
    widths_s = context_s[earlier:]
    check_order(reader, bounds_s, widths_s)
    _check_resolution(reader, widths_s)
    if max_gap_s is not None:
        return np.flatnonzero(widths_s > max_gap_s)
    found = find_gaps(context_s)
    gaps = found[found >= earlier] - earlier
    _note_uneven_spacing(reader, widths_s, gaps)
    return gaps


def blocks(reader: Reader, max_gap_s: float | None = None) -> Iterator[Block]:
    """The reader's samples as intervals. `max_gap_s` replaces the rule of `find_gaps`."""
    if reader.timing == "held" and max_gap_s is None:
        max_gap_s = np.inf
    recent_s = np.empty(0)
    held = {quantity: np.empty(0) for quantity in reader.quantities}
    for chunk in reader.chunks():
        time_s, first = np.concatenate((recent_s, chunk.time_s)), max(0, len(recent_s) - 1)
        context_s = np.diff(time_s)
        bounds_s, widths_s = time_s[first:], context_s[first:]
        gaps = _checked_gaps(reader, bounds_s, context_s, max_gap_s)
        values = {}
        for quantity, new in chunk.values.items():
            if reader.timing == "closes":
                values[quantity] = new[len(new) - len(widths_s) :].copy()
            else:
                values[quantity] = np.concatenate((held[quantity], new[:-1]))
            values[quantity][gaps] = np.nan
            held[quantity] = new[-1:]
        recent_s = time_s[-_NEIGHBOURS - 1 :]
        gaps_s = np.column_stack((bounds_s[gaps], bounds_s[gaps + 1]))
        yield Block(bounds_s, widths_s, values, chunk.channels, gaps_s, len(chunk.time_s))
    periods_s = np.diff(recent_s)
    if not periods_s.any():
        raise InputError(f"{reader.path}: holds fewer than two samples")
    if reader.timing != "closes":
        period_s = min(periods_s[-1], _GAP_PERIODS * np.median(periods_s))
        bounds_s = recent_s[-1] + np.array([0, period_s])
        yield Block(bounds_s, np.diff(bounds_s), held)


def joined(first: Iterator[Block], second: Iterator[Block], quantity: Quantity) -> Iterator[Block]:
    """Add the `quantity` of `second` to the blocks of `first`. Their sample times may differ."""
    starts_s, values = np.array([-np.inf]), np.empty(0)
    for block in first:
        while starts_s[-1] < block.bounds_s[-1]:
            more = next(second, None)
            if more is None:
                starts_s, values = np.append(starts_s, np.inf), np.append(values, np.nan)
                break
            if starts_s[-1] == -np.inf:
                starts_s, values = np.append(starts_s, more.bounds_s[0]), np.array([np.nan])
            past = int(np.searchsorted(starts_s[:-1], block.bounds_s[0], side="right")) - 1
            starts_s = np.concatenate((starts_s[past:], more.bounds_s[1:]))
            values = np.concatenate((values[past:], more.values[quantity]))
        yield _overlay(block, quantity, starts_s, values)


def _overlay(block: Block, quantity: Quantity, bounds_s: Floats, values: Floats) -> Block:
    own_s = block.bounds_s
    low, high = np.searchsorted(bounds_s, own_s[[0, -1]])
    if np.array_equal(bounds_s[low : high + 1], own_s):
        return replace(block, values={**block.values, quantity: values[low:high]})
    both_s = np.union1d(own_s, bounds_s[low:high])
    mine = np.searchsorted(own_s, both_s[:-1], side="right") - 1
    theirs = np.searchsorted(bounds_s, both_s[:-1], side="right") - 1
    merged = {name: column[mine] for name, column in block.values.items()}
    merged[quantity] = values[theirs]
    return replace(block, bounds_s=both_s, widths_s=np.diff(both_s), values=merged)
