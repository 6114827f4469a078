"""From digital channels to the windows that one of them marks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hsbench.analysis.energy.intervals import check_order, find_gaps
from hsbench.analysis.energy.samples import (
    HIGH,
    LOW,
    UNCHANGED,
    UNKNOWN,
    Floats,
    Reader,
    Steps,
    run_starts,
)
from hsbench.errors import InputError

MAX_WINDOWS = 100_000
OPEN_AT_START = "the marker is already high when the recording starts"
OPEN_AT_END = "left open: the marker is still high when the recording ends"
MARKER_LOST = "lost samples hide the marker"


@dataclass(frozen=True)
class Mark:
    start_s: float
    end_s: float
    problem: str | None = None


@dataclass
class Channel:
    """The changes of one digital input."""

    name: str
    path: Path
    sampled: bool = True
    """Whether it came as samples. If it came as edges it is low before the first."""
    time_s: list[float] = field(default_factory=list)
    levels: list[int] = field(default_factory=list)
    blind_s: list[Floats] = field(default_factory=list)
    """Rows of start and end: the stretches in which its samples are missing."""

    def extend(self, steps: Steps) -> Floats:
        """Take in the next steps, and return the times of those that change the level."""
        stated = steps.level != UNCHANGED
        levels = np.concatenate((self.levels[-1:] or [UNCHANGED], steps.level[stated]))
        changes = run_starts(levels)[1:]
        if len(self.levels) + len(changes) > 2 * MAX_WINDOWS + 1:
            raise InputError(
                f"{self.path}: {self.name} marks more than {MAX_WINDOWS:,} windows; "
                "if another channel is the marker, name it with --marker"
            )
        time_s: Floats = steps.time_s[stated][changes - 1]
        self.time_s += time_s.tolist()
        self.levels += levels[changes].tolist()
        return time_s

    @property
    def toggles(self) -> bool:
        return HIGH in self.levels and LOW in self.levels

    def marks(self, trace_start_s: float) -> list[Mark]:
        blind_s = np.concatenate([np.empty((0, 2)), *self.blind_s])
        marks = []
        for mark in self._marks(trace_start_s):
            next_gap = np.searchsorted(blind_s[:, 1], mark.start_s)
            hidden = next_gap < len(blind_s) and blind_s[next_gap, 0] < mark.end_s
            marks.append(Mark(mark.start_s, mark.end_s, MARKER_LOST) if hidden else mark)
        return marks

    def _marks(self, trace_start_s: float) -> Iterator[Mark]:
        start_s = problem = previous = None
        for time_s, level in zip(self.time_s, self.levels, strict=True):
            if level == HIGH and start_s is None:
                start_s = time_s
                problem = MARKER_LOST if previous == UNKNOWN else None
                if previous is None and (self.sampled or time_s <= trace_start_s):
                    problem = OPEN_AT_START
            elif level == UNKNOWN:
                problem = MARKER_LOST
            elif level == LOW and start_s is not None:
                yield Mark(start_s, time_s, problem)
                start_s = None
            previous = level
        if start_s is not None:
            yield Mark(start_s, np.inf, OPEN_AT_END)


def read_channels(reader: Reader) -> list[Channel]:
    """The channels of a file that holds markers alone, as edges or as samples."""
    channels = [Channel(name, reader.path) for name in reader.channels]
    rows, last_s, gaps_s = 0, np.empty(0), []
    for chunk in reader.chunks():
        time_s = np.concatenate((last_s, chunk.time_s))
        widths_s = np.diff(time_s)
        check_order(reader, time_s, widths_s)
        gaps = find_gaps(widths_s)
        gaps_s.append(np.column_stack((time_s[gaps], time_s[gaps + 1])))
        rows, last_s = rows + len(chunk.time_s), time_s[-1:]
        for channel in channels:
            channel.extend(chunk.channels[channel.name])
    # Edges change a level in nearly every row, and samples in few.
    sampled = rows > 4 * sum(len(channel.levels) for channel in channels)
    for channel in channels:
        channel.sampled = sampled
        channel.blind_s = gaps_s if sampled else []
    return channels


def choose(channels: list[Channel], path: Path) -> Channel | None:
    """The only channel, or the only one that changes."""
    if len(channels) == 1:
        return channels[0]
    active = [channel for channel in channels if channel.toggles]
    if len(active) > 1:
        names = ", ".join(channel.name for channel in active)
        raise InputError(f"{path}: several channels change ({names}); name one with --marker")
    active = active or [c for c in channels if HIGH in c.levels and not c.sampled]
    return active[0] if len(active) == 1 else None
