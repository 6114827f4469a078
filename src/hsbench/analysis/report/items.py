"""The two things that a report is made of: tables and charts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from hsbench.analysis.markup import latex, markdown, markdown_table, one_line
from hsbench.analysis.readings import provenance
from hsbench.analysis.report.study import Row, records

ABSENT = "–"
INTERVALS = "± is the wider side of the mean's 95 % interval."
_ROWS_A_PAGE = 55
_UNWRAPPED_CHARACTERS = 48


@dataclass(frozen=True)
class Column:
    key: str
    header: str
    digits: int | None = None
    """After the decimal point; None for text."""
    interval: bool = False
    """Whether the data has `key`_low and `key`_high."""

    @property
    def keys(self) -> list[str]:
        return [self.key + end for end in (("", "_low", "_high") if self.interval else ("",))]

    def cell(self, row: Row) -> str:
        value = row[self.key]
        if pd.isna(value):
            return ABSENT
        if self.digits is None:
            return one_line(value)
        text = f"{value:z,.{self.digits}f}"
        if not self.interval or pd.isna(row[f"{self.key}_low"]):
            return text
        margin = max(value - row[f"{self.key}_low"], row[f"{self.key}_high"] - value)
        if margin <= 1e-9 * abs(value):
            return text
        # Never rounded to zero, which would claim that the value is exact.
        return f"{text} ± {max(margin, 10**-self.digits):,.{self.digits}f}"


WHO = (Column("label", "Configuration"), Column("implementation", "Implementation"))
NOTE = Column("note", "Note")


class Table:
    """`rows` has a `source` column, and `group_by` names one whose values head runs of rows."""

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
        self.caption = f"{caption} {provenance(rows['source'])}."
        # A column with nothing to say is not shown, but stays in the data.
        self.columns = [
            c for c in columns if c.digits is not None or rows[c.key].astype(bool).any()
        ]
        keys = [*filter(None, [group_by]), *(key for c in columns for key in c.keys), "source"]
        self.data = rows[list(dict.fromkeys(keys))].reset_index(drop=True)

    def groups(self) -> Iterator[tuple[str, list[list[str]]]]:
        """Each heading, which is empty if there is none, and the cells under it."""
        groups: dict[str, list[list[str]]] = {}
        for row in records(self.data):
            heading = one_line(row[self.group_by]) if self.group_by else ""
            groups.setdefault(heading, []).append([column.cell(row) for column in self.columns])
        yield from groups.items()

    def to_markdown(self) -> str:
        header = [column.header for column in self.columns]
        numeric = [column.digits is not None for column in self.columns]
        blocks = [f"## {markdown(self.title)}"]
        for heading, rows in self.groups():
            blocks += [f"### {markdown(heading)}"] * bool(heading)
            blocks.append(markdown_table(header, rows, numeric))
        return "\n\n".join([*blocks, markdown(self.caption)]) + "\n"

    def _latex_alignment(self, column: Column) -> str:
        if column.digits is not None:
            return "r"
        longest = max(len(column.cell(row)) for row in records(self.data[[column.key]]))
        return "p{20em}" if longest > _UNWRAPPED_CHARACTERS else "l"

    def _latex_rows(self) -> list[str]:
        lines = []
        for heading, rows in self.groups():
            if heading:
                span = rf"\multicolumn{{{len(self.columns)}}}{{l}}"
                lines.append(rf"{span}{{\textbf{{{latex(heading)}}}}} \\")
            lines += [" & ".join(map(latex, row)) + r" \\" for row in rows]
        return lines

    def to_latex(self) -> str:
        """A float that shrinks to the text's width, or a `longtable` if it would pass a page."""
        layout = "".join(map(self._latex_alignment, self.columns))
        caption = (
            rf"\caption{{{latex(self.title)}. {latex(self.caption)}}}\label{{tab:{self.name}}}"
        )
        header = " & ".join(latex(column.header) for column in self.columns)
        head, rows = rf"\hline {header} \\ \hline", self._latex_rows()
        if len(rows) > _ROWS_A_PAGE:
            lines = [
                r"% Needs \usepackage{longtable} and a one-column page.",
                r"\begingroup\scriptsize\setlength{\tabcolsep}{2pt}",
                rf"\begin{{longtable}}{{{layout}}}",
                *(rf"{caption} \\", rf"{head} \endfirsthead", rf"{head} \endhead", *rows),
                r"\hline\end{longtable}\endgroup",
            ]
        else:
            lines = [
                r"% Needs \usepackage{graphicx}.",
                *(r"\begin{table*}\centering\footnotesize", caption),
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *(rf"\begin{{tabular}}{{{layout}}}", head, *rows),
                r"\hline\end{tabular}}\end{table*}",
            ]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Omission:
    """What the runs do not allow, and why."""

    title: str
    reason: str


Items = Iterator[Table | Chart | Omission]
