"""Polars splits a block of lines into cells, and converts the cells that are plainly written.

Polars' threads do not survive a fork, so a forked child must not read a trace.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl

_BLOCKS_AHEAD = 3
_ISO = "%Y-%m-%dT%H:%M:%S%.f"


def read_ahead(
    read: Callable[[bytes], pl.DataFrame | None], blocks: Iterable[bytes]
) -> Iterator[tuple[bytes, pl.DataFrame | None]]:
    """Each block with its frame. The next few are read while the caller works on this one."""
    pending: deque[tuple[bytes, Future[pl.DataFrame | None]]] = deque()
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
        for block in blocks:
            pending.append((block, pool.submit(read, block)))
            if len(pending) > _BLOCKS_AHEAD:
                oldest, frame = pending.popleft()
                yield oldest, frame.result()
        yield from ((block, frame.result()) for block, frame in pending)


def read_tidy(
    block: bytes, delimiter: str, numeric: list[bool], decimal: str | None
) -> pl.DataFrame | None:
    """The block's columns, or None if it is anything but whole rows with plain numbers."""
    if (decimal == "," or (decimal is None and delimiter != ",")) and b"." in block:
        return None  # Polars takes any point for a decimal point
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=delimiter,
            schema={
                str(n): pl.Float64 if number else pl.String for n, number in enumerate(numeric)
            },
            decimal_comma=decimal == ",",
        )
    except (pl.exceptions.PolarsError, OSError):  # the latter if it starts like a zlib stream
        return None
    # Polars fills a short row with nulls, as it does empty cells.
    has_nulls = frame.to_series(-1).has_nulls()
    if has_nulls and block.count(delimiter.encode()) != frame.height * (frame.width - 1):
        return None
    return frame if frame.height else None


def split(lines: list[str], delimiter: str) -> pl.Series:
    """A list of cells for each line, however many it has and however its quotes are paired."""
    texts = pl.Series(lines, dtype=pl.String).str.strip_chars("\r\x1a\ufeff")
    if delimiter == " ":
        return texts.str.extract_all(r"\S+")
    end = f"[{delimiter}]"
    cells = (texts + delimiter).str.extract_all(f'(?: *(?:"[^"]*")+)?[^{delimiter}]*{end}')
    return cells.list.eval(pl.element().str.strip_suffix(delimiter).str.strip_chars(' "'))


def plain_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """The numbers, with null for any other spelling."""
    if decimal == ",":
        cells = cells.str.replace_many([",", "."], [".", "?"])
    return cells.cast(pl.Float64, strict=False)


def plain_clock_s(cells: pl.Series, origin_ns: int) -> pl.Series:
    """The seconds from the origin to each ISO 8601 time, with null for any other spelling."""
    # Other centuries are beyond what Polars counts in nanoseconds.
    text = pl.when(pl.first().str.contains("^(19|20)")).then(pl.first().str.replace(" ", "T"))
    moments = (
        text.str.to_datetime(form, time_unit="ns", time_zone="UTC", strict=False, cache=False)
        for form in (_ISO, _ISO + "%#z")
    )
    since_ns = pl.coalesce(moments).cast(pl.Int64).cast(pl.Int128) - origin_ns
    return cells.to_frame().select(since_ns.cast(pl.Float64) / 1e9).to_series()
