"""A text table of any size as blocks of whole lines in UTF-8, and the search for its header."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hsbench.analysis.energy.header import is_header, is_unit
from hsbench.errors import InputError

BLOCK_BYTES = 4 << 20
_HEAD_BYTES = 1 << 16
_MAX_LINE_BYTES = 1 << 16
_MAX_TITLE_LINES = 200
_CELL_ERROR = re.compile(r"#([A-Z/0]+[!?]|N/A|NV|#+\d)")
_DELIMITERS = ",;\t| "


@dataclass(frozen=True)
class Head:
    delimiter: str
    header: list[str]
    """The column names, with the units from a second row if there is one."""
    lines: int
    """How many lines come before the first row of data."""
    rows: list[list[str]]
    """The first rows of data."""

    @property
    def width(self) -> int:
        """The cells in a row. Some programs end each row, or the header alone, in a delimiter."""
        first = self.rows[0] if self.rows else self.header
        spare = first[len(self.header) :] + self.header[len(first) :]
        return len(self.header) if "".join(spare).strip() else len(first)


def _raw_blocks(path: Path, size: int) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if zipped else file
            while block := stream.read(size):
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-16-le" if len(start) > 8 and not any(start[1:8:2]) and all(start[:8:2]) else None


def line_blocks(path: Path, size: int) -> Generator[bytes, None, None]:
    """Blocks of about `size` bytes that end in a line feed, but for the last."""
    rest, decoder, old_mac = b"", None, False
    for index, block in enumerate(_raw_blocks(path, size)):
        if index == 0 and (encoding := _wide_encoding(block)):
            decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        if decoder:
            block = decoder.decode(block).encode()
        if index == 0:
            block = block.removeprefix(codecs.BOM_UTF8)
            old_mac = b"\n" not in block and b"\r" in block[:-1]
        if old_mac:
            block = block.replace(b"\r", b"\n")
        end = block.rfind(b"\n") + 1
        if end:
            yield b"".join((rest, memoryview(block)[:end]))
            rest = b""
        rest += block[end:]
        if len(rest) > _MAX_LINE_BYTES:
            raise InputError(f"{path}: has a line longer than 64 KiB, so it is not a trace")
    if rest:
        yield rest


def body_blocks(path: Path, head: Head) -> Iterator[bytes]:
    """The blocks below the header."""
    skip = head.lines
    for block in line_blocks(path, BLOCK_BYTES):
        if skip:
            *titles, block = (block if block.endswith(b"\n") else block + b"\n").split(b"\n", skip)
            skip -= len(titles)
        yield block


def decode_lines(block: bytes) -> list[str]:
    try:
        text = block.decode()
    except UnicodeDecodeError:
        text = block.decode("cp1252", errors="replace")
    return text.removesuffix("\n").split("\n")


def split(line: str, delimiter: str) -> list[str]:
    line = line.strip("\r\x1a\ufeff")
    if delimiter == " ":
        return line.split()
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _has_digits(cells: list[str]) -> bool:
    return any(cell.strip(" \"'+-.,\u00a0\u2212")[:1].isdigit() for cell in cells)


def read_head(path: Path, wanted: str | None) -> Head:
    """Finds the header: a row that names a time and a recorded column, with data below it."""
    with closing(line_blocks(path, _HEAD_BYTES)) as blocks:
        start = next(blocks, b"")
    if not start.strip():
        raise InputError(f"{path}: is empty")
    lines = decode_lines(start)
    for delimiters in (_DELIMITERS[:-1], _DELIMITERS[-1]):
        for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
            for delimiter in delimiters:
                cells = split(line.lstrip("#% "), delimiter) if len(line) < 4096 else []
                head = None
                if is_header(cells, wanted=wanted) and not _has_digits(cells):
                    head = _head(lines, index + 1, cells, delimiter)
                if head is not None and is_header(head.header, wanted=wanted):
                    return head
    what = "is not text" if b"\0" in start else "has no header that names its columns"
    raise InputError(
        f'{path}: {what}; a trace is a .ppk2 file or a table such as "time (s),current (mA),marker"'
    )


def _head(lines: list[str], below: int, header: list[str], delimiter: str) -> Head | None:
    """None if what follows is not data, as after a title that happens to name columns."""
    rows = [split(line, delimiter) for line in lines[below:]]
    if rows and any(map(is_unit, rows[0])) and not _has_digits(rows[0]):
        units = rows.pop(0) + [""] * len(header)
        header = [
            f"{name} ({unit.strip(' ()[]')})" if is_unit(unit) else name
            for name, unit in zip(header, units, strict=False)
        ]
        below += 1
    rows = [row for row in rows if not is_filler(row)]
    if rows and not (len(rows[0]) > 1 and _has_digits(rows[0])):
        return None
    if rows and delimiter == " " and len(rows[0]) != len(header):
        return None
    return Head(delimiter, header, below, rows)


def is_filler(cells: list[str]) -> bool:
    """An empty row, a comment or a ruled line. A spreadsheet's `#VALUE!` is no comment."""
    text = "".join(cells).strip()
    return not text.strip("-=`") or (text.startswith("#") and not _CELL_ERROR.match(text))
