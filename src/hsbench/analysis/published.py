"""Other people's figures, from `results/published/`. Each call returns a fresh table."""

import pandas as pd

from hsbench.paths import PUBLISHED

_MEMORY = ("flash", "static_ram", "peak_stack", "peak_heap")


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{name}.csv", encoding="utf-8")


def sources() -> pd.DataFrame:
    """Whom to credit: study, authors, title, published_in, data, setup."""
    return _table("sources")


def paper_results() -> pd.DataFrame:
    """One row for each of the paper's five configurations.

    The memory columns are in bytes and carry the names that `summary.json` uses.
    """
    return _table("paper-results").rename(columns={f"{name}_bytes": name for name in _MEMORY})


def paper_messages() -> pd.DataFrame:
    """One row a message: config, message (from 1), name, direction, frames and bytes by layer."""
    return _table("paper-messages")


def paper_lorawan() -> pd.DataFrame:
    """Time on air as the paper gives it: config, spreading_factor, time_on_air_s."""
    return _table("paper-lorawan")


def ietf_handshakes() -> pd.DataFrame:
    """The IETF draft's calculated payload bytes, by flight and in total."""
    return _table("ietf-handshakes")


def record_overheads() -> pd.DataFrame:
    """Bytes added to each protected message, by study and protocol."""
    return _table("record-overheads")


def restuccia() -> pd.DataFrame:
    """(D)TLS 1.2 and 1.3 on Mbed TLS: bytes, flash, heap and charge."""
    return _table("restuccia")


def hristozov() -> pd.DataFrame:
    """EDHOC's message sizes, and the time that static DH saves against signatures."""
    return _table("hristozov")


def trifonova() -> pd.DataFrame:
    """EDHOC's duration on an ESP32, by kind of authentication."""
    return _table("trifonova")
