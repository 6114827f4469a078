"""Pair two sets of runs, and judge every metric of every pair."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsbench.analysis.gate import manifests
from hsbench.analysis.gate.metrics import Metric, select
from hsbench.analysis.gate.thresholds import Thresholds
from hsbench.analysis.gate.verdicts import FAILING, Finding, Question, judge
from hsbench.analysis.readings import fault, memory_bytes, sample
from hsbench.analysis.run import evidence
from hsbench.analysis.run.folder import Run, load_runs
from hsbench.errors import InputError
from hsbench.roles import ROLES, Role
from hsbench.settings import nearest

_ENOUGH_HANDSHAKES = 5
"""Fewer may all hit a timeout on one side and none on the other."""


@dataclass(frozen=True)
class Outcome:
    """What became of a configuration as a whole."""

    config: str
    base_source: str | None
    new_source: str | None
    problem: str | None
    """Why it fails the gate, whatever its metrics say."""


@dataclass(frozen=True)
class Comparison:
    false_alarm_pct: float
    configs: list[Outcome]
    findings: list[Finding]
    differences: list[manifests.Difference]
    warnings: list[str]

    @property
    def ok(self) -> bool:
        failing = any(finding.verdict in FAILING for finding in self.findings)
        return not failing and not any(outcome.problem for outcome in self.configs)

    def to_json(self) -> dict[str, Any]:
        return {"format": evidence.FORMAT, "ok": self.ok, **asdict(self)}


def _values(run: Run, metric: Metric, role: Role | None) -> NDArray[np.float64]:
    if role is None:
        return sample(run, metric.name)
    size = memory_bytes(run, role, metric.name)
    return np.array([] if math.isnan(size) else [size])


def _questions(
    base: Run, new: Run, metrics: Sequence[Metric], thresholds: Thresholds
) -> Iterator[Question]:
    for metric in metrics:
        limit_pct = thresholds.limit_pct(new.name, metric)
        for role in ROLES if metric.kind == "memory" else (None,):
            before, after = _values(base, metric, role), _values(new, metric, role)
            # A run without a good handshake fails as a whole, not once more for each metric.
            if after.size or (before.size and new.summary["handshakes"]["ok"]):
                yield Question(new.name, metric, role, limit_pct, before, after)


def _refuse_mixed_sources(base: Run, new: Run, metrics: Sequence[Metric]) -> None:
    modelled = [metric.name for metric in metrics if metric.modelled]
    if modelled and base.manifest.source != new.manifest.source:
        raise InputError(
            f"{base.folder} is {base.manifest.source} and {new.folder} is {new.manifest.source}: "
            "the emulated bench only models time and energy, so they cannot be compared with "
            f"hardware's ({', '.join(modelled)}); use --metrics sizes,memory"
        )


def _outcome(name: str, base: Run | None, new: Run | None) -> Outcome:
    problem = fault(new) if new else "missing from the new runs"
    if base and not problem and not base.summary["handshakes"]["ok"]:
        problem = "the baseline has no good handshake to compare with"
    base_source, new_source = (run.manifest.source if run else None for run in (base, new))
    return Outcome(name, base_source, new_source, problem)


def _warnings(
    before: dict[str, Run], after: dict[str, Run], findings: list[Finding], thresholds: Thresholds
) -> Iterator[str]:
    for name, new in after.items():
        if (base := before.get(name)) is None:
            yield f"{name} has no baseline, so only its handshakes' success is checked"
            continue
        if base.name != name:
            yield f"two different configurations are compared: {base.name} and {name}"
        if base.folder.resolve() == new.folder.resolve():
            yield f"{name}: both sides are the same run"
        if problem := fault(base):
            yield f"{name}, baseline: {problem}"
        fewest = min(run.summary["handshakes"]["ok"] for run in (base, new))
        if 1 < fewest < _ENOUGH_HANDSHAKES:
            yield f"with under {_ENOUGH_HANDSHAKES} handshakes, the false-alarm rate may not hold"
        if fewest == 1:
            yield (
                f"{name}: one handshake gives no interval, so sizes are compared directly, "
                "and time and energy are not judged"
            )
    for name in sorted(thresholds.configs.keys() - before.keys() - after.keys()):
        yield f'the thresholds name "{name}", which did not run; {nearest(name, after)}'
    if unproven := sum(finding.verdict == "unproven" for finding in findings):
        yield f"{unproven} past the threshold in the mean only; more handshakes would tell"
    if findings and all(finding.threshold_pct is None for finding in findings):
        yield "no metric has a threshold, so none can fail; see --fail-over and --thresholds"


def compare(
    base: Path, new: Path, thresholds: Thresholds, metrics: Sequence[str] = ()
) -> Comparison:
    """Configurations are paired by name. Two single run folders are paired whatever their names."""
    chosen = select(metrics or thresholds.named())
    before, after = ({run.name: run for run in load_runs([path])} for path in (base, new))
    if all((path / evidence.MANIFEST).is_file() for path in (base, new)):
        before = dict(zip(after, before.values(), strict=True))
    pairs = [(run, after[name]) for name, run in before.items() if name in after]
    for pair in pairs:
        _refuse_mixed_sources(*pair, chosen)
    outcomes = [_outcome(name, before.get(name), after.get(name)) for name in before | after]
    questions = [question for pair in pairs for question in _questions(*pair, chosen, thresholds)]
    comparable = any(question.base.size for question in questions)
    if not comparable and not any(outcome.problem for outcome in outcomes):
        names = ", ".join(metric.name for metric in chosen)
        raise InputError(f"{base}: nothing to compare, since no run there has {names}")
    findings = judge(questions, thresholds.false_alarm_pct)
    warnings = list(dict.fromkeys(_warnings(before, after, findings, thresholds)))
    return Comparison(
        thresholds.false_alarm_pct, outcomes, findings, manifests.differences(pairs), warnings
    )
