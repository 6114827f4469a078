"""The two things that a report is made of: tables and charts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from hsbench.analysis.markup import latex, markdown, markdown_table
from hsbench.analysis.report.names import on, shared_place, shown_name, unplaced
from hsbench.analysis.report.study import Row, records
from hsbench.analysis.report.style import doubts_of
from hsbench.analysis.run.doubts import provenance

ABSENT = "–"
INTERVALS = "± is the wider side of the mean's 95 % interval; a wide one is in brackets."
ERROR_BARS = "Error bars are 95 % intervals of the mean."
_LINES_PER_PAGE = 42
_WIDE_INTERVAL = 0.25
"""An interval that reaches further than this share of its mean is shown as "low to high"."""
_UNWRAPPED_CHARACTERS = 48
_TIME_OR_ENERGY = ("_ms", "_mj", "_years")


@dataclass(frozen=True)
class Column:
    key: str
    header: str
    digits: int | None = None
    """After the decimal point; None for text."""
    interval: bool = False
    """Whether the data has `key`_low and `key`_high."""
    optional: bool = False
    """Whether a column of numbers is hidden when they are all zero or absent."""
    words: Callable[[Row], str | None] | None = None
    """Writes the cell, where a fixed number of digits would not do."""

    def is_shown(self, rows: pd.DataFrame) -> bool:
        always = self.digits is not None and not self.optional
        return always or bool(rows[self.key].dropna().astype(bool).any())

    @property
    def keys(self) -> list[str]:
        return [self.key + end for end in (("", "_low", "_high") if self.interval else ("",))]

    def cell(self, row: Row) -> str:
        value = row[self.key]
        if pd.isna(value):
            return ABSENT
        if self.words:
            return self.words(row) or ABSENT
        if self.digits is None:
            return shown_name(self.key, value)
        text = f"{value:z,.{self.digits}f}"
        if not self.interval or pd.isna(row[f"{self.key}_low"]):
            return text
        low, high = row[f"{self.key}_low"], row[f"{self.key}_high"]
        margin = max(value - low, high - value)
        if margin > _WIDE_INTERVAL * abs(value) > 0:
            return f"{text} ({low:z,.{self.digits}f} to {high:z,.{self.digits}f})"
        if margin <= 1e-9 * abs(value):
            return text
        # Never rounded to zero, which would claim that the value is exact.
        return f"{text} ± {max(margin, 10**-self.digits):,.{self.digits}f}"


WHO = (Column("label", "Configuration"), Column("implementation", "Implementation"))
NOTE = Column("note", "Note")


def _origin(rows: pd.DataFrame) -> str:
    """The end of a caption: the chip and link that all rows share, and their sources."""
    return ". ".join(filter(None, [on(*shared_place(rows)), provenance(rows["source"])])) + "."


def _short_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with labels that leave out what `_origin` says."""
    if "label" not in rows:
        return rows
    return rows.assign(label=rows["label"].map(partial(unplaced, places=shared_place(rows))))


