"""Chips and links in the report's labels and sentences."""

import re
from collections.abc import Iterable

import pandas as pd

from hsbench.analysis.markup import one_line
from hsbench.runs.places import NAMES, place_name

_SHOWN_MARKS = NAMES | {f"to {chip}": f"to {name}" for chip, name in NAMES.items()}
_MARKS = re.compile(r"(?<= \()[^()]*(?=\))")
_HOLD_A_LABEL = ("label", "run", "heading", "kind", "cheaper_before", "cheaper_after")
"""The columns whose values are data too, and so keep the short names until they are shown."""


def shown_label(label: str) -> str:
    """Such as `dtls-rpk (Bluetooth LE)` for `dtls-rpk (ble)`. A sentence uses `place_name`."""
    return _MARKS.sub(lambda m: ", ".join(_SHOWN_MARKS.get(x, x) for x in m[0].split(", ")), label)


def shown_name(key: str, value: object) -> str:
    """A value of the column `key`, as the report shows it."""
    text = one_line(value)
    if key in ("chip", "link"):
        return place_name(text)
    return shown_label(text) if key in _HOLD_A_LABEL else text


def shared_place(rows: pd.DataFrame) -> list[str | None]:
    """The chip and the link that all rows have, with None for one that varies."""
    return [
        rows[key].iloc[0] if key in rows and rows[key].nunique(dropna=False) == 1 else None
        for key in ("chip", "link")
    ]


def unplaced(label: str, places: Iterable[str | None]) -> str:
    """The label without the marks of these chips and links, for where the reader is told them."""
    if not (found := re.fullmatch(r"(.*) \(([^()]*)\)( #\d+)?", label)):
        return label
    known = set(places)
    marks = ", ".join(mark for mark in found[2].split(", ") if mark not in known)
    return found[1] + f" ({marks})" * bool(marks) + (found[3] or "")


def listed(parts: Iterable[str]) -> str:
    """Such as "a, b and c", with each part once."""
    *first, last = dict.fromkeys(parts)
    return f"{', '.join(first)} and {last}" if first else last


def on(chip: str | None, link: str | None) -> str:
    """Where runs were made, to begin a sentence. It is empty if neither is known."""
    parts = (f"{word} {place_name(name)}" for word, name in (("on", chip), ("over", link)) if name)
    text = " ".join(parts)
    return text[:1].upper() + text[1:]
