"""Work out a run's summary from its tables."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

from hsbench.analysis.accuracy import run_accuracy
from hsbench.analysis.scenario.totals import totals
from hsbench.analysis.stats import describe
from hsbench.roles import ROLES, Role
from hsbench.runs import evidence, facts
from hsbench.runs.chips import caveats, is_chip_warning, misfits, shortfalls
from hsbench.runs.integrity import identity
from hsbench.runs.manifest import Manifest
from hsbench.runs.summary import (
    METRICS,
    BoardMemory,
    Failure,
    Metrics,
    PhaseMeans,
    Reliability,
    Summary,
)
from hsbench.runs.tables import UPKEEP, Derived, counted, make_table

_GROW_BY_WAITING = {
    **dict.fromkeys(("duration_ms", "energy_mj", "charge_mc"), "duration_ms"),
    **dict.fromkeys(("transaction_ms", "transaction_mj"), "transaction_ms"),
}
"""The metrics that grow while a sender waits for a timeout, each with its window's duration."""
_GROW_BY_RESENDING = (
    "air_bytes",
    "air_time_ms",
    "retries",
    "retransmissions",
    "above_idle_mj",
    "cycles",
    "transaction_air_bytes",
    "transaction_above_idle_mj",
)


def unseen_cost(manifest: Manifest, good: pd.DataFrame, metric: str) -> float:
    """What a handshake that times out may add to `metric`; 0 if the link loses nothing."""
    if not manifest.loss or good[metric].isna().all():
        return 0.0
    typical = abs(float(good[metric].median()))
    if metric in _GROW_BY_WAITING:
        traffic, window = manifest.config.traffic, _GROW_BY_WAITING[metric]
        shared_by = traffic.transactions if traffic and window == "transaction_ms" else 1
        window_ms = float(np.nan_to_num(good[window].median()))
        held_ms = 1e3 * manifest.bench.details.get("timer_hold_s", 0)
        waited_ms = (facts.timeout_ms(manifest.config) + held_ms) / shared_by
        return waited_ms * typical / window_ms if window_ms else 0.0
    return max(typical, float(metric == "retransmissions")) if metric in _GROW_BY_RESENDING else 0.0


def _number(value: float) -> float | None:
    return None if pd.isna(value) else float(value)


def _basis(manifest: Manifest) -> dict[str, str]:
    if manifest.source == "emulated":
        return {"bytes": "exact", "memory": "exact", "time": "modelled", "energy": "modelled"}
    if manifest.source == "host":
        return {"bytes": "measured", "memory": "measured", "time": "measured", "energy": "absent"}
    metered = manifest.bench.voltage_v is not None
    return {
        "bytes": "measured" if manifest.bench.sniffer else "absent",
        "memory": "measured",
        "time": "measured" if metered else "board timer",
        "energy": "measured" if metered else "absent",
    }


def _phase_means(phases: pd.DataFrame, good: pd.DataFrame) -> dict[str, PhaseMeans]:
    means: dict[str, PhaseMeans] = {}
    for role, rows in phases[phases["handshake"].isin(good["handshake"])].groupby("role"):
        totals = rows.groupby("phase")[["duration_ms", "energy_mj"]].sum(min_count=1)
        each = totals / rows["handshake"].nunique()
        means[str(role)] = {
            str(phase): {str(name): _number(value) for name, value in row.items()}
            for phase, row in each.iterrows()
        }
    return means


def _peaks(good: pd.DataFrame, role: Role) -> BoardMemory:
    highest = (good[f"{role}_peak_{kind}"].max() for kind in ("stack", "heap"))
    stack, heap = (None if pd.isna(value) else int(value) for value in highest)
    return {"peak_stack": stack, "peak_heap": heap}


def reliability(handshakes: pd.DataFrame) -> Reliability:
    """The figures that matter on a lossy link. Failed attempts cost energy too."""
    attempts, good = handshakes[~handshakes["warmup"]], counted(handshakes)
    spent_mj = float(attempts["energy_mj"].sum(skipna=False))
    return {
        "success_rate": len(good) / len(attempts) if len(attempts) else None,
        "duration_p95_ms": _number(float(good["duration_ms"].quantile(0.95))),
        "energy_per_success_mj": _number(spent_mj / len(good)) if len(good) else None,
    }


def _setup_warnings(manifest: Manifest, summary: Summary) -> Iterator[str]:
    if manifest.bench.voltage_v is None and manifest.source == "hardware":
        yield "no meter: there is no energy, and durations are from the board's own timer"
    if manifest.config.dtls.trust_any_peer:
        yield "peers are not verified: this build is insecure, and only replicates a study"
    if not manifest.bench.sniffer:
        yield "no sniffer: there are no bytes, and frames are as the boards counted them"
    yield from misfits(manifest.chips, summary)
    yield from caveats(manifest.chips)
    if manifest.os == "modem" and facts.over_tcp(manifest.config):
        yield "on the modem port, only the image's memory has lwIP, and images cannot be flashed"
    elif manifest.os == "modem":
        yield "on the modem port, memory leaves out a network stack and images cannot be flashed"
    resent = summary["retransmissions"]
    if manifest.source == "emulated" and not manifest.loss and resent and resent["mean"]:
        yield (
            "timers fired on a link that lost nothing, because the peer or the link was slower "
            "than they allow; the bytes and times include what was sent again"
        )


def summarize(manifest: Manifest, derived: Derived) -> Summary:
    handshakes, phases = derived.tables[evidence.HANDSHAKES], derived.tables[evidence.PHASES]
    attempts = handshakes[~handshakes["warmup"]]
    good = counted(handshakes)
    failures = handshakes.loc[~handshakes["ok"], ["handshake", "reason", "last_message"]]
    metrics = {m: describe(good[m].dropna(), unseen_cost(manifest, good, m)) for m in METRICS}
    memory = {role: derived.memory[role] | _peaks(good, role) for role in ROLES}
    scenario = None
    if manifest.scenario:
        reports = derived.tables.get(evidence.REPORTS, make_table(evidence.REPORTS, []))
        scenario = totals(manifest.scenario, reports)
        memory = {role: memory[role] | derived.memory[role] for role in ROLES}
    summary: Summary = {
        "format": evidence.FORMAT,
        **identity(manifest),
        "basis": _basis(manifest),
        "accuracy": run_accuracy(manifest),
        "protocol": manifest.config.protocol,
        "group": manifest.config.group,
        "setup": manifest.setup.model_dump(),
        "status": manifest.status,
        "handshakes": {
            "requested": 0 if scenario else manifest.requested,
            "ok": len(good),
            "failed": len(attempts) - len(good),
            "warmup": len(handshakes) - len(attempts),
            "outliers": int(good["outlier"].sum()),
        },
        "failures": cast(list[Failure], failures.fillna("").to_dict("records")),
        **cast(Metrics, metrics),
        "cpu_ms": describe(good["cpu_ms"].dropna()),
        "upkeep": {name: found for name in UPKEEP if (found := describe(good[name].dropna()))},
        **reliability(handshakes),
        "phases": _phase_means(phases, good),
        "memory": memory,
        "does_not_fit": shortfalls(manifest.chips, memory),
        "network": derived.network,
        "scenario": scenario,
        "warnings": [],
    }
    if summary["does_not_fit"]:
        summary["basis"] |= {"time": "absent", "energy": "absent"}
    earlier = (text for text in derived.warnings if not is_chip_warning(text, manifest.chips))
    summary["warnings"] = list(dict.fromkeys([*earlier, *_setup_warnings(manifest, summary)]))
    return summary
