"""What the columns of a table are, read from their names and units."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hsbench.analysis.energy.samples import Quantity, squeeze
from hsbench.errors import InputError
from hsbench.settings import nearest

Kind = Literal["time", "current", "power", "voltage", "digital", "value", "other"]

_PREFIXES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "μ": 1e-6, "micro": 1e-6}
_PREFIXES |= {"n": 1e-9, "nano": 1e-9}
_BASES: dict[Kind, tuple[str, ...]] = {
    "time": ("s", "sec", "secs", "second", "seconds"),
    "current": ("a", "amp", "amps", "ampere", "amperes"),
    "power": ("w", "watt", "watts"),
    "voltage": ("v", "volt", "volts"),
}
UNITS: dict[str, tuple[Kind, float]] = {
    prefix + base: (kind, scale)
    for kind, bases in _BASES.items()
    for base in bases
    for prefix, scale in _PREFIXES.items()
}
_NAMES: dict[Kind, re.Pattern[str]] = {
    "digital": re.compile(r"\b(mark(er)?|gpio?|digital|logic|pin|trigger|window|di?\d)\d*\b"),
    "time": re.compile(r"\b(time|timestamp|datetime|elapsed)\b|^t$"),
    "current": re.compile(r"\bcurrent\b|^i$"),
    "power": re.compile(r"\bpower\b|^p$"),
    "voltage": re.compile(r"\b(voltage|volts?|supply|v(dd|cc|out|in|bat))\b|^[uv]$"),
    "value": re.compile(r"^(value|level|state)$"),
}
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")
_LETTERED = re.compile(r"\b(channel|ch|phase|input|port|pin|gpio?|marker) a$")
_NOT_THE_SUPPLY = re.compile(r"\b(adc|sense|shunt|vbus|dc jack)\b")
PACKED_CHANNELS = tuple(f"D{bit}" for bit in range(8))


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    words: str
    """The name in lower case, without its unit and punctuation."""
    kind: Kind
    scale: float | None
    """What takes its numbers to SI units; None if the header does not say."""

    @property
    def packed(self) -> bool:
        """The PPK2's eight inputs in one cell."""
        return squeeze(self.name) == "d0d7"


@dataclass(frozen=True)
class Hints:
    """What the user knows and the header does not say."""

    time_unit: str | None = None
    unit: str | None = None
    """Of current or power."""
    column: str | None = None
    marker: str | None = None
    value_unit: str | None = None
    """Of a column that is called "Value" and no more."""


@dataclass(frozen=True)
class Columns:
    time: Column
    values: dict[Quantity, Column]
    digital: dict[str, Column]
    """By channel name."""


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def is_unit(cell: str) -> bool:
    return "".join(_words(cell)) in UNITS


