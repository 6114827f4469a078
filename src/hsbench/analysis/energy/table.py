"""Reads a CSV trace, a block of lines at a time. A block that is not tidy is taken as text, which
copes with what spreadsheets add and names the line of a real fault."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from hsbench.analysis import delimited
from hsbench.analysis.energy import cells, frames, text
from hsbench.analysis.energy.columns import Columns, Hints
from hsbench.analysis.energy.header import PACKED_CHANNELS, Column, describe
from hsbench.analysis.energy.plausible import VOLTAGE_TOLERANCE, ReadingRange, closes_intervals
from hsbench.analysis.energy.samples import (
    Chunk,
    Clock,
    Floats,
    Quantity,
    Steps,
    Timing,
    normalize_name,
    run_starts,
)
from hsbench.errors import InputError

_MAX_TIME_S = 1e12
_MAX_FOOTER_ROWS = 12
_UNTIDY_ROWS_AT_ONCE = 50_000
_ROWS_TO_JUDGE = 100
_HOST_CLOCK_DRIFT = 0.01
"""Assumed: a clock that strays by less than this share still tells the same time."""
_T = TypeVar("_T")


class TableReader:
    def __init__(
        self,
        path: Path,
        select: Callable[[list[str], Hints, Path], Columns],
        hints: Hints,
        clock: Clock,
    ) -> None:
        self.path = path
        self._hints = hints
        self._head = text.read_head(path)
        self._columns = select(self._names_without_notes(), hints, path)
        self.warnings = list(self._columns.notes)
        self.columns = {"time": self._columns.time.name}
        self.columns |= {quantity: c.name for quantity, c in self._columns.values.items()}
        self.quantities: tuple[Quantity, ...] = tuple(self._columns.values)
        self.channels = tuple(self._columns.digital)
        self._digital = list({c.index: c for c in self._columns.digital.values()}.values())
        self._used = [self._columns.time, *self._columns.values.values(), *self._digital]
        self._clock = clock
        self._has_clock_times = self._detect_clock_times()
        numeric = {c.index for c in self._used[self._has_clock_times :] if c not in self._digital}
        self._numeric = [index in numeric for index in range(self._head.width)]
        decimal = None if hints.is_side_file else hints.decimal
        self._decimal = decimal or self._find_decimal(self._head.rows)
        self._start_s, self._time_scale = self._find_time_scale()
        self.timing = self._find_timing()
        self.only_edges = self._has_only_edges()
        self._compare_supply()
        self._readings = {quantity: ReadingRange() for quantity in self.quantities}
        self._voltage_v = np.nan
        self._has_samples = False
        self._bad_rows: list[tuple[int, str]] = []

    def _names_without_notes(self) -> list[str]:
        """The header, less the names of columns of text, such as "current state" or "pin name"."""
        asked = {normalize_name(n) for n in (self._hints.column, self._hints.marker, "marker") if n}

        def is_note(column: Column) -> bool:
            if column.measures or column.kind == "time" or normalize_name(column.name) in asked:
                return False
            at = column.index
            filled = [
                row[at]
                for row in self._head.rows[:_ROWS_TO_JUDGE]
                if "".join(row[at : at + 1]).strip()
            ]
            return bool(filled) and all(map(cells.is_text, filled))

        return [
            "" if is_note(describe(*named)) else named[1] for named in enumerate(self._head.header)
        ]

    def _detect_clock_times(self) -> bool:
        index = self._columns.time.index
        try:
            first_ns = cells.clock_ns(self._head.rows[0][index])
        except (ValueError, IndexError):
            return False
        if self._clock.origin_ns is None:
            self._clock.origin_ns = first_ns
        return True

    def _find_time_scale(self) -> tuple[float, float]:
        """The offset and the factor that turn the time column's numbers into seconds."""
        time = self._columns.time
        if self._head.sequence:
            start_s, step_s = self._first_values([list(self._head.sequence)], 0, 1)[0]
            if not (np.isfinite(start_s) and step_s > 0):
                raise InputError(f"{self.path}: has no times under Start and Increment")
            return float(start_s), float(step_s)
        from_otii = [normalize_name(column.name) for column in self._used] == ["timestamp", "value"]
        if time.scale is None and self._head.rows and not (self._has_clock_times or from_otii):
            raise InputError(
                f'{self.path}: the header gives "{time.name}" no unit, and it holds no clock '
                'times; write it as in "time (s)", or pass --time-unit'
            )
        return 0.0, time.scale or 1.0

    def _first_values(self, rows: list[list[str]], *indices: int) -> Floats:
        """These columns of the rows, with NaN for any cell that is no plain number."""
        values = np.full((len(rows), len(indices)), np.nan)
        for row, found in zip(rows, values, strict=True):
            with suppress(ValueError, IndexError):
                found[:] = [cells.number(row[n], self._decimal or ".") for n in indices]
        return values

    def _refuse_other_clocks(self, time_s: Floats, columns: list[pl.Series]) -> None:
        """A second time column is harmless if it keeps step. A column's own must also agree."""
        for column, clock, certain in self._columns.own_clocks:
            own_s = self._times_s(columns[clock.index], clock)
            own_s, shared_s = own_s[np.isfinite(own_s)], time_s[np.isfinite(own_s)]
            limit_s = np.ptp(time_s) / max(1, len(time_s) - 1)
            if not certain:
                if len(own_s) < 2 or (np.diff(own_s) <= 0).any():  # a setting, or a duration
                    continue
                own_s, shared_s = own_s - own_s[0], shared_s - shared_s[0]
                if clock.scale is None and shared_s[-1] > 0:  # it may count in ms, µs or ns
                    own_s /= 1000 ** np.round(np.log10(own_s[-1] / shared_s[-1]) / 3)
                limit_s = max(limit_s, _HOST_CLOCK_DRIFT * np.ptp(time_s))
            if np.abs(own_s - shared_s).max(initial=0) > limit_s > 0:
                raise InputError(
                    f'{self.path}: "{column.name}" has its own times in "{clock.name}"; export one '
                    "file a channel, and give the marker's file with --marker"
                )

    def _find_timing(self) -> Timing:
        reading, total = next(iter(self._columns.values.values()), None), self._columns.total
        if reading and "held" in reading.words.split():
            return "held"
        if reading and total and not self._head.stamped_at_end:
            indices = self._columns.time.index, reading.index, total.index
            if closes_intervals(*self._first_values(self._head.rows, *indices).T):
                return "closes"
        return "closes" if self._head.stamped_at_end else "opens"

    def _has_only_edges(self) -> bool:
        """Whether each row changes a digital level, as in a logic analyser's export."""
        at = self._columns.time.index
        levels = [tuple(map(str.strip, row[:at] + row[at + 1 :])) for row in self._head.rows]
        changes = sum(above != row for above, row in pairwise(levels))
        return changes >= len(levels) - 2 and all(set(row) <= {"0", "1", ""} for row in levels)

    def _compare_supply(self) -> None:
        column, given_v = self._columns.overridden_voltage, self._hints.voltage_v
        if column and column.scale and given_v:
            volts = self._first_values(self._head.rows, column.index) * column.scale
            first_v = np.median(volts[volts > 0]) if (volts > 0).any() else given_v
            if abs(first_v - given_v) > VOLTAGE_TOLERANCE * given_v:
                self.warnings.append(
                    f'used the {given_v:g} V that was given, although "{column.name}" '
                    f"starts at {first_v:.3f} V"
                )

    def _find_decimal(self, rows: list[list[str]]) -> str | None:
        used = (
            cells.without_unit(row[column.index], column)
            for row in rows
            for column in self._used
            if column.index < len(row)
        )
        try:
            return delimited.decimal_mark(used, self._head.delimiter, self._hints.decimal)
        except ValueError as error:
            raise InputError(
                f'{self.path}: the mark in "{error}" may set off decimals or thousands; '
                "say which the decimal mark is with --decimal point or --decimal comma"
            ) from error

    def chunks(self) -> Iterator[Chunk]:
        line, time = self._head.lines + 1, self._columns.time
        for block, frame in frames.read_ahead(self._tidy, text.body_blocks(self.path, self._head)):
            time_s = None if frame is None else self._times_s(frame.to_series(time.index), time)
            if (
                frame is None
                or time_s is None
                or not -_MAX_TIME_S < time_s.min() <= time_s.max() < _MAX_TIME_S
            ):
                lines = text.decode_lines(block)
                for at in range(0, len(lines), _UNTIDY_ROWS_AT_ONCE):
                    yield from self._untidy_chunk(lines[at : at + _UNTIDY_ROWS_AT_ONCE], line + at)
            else:
                self._refuse_bad_rows()
                yield self._chunk(time_s, frame.get_columns(), range(line, line + len(time_s)))
            # A quoted note may have several lines.
            has_note = len(self._used) < self._head.width and b'"' in block
            line += block.count(b"\n") if frame is None or has_note else frame.height
        if self._bad_rows:
            self.warnings.append(
                f"{self.path.name}: left out everything from line {self._bad_rows[0][0]} on, "
                "which is not a whole row of samples"
            )
        if self._columns.other_candidate_columns and self._readings[self.quantities[0]].constant:
            raise InputError(
                f'{self.path}: "{self.columns[self.quantities[0]]}" never changes, so it may be a '
                "setting; name the reading with --column, be it this or "
                + self._columns.other_candidate_columns
            )

    def _tidy(self, block: bytes) -> pl.DataFrame | None:
        frame = frames.read_tidy(block, self._head.delimiter, self._numeric, self._decimal)
        spare = [] if frame is None else frame.get_columns()[len(self._head.header) :]
        return None if any(column.count() for column in spare) else frame

    def _untidy_chunk(self, lines: list[str], first_line: int) -> Iterator[Chunk]:
        """The lines' samples, if they have any. Only filler and a footer may lack a time."""
        names = len(self._head.header)
        rows = frames.split(lines, self._head.delimiter)
        self._decimal = self._decimal or self._find_decimal(
            rows.filter(rows.list.join("").str.contains("[.,]")).to_list()
        )
        columns = [rows.list.get(n, null_on_oob=True) for n in range(names)]
        time_s = self._times_s(columns[self._columns.time.index], self._columns.time)
        last_needed = columns[max(c.index for c in self._used if c not in self._digital)]
        is_sample = (np.abs(time_s) < _MAX_TIME_S) & last_needed.is_not_null().to_numpy()
        kept, others = np.flatnonzero(is_sample), np.flatnonzero(~is_sample)
        header = [name.strip() for name in self._head.header]
        for at, row in zip(others.tolist(), rows.gather(others).to_list(), strict=True):
            if not delimited.is_filler(row) and row != header:
                self._bad_rows.append((first_line + at, lines[at].strip()[:60]))
        if self._bad_rows:
            ends = self._bad_rows[0][0] > first_line + kept[-1] if len(kept) else self._has_samples
            if not ends or len(self._bad_rows) > _MAX_FOOTER_ROWS:
                self._refuse_bad_rows()
        # Cells without a name are a note, unless they may have been pushed there by a stray comma.
        spare = rows.list.slice(names).list.join("").str.strip_chars() != ""
        long = np.flatnonzero(is_sample & spare.to_numpy())
        ends_in_use = any(column.index == names - 1 for column in self._used)
        for at, row in zip(long.tolist(), rows.gather(long).to_list(), strict=True):
            if not all(map(cells.is_text, row[names - 1 + ends_in_use : names + 1])):
                raise InputError(
                    f"{self.path}, line {first_line + at}: has {len(row)} cells under "
                    f"{names} column names; numbers with a comma need quotes"
                )
        if len(kept):
            columns = [column.gather(kept) for column in columns]
            yield self._chunk(time_s[kept], columns, (first_line + kept).tolist())

    def _refuse_bad_rows(self) -> None:
        if self._bad_rows:
            line, content = self._bad_rows[0]
            raise InputError(
                f'{self.path}, line {line}: "{content}" lacks a cell, '
                f'or what is under "{self._columns.time.name}" is not a time'
            )

    def _times_s(self, texts: pl.Series, column: Column) -> Floats:
        """NaN for a cell that is no time."""
        origin_ns = self._clock.origin_ns or 0

        def read(cell: str) -> float:
            with suppress(ValueError, OverflowError):
                if self._has_clock_times:
                    return (cells.clock_ns(cell) - origin_ns) / 1e9
                return self._number(cell, column)
            return np.nan

        if self._has_clock_times:
            return _completed(frames.plain_clock_s(texts, origin_ns), texts, read)
        time_s = self._floats(texts, read)
        time_s *= self._time_scale if self._head.sequence else column.scale or self._time_scale
        return time_s + self._start_s if self._start_s else time_s

    def _floats(self, texts: pl.Series, read: Callable[[str], float]) -> Floats:
        if texts.dtype == pl.Float64:
            return texts.to_numpy(writable=True)
        return _completed(frames.plain_numbers(texts, self._decimal), texts, read)

    def _number(self, cell: str, column: Column) -> float:
        return cells.number(cells.without_unit(cell, column), self._decimal or ".")

    def _naming_the_line(
        self,
        read: Callable[[str, Column], _T],
        column: Column,
        texts: pl.Series,
        lines: Sequence[int],
    ) -> Callable[[str], _T]:
        def read_or_refuse(cell: str) -> _T:
            try:
                return read(cell, column)
            except ValueError as error:
                expected = "a logic level" if column in self._digital else "a number"
                if self._decimal == "," and "." in cell:
                    expected += " with a decimal comma, as the others are"
                line = lines[texts.fill_null("").index_of(cell) or 0]
                raise InputError(
                    f'{self.path}, line {line}: "{cell[:40]}" under "{column.name}" '
                    f"is not {expected}"
                ) from error

        return read_or_refuse

    def _levels(self, cell: str, column: Column) -> list[int]:
        if column.packed:
            return cells.packed_levels(cell)
        if not self.quantities and not cell.strip() and len(self._digital) == 1:
            raise ValueError("an edge without a level")
        return [cells.level(cell, self._decimal or ".", column.scale or 1.0)]

    def _chunk(self, time_s: Floats, columns: list[pl.Series], lines: Sequence[int]) -> Chunk:
        self._has_samples = True
        self._refuse_other_clocks(time_s, columns)
        values, channels = {}, {}
        for quantity, column in self._columns.values.items():
            texts = columns[column.index]
            found = self._floats(texts, self._naming_the_line(self._number, column, texts, lines))
            found = self._readings[quantity].without_overload_codes(found)
            found *= column.scale or 1.0
            values[quantity] = self._hold_voltage(found) if quantity == "voltage" else found
        for column in self._digital:
            texts = columns[column.index]
            read = cache(self._naming_the_line(self._levels, column, texts, lines))
            # Only the cells that differ from the one above are decoded, each spelling once.
            lengths, changed = texts.rle().struct.unnest()
            starts = np.cumsum(lengths.to_numpy()) - lengths.to_numpy()
            levels = np.array([read(cell or "") for cell in changed.to_list()], np.int8)
            for bit, name in enumerate(PACKED_CHANNELS if column.packed else [column.name]):
                runs = run_starts(levels[:, bit])
                channels[name] = Steps(time_s[starts[runs]], levels[runs, bit])
        return Chunk(time_s, values, {name: channels[name] for name in self.channels})

    def _hold_voltage(self, voltage_v: Floats) -> Floats:
        """Meters sample voltage less often than current, and leave the cells between empty."""
        missing = np.isnan(voltage_v)
        if missing.any() and len(self.quantities) > 1:
            latest = np.maximum.accumulate(np.where(missing, 0, np.arange(1, len(missing) + 1)))
            voltage_v = np.concatenate(([self._voltage_v], voltage_v))[latest]
        self._voltage_v = voltage_v[-1]
        return voltage_v


def _completed(plain: pl.Series, texts: pl.Series, read: Callable[[str], float]) -> Floats:
    """The values that Polars found, and what `read` makes of the other cells."""
    values, odd = plain.to_numpy(writable=True), plain.is_null() & (texts != "").fill_null(False)
    values[odd.to_numpy()] = list(map(read, texts.filter(odd).to_list()))
    return values
