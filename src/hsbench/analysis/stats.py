"""Descriptions of a sample, with seeded bootstrap intervals."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_RESAMPLES = 2000
_SEED = 0
# Iglewicz and Hoaglin's modified z-score: 0.6745 (x - median) / MAD, beyond 3.5.
_OUTLIER_MADS = 3.5 / 0.6745


def describe(values: ArrayLike) -> dict[str, object] | None:
    """Mean, median, standard deviation and a 95 % interval of the mean; None without values."""
    sample = np.asarray(values, dtype=float)
    if sample.size == 0:
        return None
    rng = np.random.default_rng(_SEED)
    means = [rng.choice(sample, sample.size).mean() for _ in range(_RESAMPLES)]
    return {
        "mean": float(sample.mean()),
        "median": float(np.median(sample)),
        "sd": float(sample.std(ddof=1)) if sample.size > 1 else 0.0,
        "ci95": [float(bound) for bound in np.percentile(means, [2.5, 97.5])],
    }


def outliers(values: ArrayLike) -> NDArray[np.bool_]:
    """Which values lie far from the median."""
    sample = np.asarray(values, dtype=float)
    if sample.size == 0:
        return np.zeros(0, dtype=bool)
    distance = np.abs(sample - np.median(sample))
    return np.asarray(distance > _OUTLIER_MADS * np.median(distance))
