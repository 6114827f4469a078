"""`hsbench energy`: duration and energy of each marked window of a current trace."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from hsbench.analysis.energy import TraceResult, analyze_trace
from hsbench.harness.commands.common import finish, json_option
from hsbench.terminal import print_json, print_table

_FIGURES = {
    "duration_ms": "Duration (ms)",
    "energy_mj": "Energy (mJ)",
    "charge_mc": "Charge (mC)",
    "above_idle_mj": "Above idle (mJ)",
}


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--voltage", "voltage_v", type=float, metavar="V", help="Supply voltage, if not recorded."
)
@click.option(
    "--marker", metavar="NAME|FILE", help="The marker's channel, or a file of its edges or samples."
)
@click.option("--column", metavar="NAME", help="The column of current or power, if in doubt.")
@click.option("--unit", metavar="UNIT", help="Its unit, if the header has none: A, mA, uA, mW, ...")
@click.option("--time-unit", metavar="UNIT", help="If the header has none: s, ms, us or ns.")
@click.option(
    "--max-gap-ms",
    type=float,
    metavar="MS",
    help="Rows further apart have lost samples between them.  [default: from their spacing]",
)
@json_option
def command(path: Path, marker: str | None, as_json: bool, **options: Any) -> None:
    """Duration and energy of each marked window.

    PATH is a run folder, an Otii export, a PPK2 CSV or .ppk2 file, or any CSV with time, current or
    power, and a marker.
    """
    if marker is not None and (Path(marker).is_file() or marker.lower().endswith(".csv")):
        result = analyze_trace(path, marker_path=Path(marker), **options)
    else:
        result = analyze_trace(path, marker=marker, **options)
    if as_json:
        print_json(result.to_json())
    else:
        _print(result)
    finish(ok=result.complete, warnings=result.warnings)


def _figure(value: float | None) -> str | None:
    return None if value is None else f"{value:.3e}" if 0 < abs(value) < 1e-3 else f"{value:.4f}"


def _print(result: TraceResult) -> None:
    rows: list[Sequence[object]] = [
        (number, f"{window.start_s:.6f}", *(_figure(getattr(window, key)) for key in _FIGURES))
        for number, window in enumerate(result.windows, 1)
    ]
    columns = [
        [value for window in result.windows if (value := getattr(window, key)) is not None]
        for key in _FIGURES
    ]
    summaries: dict[str, Callable[[list[float]], float]] = {
        f"Mean of {len(columns[0])}": statistics.fmean,
        "SD": statistics.stdev,
    }
    if len(columns[0]) > 1:
        rows += [
            (name, "", *(_figure(summary(values) if values else None) for values in columns))
            for name, summary in summaries.items()
        ]
    facts = [f"{result.samples:,} samples over {result.recorded_s:g} s"]
    if result.voltage_v is not None:
        facts.append(f"{result.voltage_v:.3f} V")
    if result.idle_ma is not None:
        facts.append(f"idle at {_figure(result.idle_ma)} mA")
    if result.marker is not None:
        facts.append(f'windows from "{result.marker}"')
    print_table(", ".join(facts), ("Window", "Start (s)", *_FIGURES.values()), rows)