class Table:
    """`rows` needs a `source` column. If it has a `note` column, that is always shown. The values
    of the column `group_by` become subheadings."""

    def __init__(
        self,
        name: str,
        title: str,
        caption: str,
        rows: pd.DataFrame,
        columns: tuple[Column, ...],
        *,
        group_by: str | None = None,
    ) -> None:
        self.name, self.title, self.group_by = name, title, group_by
        modelled = "accuracy" in rows and any(c.key.endswith(_TIME_OR_ENERGY) for c in columns)
        accuracy = filter(None, rows["accuracy"].dropna().unique()) if modelled else ()
        self.caption = " ".join([caption, _origin(rows), *accuracy])
        if NOTE.key in rows and NOTE not in columns:
            columns += (NOTE,)
        # An empty column is not shown, but stays in the data.
        self.columns = [c for c in columns if c.is_shown(rows)]
        keys = [*filter(None, [group_by]), *(key for c in columns for key in c.keys), "source"]
        keys += (key for key in ("config", "chip", "link") if key in rows)
        self.data = rows[list(dict.fromkeys(keys))].reset_index(drop=True)

    def groups(self) -> dict[str, list[list[str]]]:
        """The rows of cells under each subheading. Without `group_by`, the only key is empty."""
        groups: dict[str, list[list[str]]] = {}
        for row in records(_short_labels(self.data)):
            heading = shown_name(self.group_by, row[self.group_by]) if self.group_by else ""
            groups.setdefault(heading, []).append([column.cell(row) for column in self.columns])
        return groups

    def to_markdown(self) -> str:
        header = [column.header for column in self.columns]
        numeric = [column.digits is not None for column in self.columns]
        blocks = [f"## {markdown(self.title)}"]
        for heading, rows in self.groups().items():
            blocks += [f"### {markdown(heading)}"] * bool(heading)
            blocks.append(markdown_table(header, rows, numeric))
        return "\n\n".join([*blocks, markdown(self.caption)]) + "\n"

    def _latex_alignment(self, column: Column) -> str:
        if column.digits is not None:
            return "r"
        longest = max(len(column.cell(row)) for row in records(self.data[[column.key]]))
        return "p{20em}" if longest > _UNWRAPPED_CHARACTERS else "l"

    def _latex_pages(self) -> Iterator[list[str]]:
        """The rows, in parts that fit a page. A group is split only if it is longer than one."""
        page: list[str] = []
        used = 0
        for heading, rows in self.groups().items():
            span = rf"\multicolumn{{{len(self.columns)}}}{{l}}"
            head = [rf"{span}{{\textbf{{{latex(heading)}}}}} \\"] * bool(heading)
            heights = [1 + (max(map(len, row)) - 1) // _UNWRAPPED_CHARACTERS for row in rows]
            for index, (row, height) in enumerate(zip(rows, heights, strict=True)):
                needed = height if index else min(sum(heights) + len(head), _LINES_PER_PAGE // 2)
                if page and used + needed > _LINES_PER_PAGE:
                    yield page
                    page, used = [], 0
                if index == 0 or not page:
                    page += head
                    used += len(head)
                page.append(" & ".join(map(latex, row)) + r" \\")
                used += height
        yield page

    def to_latex(self) -> str:
        """One LaTeX float for each page, scaled down if it is wider than the text."""
        layout = "".join(map(self._latex_alignment, self.columns))
        header = " & ".join(latex(column.header) for column in self.columns)
        first = rf"\caption{{{latex(self.title)}. {latex(self.caption)}}}\label{{tab:{self.name}}}"
        later = rf"\addtocounter{{table}}{{-1}}\caption[]{{{latex(self.title)}, continued.}}"
        lines = [r"% Needs \usepackage{graphicx}."]
        for index, rows in enumerate(self._latex_pages()):
            lines += [
                r"\begin{table*}\centering\footnotesize",
                later if index else first,
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{layout}}}",
                rf"\hline {header} \\ \hline",
                *rows,
                r"\hline\end{tabular}}\end{table*}",
            ]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    title: str
    description: str
    rows: pd.DataFrame
    plot: Callable[[pd.DataFrame], Figure]

    @property
    def caption(self) -> str:
        doubts = doubts_of(_short_labels(self.rows))
        return " ".join([self.description, _origin(self.rows), *doubts])

    def draw(self) -> Figure:
        """What the labels leave out goes in the footnote, so that the figure stands alone."""
        rows = _short_labels(self.rows)
        is_shortened = not rows["label"].equals(self.rows.get("full_label", self.rows["label"]))
        return self.plot(rows.assign(shared=on(*shared_place(rows))) if is_shortened else rows)


@dataclass(frozen=True)
class Omission:
    """A table or chart that these runs cannot give, and why."""

    title: str
    reason: str


Items = Iterator[Table | Chart | Omission]
