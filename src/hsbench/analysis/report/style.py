"""The look of every figure, and saving one.

    with new_figure(rows, COLUMN_IN, 2.0) as figure:
        figure.subplots().plot(loss_pct, duration_ms, **line_style(0, BLUE))
    save_figure(figure, Path("figures"), "loss")

Text is never read as mathematics, so a user's `$` stays one. No global setting is changed.
"""

import itertools
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hsbench.analysis.markup import one_line
from hsbench.analysis.published import PAPER
from hsbench.analysis.report.names import shown_label
from hsbench.analysis.run.doubts import by_runs, provenance

COLUMN_IN, PAGE_IN = 3.5, 7.16
"""One column and both, of a two-column paper."""
FORMATS = ("pdf", "svg", "png")

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, YELLOW, BLACK = "#56B4E9", "#CC79A7", "#F0E442", "#000000"
INK, GREY, PALE = "#333333", "#8C8C8C", "#E4E4E4"
_PAPER_COLOURS = dict(zip(PAPER, (VERMILION, SKY, BLUE, ORANGE, GREEN), strict=True))
_OTHER_COLOURS = (PURPLE, "#332288", "#999933", "#882255", "#555555")  # three are Paul Tol's
FOOTNOTE: dict[str, Any] = {"x": 0.99, "ha": "right", "fontsize": 6, "color": INK}
_MARKERS = "os^Dv<>PX"
_DASHES = ("-", "--", ":", "-.")
_LOG_TICKS = ((60, (1,)), (20, (1, 3)), (4, (1, 2, 5)))
"""The ticks in each decade of an axis whose ends are more than this factor apart."""
_LABEL_CHARACTERS = 52
_FOOTNOTE_CHARACTERS_PER_INCH, _FOOTNOTE_LINE_IN, _MAX_FOOTNOTE_LINES = 21, 0.1, 12

_SETTINGS: dict[str, Any] = {
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # so that text is as wide in every format as it was laid out
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.titleweight": "normal",  # each further font adds half to the time that a PDF takes
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "hsbench",
}
# Without a date, the same figure gives the same file.
_METADATA: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each configuration. The paper's five keep theirs in every report."""
    wanted = list(dict.fromkeys(names))
    unused = [colour for name, colour in reversed(_PAPER_COLOURS.items()) if name not in wanted]
    repeated = itertools.cycle([*_PAPER_COLOURS.values(), *_OTHER_COLOURS])
    rest = itertools.chain(_OTHER_COLOURS, unused, repeated)
    return {name: _PAPER_COLOURS.get(name) or next(rest) for name in wanted}


def doubts_of(rows: pd.DataFrame) -> list[str]:
    """Rows whose labels leave out what their panel shows are named by their `full_label`."""
    names = rows["full_label" if "full_label" in rows else "label"]
    return by_runs(map(shown_label, names), rows["doubts"]) if "doubts" in rows else []


@contextmanager
def new_figure(
    rows: pd.DataFrame, width_in: float, height_in: float, doubts: Iterable[str] | None = None
) -> Iterator[Figure]:
    """A figure to draw on inside the block. Its footnote gives the sources of `rows`, what their
    column `shared` says of them all, and their doubts unless others are passed."""
    remarks = [*rows["shared"].head(1)] if "shared" in rows else []
    remarks += doubts_of(rows) if doubts is None else doubts
    characters = int(width_in * _FOOTNOTE_CHARACTERS_PER_INCH)
    lines = [line for text in remarks for line in textwrap.wrap(one_line(text), characters)]
    if len(lines) > _MAX_FOOTNOTE_LINES:
        lines[_MAX_FOOTNOTE_LINES:] = ["… The tables' notes have the rest."]
    height_in += _FOOTNOTE_LINE_IN * len(lines)
    with _styled():
        figure = Figure((width_in, height_in), layout="constrained")
        FigureCanvasAgg(figure)
        figure.supxlabel("\n".join([provenance(rows["source"]), *lines]), **FOOTNOTE)
        yield figure
        # Lay it out now: a figure that keeps its layout engine is drawn twice for each format.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)


def line_style(index: int, colour: str) -> dict[str, Any]:
    """Keywords for a figure's `index`th line, which stays distinct when printed in grey."""
    return {
        "color": colour,
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index // 5 % len(_DASHES)],
    }


def interval_mark() -> Line2D:
    """What stands for error bars in a legend."""
    return Line2D([], [], color=BLACK, lw=0.6, label="95 % interval")


def add_footnote(figure: Figure, line: str) -> None:
    if line not in (footnote := figure.get_supxlabel()):
        source, *doubts = footnote.split("\n")
        figure.supxlabel("\n".join([source, line, *doubts]), **FOOTNOTE)
        figure.set_figheight(figure.get_figheight() + _FOOTNOTE_LINE_IN)


def legend_above(figure: Figure, handles: Sequence[Any], labels: Iterable[object]) -> None:
    """Put a legend on top, in as many columns as the longest label leaves room for."""
    texts = [short_label(label) for label in labels]
    columns = legend_columns(texts, figure.get_figwidth())
    figure.legend(handles, texts, loc="outside upper center", ncols=columns)


def legend_columns(labels: Iterable[object], width_in: float) -> int:
    longest = max(len(short_label(label)) for label in labels)
    return max(1, int(width_in / (0.45 + 0.054 * longest)))


def legend_height_in(labels: Sequence[object], width_in: float) -> float:
    return 0.1 + 0.15 * math.ceil(len(labels) / legend_columns(labels, width_in))


def short_label(text: object) -> str:
    """A name that leaves room for the plot; a long one loses its middle."""
    line, half = shown_label(one_line(text)), _LABEL_CHARACTERS // 2
    return line if len(line) <= _LABEL_CHARACTERS else f"{line[: half - 1]}…{line[-half:]}"


def plain_log_ticks(axis: Axis, max_decades: int = 12) -> None:
    """Label a logarithmic axis 1, 10, 100, since the default labels need math text, which is off.
    Widen it if it would have only one label, and add "log scale" to its title, if it has one."""
    if title := axis.get_label_text():
        axis.set_label_text(
            f"{title[:-1]}, log scale)" if title[-1] == ")" else f"{title} (log scale)"
        )
    low, high = sorted(axis.get_view_interval())
    steps = next((steps for span, steps in _LOG_TICKS if high > span * low), (1, 1.5, 2, 3, 5, 7))
    steps = (1,) if max_decades <= 2 and steps == (1, 3) else steps  # the panel is narrow
    if steps == (1,) and math.floor(math.log10(high)) <= math.ceil(math.log10(low)):
        set_limits = axis.axes.set_xlim if axis is axis.axes.xaxis else axis.axes.set_ylim
        set_limits(10 ** math.floor(math.log10(low)), high)
    axis.set_major_locator(LogLocator(subs=steps, numticks=max_decades if high > 300 * low else 12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def figure_paths(folder: str | Path, name: str) -> list[Path]:
    return [Path(folder, f"{name}.{file_format}") for file_format in FORMATS]


def save_figure(figure: Figure, folder: str | Path, name: str) -> list[Path]:
    """Write `name`.pdf, .svg and .png."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = figure_paths(folder, name)
    with _styled():
        for path in paths:
            figure.savefig(path, metadata=_METADATA.get(path.suffix))
    return paths
