"""Where the shipped files are, and where the cache is."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the shipped files inside the package; a checkout has them at its top.
DATA_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
FIRMWARE = DATA_ROOT / "firmware"
CONFIGS = DATA_ROOT / "configs"
PUBLISHED = DATA_ROOT / "results" / "published"


def cache_dir(*parts: str) -> Path:
    """A folder in the user's cache (`HSBENCH_CACHE` moves it), created if absent."""
    root = os.environ.get("HSBENCH_CACHE") or user_cache_path("handshake-bench")
    folder = Path(root).resolve().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
