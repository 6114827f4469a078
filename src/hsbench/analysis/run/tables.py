"""The columns of the derived CSV files, and reading and writing them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from hsbench.analysis.run import evidence
from hsbench.analysis.run.manifest import write_whole
from hsbench.errors import InputError
from hsbench.roles import ROLES

LAYERS = ("mac_bytes", "sixlowpan_bytes", "coap_bytes", "content_bytes")
_COUNTS = ("messages", "frames", "bytes", *LAYERS, "air_bytes", "retries", "retransmissions")
_WINDOW = ("air_time_ms", "duration_ms", "energy_mj", "above_idle_mj", "charge_mc")
_TRAFFIC = (
    *("transaction_bytes", "transaction_air_bytes", "transaction_ms", "transaction_mj"),
    *("transaction_above_idle_mj", "request_overhead_bytes", "response_overhead_bytes"),
    "throughput_kbit_s",
)
METRICS = (*_COUNTS, *_WINDOW, *_TRAFFIC)
"""The columns of `handshakes.csv` that `summary.json` describes."""
PEAKS = tuple(f"{role}_peak_{kind}" for role in ROLES for kind in ("stack", "heap"))


def _typed(dtype: str, *names: str) -> dict[str, str]:
    return dict.fromkeys(names, dtype)


COLUMNS: Mapping[str, Mapping[str, str]] = {
    evidence.HANDSHAKES: {
        "handshake": "int64",
        **_typed("bool", "warmup", "ok", "outlier", "recovered"),
        **_typed("str", "reason", "last_message", "fingerprint"),
        **_typed("float64", *_COUNTS, "start_s", *_WINDOW, *PEAKS),
        **_typed("float64", "transactions", "early_transactions", *_TRAFFIC),
    },
    evidence.MESSAGES: {
        "handshake": "int64",
        **_typed("str", "kind", "name", "direction"),
        **_typed("bool", "name_inferred", "retransmission"),
        **_typed("int64", "frames", *LAYERS, "air_bytes", "retries"),
        **_typed("float64", "start_ms", "end_ms"),
    },
    evidence.PHASES: {
        "handshake": "int64",
        **_typed("str", "role", "phase"),
        **_typed("float64", "start_ms", "duration_ms", "energy_mj"),
    },
}


def make_table(name: str, rows: Iterable[Mapping[str, object]]) -> pd.DataFrame:
    columns = COLUMNS[name]
    return pd.DataFrame(list(rows), columns=list(columns)).astype(dict(columns))


def spreadsheet_text(value: object) -> object:
    """A cell that a spreadsheet will not take for a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def write_csv(path: Path, table: pd.DataFrame) -> None:
    safe = table.copy()
    for column in safe.select_dtypes(exclude=["number", "bool"]).columns:
        safe[column] = safe[column].map(spreadsheet_text)
    write_whole(path, safe.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def read_table(folder: Path, name: str) -> pd.DataFrame:
    """One of the derived tables; it is empty if the folder does not have it."""
    path = folder / name
    if not path.is_file():
        return make_table(name, [])
    columns = COLUMNS[name]
    try:
        table = pd.read_csv(path, dtype=dict(columns), keep_default_na=False, na_values=[""])
        return table[list(columns)]
    except (OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{path}: not the table that hsbench wrote ({error}); `hsbench analyze` writes it again"
        ) from error
