"""A sweep's handshakes as one tidy table."""

from collections.abc import Sequence

import pandas as pd

from hsbench.analysis.run.summary import counted, reliability

CURVE = ("config", "implementation", "certificate_bytes", "loss")
POINT = (*CURVE, "seed")
_MEANS = ("energy_mj", "bytes", "air_bytes", "retries", "retransmissions")
_FIGURES = (
    *("source", "attempts", "ok", "success_rate", "duration_median_ms", "duration_p95_ms"),
    *("energy_per_success_mj", *_MEANS),
)


def tidy(attempts: pd.DataFrame, by: Sequence[str] = POINT) -> pd.DataFrame:
    """One row for each value of `by`; with `CURVE`, the seeds are pooled."""
    rows = []
    for key, group in attempts.groupby(list(by), sort=False, dropna=False):
        good = counted(group)
        rows.append(
            {
                **dict(zip(by, key, strict=True)),
                "source": "emulated",
                "attempts": int((~group["warmup"]).sum()),
                "ok": len(good),
                "duration_median_ms": good["duration_ms"].median(),
                **reliability(group),
                **{name: good[name].mean() for name in _MEANS},
            }
        )
    return pd.DataFrame(rows, columns=[*by, *_FIGURES])
