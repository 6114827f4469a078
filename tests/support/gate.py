"""Importing `gate_fixture` gives a test module the fixture `gate`."""

import pytest
from support.runs import write_run

from hsbench.analysis.gate.compare import compare
from hsbench.analysis.gate.thresholds import Thresholds

JITTER_MS = [198.0, 199.0, 200.0, 201.0, 202.0]


@pytest.fixture(name="gate")
def gate_fixture(tmp_path):
    """Writes a run on each side, and compares all that are there."""

    def run(base, new, limit_pct=5, metrics=(), *, paired=False, **flags):
        for side, options, seed in (("base", base, 1), ("new", new, 1 if paired else 2)):
            manifest = {"seed": seed, **options.get("manifest", {})}
            write_run(
                tmp_path / side, **{"duration_ms": JITTER_MS, **options, "manifest": manifest}
            )
        thresholds = Thresholds(fail_over_pct=limit_pct)
        return compare(tmp_path / "base", tmp_path / "new", thresholds, metrics, **flags)

    return run


def having(comparison, verdict):
    return {finding.label for finding in comparison.findings if finding.verdict == verdict}


def scaled(factor):
    return {"duration_ms": [value * factor for value in JITTER_MS]}