def _name_and_unit(name: str) -> tuple[list[str], str]:
    """The words of a column's name, and its unit: in brackets, or else the last word."""
    inside = [unit for unit in _BRACKETS.findall(name) if is_unit(unit)]
    outside = _words(re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", _BRACKETS.sub(" ", name)))
    if inside:
        return outside, "".join(_words(inside[-1]))
    if outside and outside[-1] in UNITS and not _LETTERED.search(" ".join(outside)):
        return outside[:-1] or outside, outside[-1]
    return outside, ""


def describe(index: int, name: str) -> Column:
    words, unit = _name_and_unit(name)
    text = " ".join(words)
    kind: Kind = next((kind for kind, pattern in _NAMES.items() if pattern.search(text)), "other")
    if unit not in UNITS:
        return Column(index, name.strip(), text, kind, None)
    measures, scale = UNITS[unit]
    # A voltage counts only if its name says which: "CH2 (V)" may be anything.
    if measures != "voltage":
        kind = measures
    elif kind not in ("digital", "voltage"):
        kind = "other"
    return Column(index, name.strip(), text, kind, scale)


def is_header(cells: list[str], *, wanted: str | None = None) -> bool:
    """Whether the row names a time and something that was recorded."""
    kinds = {describe(index, cell).kind for index, cell in enumerate(cells) if len(cell) < 100}
    named = wanted is not None and any(squeeze(cell) == squeeze(wanted) for cell in cells)
    return "time" in kinds and (named or bool(kinds - {"time", "other"}))


def _with_unit(column: Column, unit: str | None, kinds: tuple[Kind, ...], path: Path) -> Column:
    """The column in the unit that the user gave, which must not contradict the header."""
    if unit is None:
        return column
    kind, scale = UNITS.get("".join(_words(unit)), ("other", 0.0))
    if kind not in kinds:
        raise InputError(f'"{unit}" is not a unit of {" or ".join(kinds)}')
    if column.scale is not None and (column.kind, column.scale) != (kind, scale):
        raise InputError(f'{path}: the header says "{column.name}", but the unit given is {unit}')
    return replace(column, kind=kind, scale=scale)


def _time(columns: list[Column], hints: Hints, path: Path) -> Column:
    times = [column for column in columns if column.kind == "time"]
    if len({squeeze(column.name) for column in times}) < len(times):
        raise InputError(f"{path}: has a time column for each channel; export one file a channel")
    best = max(times, key=lambda c: (bool(_NAMES["time"].search(c.words)), c.scale is not None))
    return _with_unit(best, hints.time_unit, ("time",), path)


def _named(wanted: str, columns: list[Column], what: str, path: Path) -> Column:
    for column in columns:
        if squeeze(wanted) in (squeeze(column.name), squeeze(column.words)):
            return column
    raise InputError(f'{path}: no {what} "{wanted}"; {nearest(wanted, (c.name for c in columns))}')


def _only(columns: list[Column], kind: Kind) -> list[Column]:
    found = [c for c in columns if c.kind == kind and not _NOT_THE_SUPPLY.search(c.words)]
    if kind != "voltage":
        found = found or [column for column in columns if column.kind == kind]
    found = [column for column in found if column.scale is not None] or found
    return [column for column in found if "main" in column.words.split()] or found


def _values(columns: list[Column], hints: Hints, path: Path) -> dict[Quantity, Column]:
    if hints.column is not None:
        loads = [_named(hints.column, columns, "column", path)]
    else:
        currents, powers = _only(columns, "current"), _only(columns, "power")
        if max(len(currents), len(powers)) > 1:
            names = ", ".join(f'"{column.name}"' for column in currents + powers)
            raise InputError(f"{path}: has {names}; choose one with --column")
        loads = currents + powers or _only(columns, "value")[:1]
    if not loads:
        raise InputError(f"{path}: has no column of current or power; name one with --column")
    unit = hints.unit or (hints.value_unit if loads[0].kind == "value" else None)
    loads[0] = _with_unit(loads[0], unit, ("current", "power"), path)
    values: dict[Quantity, Column] = {}
    for column in loads:
        if column.scale is not None and column.kind in ("current", "power"):
            values["current" if column.kind == "current" else "power"] = column
    if not values:
        raise InputError(
            f'{path}: the header gives "{loads[0].name}" no unit of current or power; '
            'write it as in "current (mA)", or pass --unit'
        )
    voltages = _only(columns, "voltage")
    if len(voltages) == 1 and voltages[0].scale is not None and len(values) == 1:
        values["voltage"] = voltages[0]
    return values


def _digital(columns: list[Column], wanted: str | None, path: Path) -> dict[str, Column]:
    found = {column.name: column for column in columns if column.kind == "digital"}
    for column in list(found.values()):
        if column.packed:
            del found[column.name]
            found |= dict.fromkeys(PACKED_CHANNELS, column)
    if wanted is None:
        return {name: c for name, c in found.items() if "mark" in c.words} or found
    for name, column in found.items():
        if squeeze(name) == squeeze(wanted):
            return {name: column}
    column = _named(wanted, columns, "marker column", path)
    return {column.name: column}


def trace_columns(cells: list[str], hints: Hints, path: Path) -> Columns:
    columns = [describe(index, cell) for index, cell in enumerate(cells)]
    time, values = _time(columns, hints, path), _values(columns, hints, path)
    digital = _digital(columns, hints.marker, path)
    taken = {time.index, *(column.index for column in digital.values())}
    if time.index in (c.index for c in digital.values()) or any(
        column.index in taken for quantity, column in values.items() if quantity != "voltage"
    ):
        raise InputError(f"{path}: time, current and marker must be three different columns")
    return Columns(time, {q: c for q, c in values.items() if c.index not in taken}, digital)


def marker_columns(cells: list[str], hints: Hints, path: Path) -> Columns:
    """The columns of a file that holds markers alone."""
    columns = [describe(index, cell) for index, cell in enumerate(cells)]
    time = _time(columns, hints, path)
    others = [column for column in columns if column.index != time.index]
    digital = _digital(others, hints.marker, path)
    digital = digital or {column.name: column for column in others if column.kind == "value"}
    if not digital:
        raise InputError(f"{path}: has no marker column")
    return Columns(time, {}, digital)


def voltage_columns(cells: list[str], hints: Hints, path: Path) -> Columns:
    """The columns of Otii's file of voltages."""
    columns = [describe(index, cell) for index, cell in enumerate(cells)]
    found = _only(columns, "voltage") or _only(columns, "value")
    if not found:
        raise InputError(f"{path}: has no column of voltage")
    voltage = replace(found[0], scale=found[0].scale or 1.0)
    return Columns(_time(columns, hints, path), {"voltage": voltage}, {})
