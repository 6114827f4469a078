"""Work out a run's tables, memory and warnings from its evidence."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd

from hsbench.analysis.energy import Window, analyze_trace, integrate_spans
from hsbench.analysis.memory import analyze_map
from hsbench.analysis.run.agreement import check_against_earlier, check_evidence
from hsbench.analysis.run.air import read_air
from hsbench.analysis.run.connection import with_connections
from hsbench.analysis.run.judge import AttemptEvidence
from hsbench.analysis.run.marked import marked_attempts, users_network_key
from hsbench.analysis.run.network import network_costs, network_idle, network_key
from hsbench.analysis.run.own_memory import own_memory
from hsbench.analysis.run.summary import summarize
from hsbench.analysis.run.windows import from_trace
from hsbench.analysis.scenario.reports import peaks, report_table, scenario_warnings
from hsbench.analysis.stats import outliers
from hsbench.errors import InputError
from hsbench.roles import ROLES, Role
from hsbench.runs import evidence
from hsbench.runs.chips import ChipRecord
from hsbench.runs.manifest import Attempt, Manifest, Result, read_attempts
from hsbench.runs.places import place_name
from hsbench.runs.scenario import read_events
from hsbench.runs.summary import BoardMemory
from hsbench.runs.tables import Derived, counted, make_table, rounded
from hsbench.sniffer.dissect import Capture, read_capture


def _require(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path}: this evidence is missing, so the tables are left as they are")
    return path


def _marked_windows(
    folder: Path, manifest: Manifest, warnings: list[str]
) -> dict[Role, Sequence[Window]]:
    _require(evidence.current_path(folder, manifest.bench.measured))
    marked: dict[Role, Sequence[Window]] = {}
    for role in ROLES:
        if (path := evidence.current_path(folder, role)).is_file():
            marker = _require(evidence.marker_path(folder, role))
            volts, idle = manifest.bench.supply_v(role), network_idle(folder, manifest, role)
            trace = analyze_trace(path, voltage_v=volts, marker_path=marker, idle=idle)
            marked[role] = trace.windows
            # A user's images go on after the last window, and have an idle level of their own.
            if role == manifest.bench.measured and not manifest.config.firmware:
                warnings += trace.warnings
    return marked


def _capture(folder: Path, manifest: Manifest) -> Capture:
    key = users_network_key() if manifest.config.firmware else network_key(manifest)
    return read_capture(_require(folder / evidence.CAPTURE), network_key=key)


def _attempt_evidence(
    folder: Path,
    manifest: Manifest,
    attempts: Sequence[Attempt],
    capture: Capture | None,
    warnings: list[str],
) -> list[AttemptEvidence]:
    if not attempts:  # the instruments may never have started
        return []
    warnings += capture.warnings if capture else ()
    metered = manifest.bench.voltage_v is not None
    marked = _marked_windows(folder, manifest, warnings) if metered else {}
    if manifest.config.firmware:
        frames = capture.frames if capture else None
        return marked_attempts(folder, manifest, attempts, frames, marked, warnings)
    return [
        AttemptEvidence(
            manifest,
            attempt,
            read_air(capture.frames, attempt, manifest) if capture else None,
            {
                role: from_trace(windows, attempt, attempt.results[role])
                for role, windows in marked.items()
                if role in attempt.results
            },
        )
        for attempt in attempts
    ]


def _cycles(path: Path) -> dict[int, float]:
    """Each marked window's CPU cycles, by its start in µs. Only the emulator counts them."""
    if not path.is_file():
        return {}
    try:
        table = pd.read_csv(path, dtype=float)
        return {round(s * 1e6): n for s, n in zip(table["start_s"], table["cycles"], strict=True)}
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: not as hsbench wrote it ({error})") from error


def _handshakes(cases: Sequence[AttemptEvidence], cycles: Mapping[int, float]) -> pd.DataFrame:
    rows = []
    secrets: dict[str, int] = {}
    for case in cases:
        rows.append(case.handshake_row(secrets))
        if case.fingerprint is not None:
            secrets.setdefault(case.fingerprint, case.attempt.handshake)
    table = make_table(evidence.HANDSHAKES, rows)
    table["cycles"] = (table["start_s"] * 1e6).round().map(cycles)
    for metric in ("duration_ms", "energy_mj"):
        values = counted(table)[metric].dropna()
        table.loc[values.index[outliers(values.to_numpy())], "outlier"] = True
    return table


def _phases(folder: Path, manifest: Manifest, cases: Sequence[AttemptEvidence]) -> pd.DataFrame:
    rows = [row for role in ROLES for case in cases for row in case.phase_rows(role)]
    for role in ROLES:
        if traced := [row for row in rows if row["role"] == role and "span_s" in row]:
            path, spans_s = evidence.current_path(folder, role), [row["span_s"] for row in traced]
            energies_mj = integrate_spans(path, spans_s, voltage_v=manifest.bench.supply_v(role))
            for row, energy_mj in zip(traced, energies_mj, strict=True):
                row["energy_mj"] = energy_mj
    table = make_table(evidence.PHASES, rows)
    return table.sort_values("handshake", kind="stable", ignore_index=True)


def _map_sizes(path: Path, manifest: Manifest, role: Role, warnings: list[str]) -> dict[str, Any]:
    report = analyze_map(_require(path), declared=manifest.components.get(role))
    if not report.complete:
        raise InputError(f"{path}: cut short, so the tables are left as they are")
    warnings += report.warnings
    return report.figures()


def _added(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    total = dict(first)
    for key, value in second.items():
        if isinstance(value, Mapping):
            total[key] = _added(first.get(key, {}), value)
        else:
            total[key] = first.get(key, 0) + value
    return total


def _with_padding(
    figures: dict[str, Any], chip: ChipRecord, role: Role, warnings: list[str]
) -> dict[str, Any]:
    """Add the rest of the secure image's last regions to the whole image, as a component."""
    secure = figures["secure"]
    ram_bytes = secure["static_ram"] + (secure["peak_stack"] or 0)
    padding = chip.secure_padding(secure["flash"], ram_bytes)
    if not any(padding.values()):
        return figures
    warnings.append(
        f"the {role}'s whole image includes {padding['flash']} bytes of flash and "
        f"{padding['static_ram']} of RAM that pad its secure world to the "
        f"{place_name(chip.name)}'s regions"
    )
    return _added(figures, {"image": padding, "components": {"secure_padding": padding}})


def _static_memory(
    folder: Path, manifest: Manifest, role: Role, results: Sequence[Result], warnings: list[str]
) -> BoardMemory:
    """Under TrustZone each figure is the sum of both images, so that it compares with other runs,
    and `secure` is the secure image's share, with the calls that were made into it."""

    def most(counter: str) -> int | None:
        return max({getattr(result, counter) for result in results} - {None}, default=None)

    if manifest.config.firmware:
        return own_memory(folder, manifest, role, warnings)
    figures = _map_sizes(evidence.map_path(folder, role), manifest, role, warnings)
    if manifest.images[role].get("secure"):
        secure = _map_sizes(evidence.secure_map_path(folder, role), manifest, role, warnings)
        calls = {counter: most(counter) for counter in ("crossings", "traffic_crossings")}
        share = {**secure["image"], "peak_stack": most("secure_stack"), **calls}
        figures = {**_added(figures, secure), "secure": share}
        if chip := manifest.chips.get(role):
            figures = _with_padding(figures, chip, role, warnings)
    return cast(BoardMemory, figures)


def _growths_between_resets(attempts: Sequence[Attempt], role: Role) -> Iterator[list[int]]:
    """The heap's growth in each attempt, split where a problem made the board reset."""
    for troubled, stretch in itertools.groupby(attempts, lambda attempt: bool(attempt.problem)):
        if not troubled:
            yield [a.results[role].heap_growth for a in stretch if role in a.results]


def _is_leak(growths: Sequence[int]) -> bool:
    """Whether the heap reached a new height more than once, and still did in the later half. A
    cache that has filled up by then is no leak."""
    heights = itertools.accumulate(itertools.accumulate(growths), max, initial=0)
    rises = [after > before for before, after in itertools.pairwise(heights)]
    return sum(rises) > 1 and any(rises[len(rises) // 2 :])


def leak_warnings(attempts: Sequence[Attempt]) -> Iterator[str]:
    for role in ROLES:
        if growths := next(filter(_is_leak, _growths_between_resets(attempts, role)), None):
            # The first handshake may also hold what is allocated once.
            later = growths[1:]
            yield (
                f"the {role} leaks memory: its heap grew by {sum(later) / len(later):,.0f} bytes "
                "a handshake, so its peak heap depends on the length of the run"
            )


def _run_warnings(manifest: Manifest, attempts: Sequence[Attempt]) -> list[str]:
    notes = [f"the boards were reset because {reason}" for reason in manifest.recoveries]
    notes += leak_warnings(attempts)
    made = sum(not attempt.warmup for attempt in attempts)
    if not manifest.scenario and (manifest.status != "complete" or made < manifest.requested):
        cause = manifest.error or "it was killed, is still going, or has lost evidence"
        notes.append(f"the run ends after {made} of {manifest.requested} handshakes: {cause}")
    return notes


def extract(folder: Path, manifest: Manifest) -> Derived:
    check_evidence(folder, manifest)
    attempts = read_attempts(folder)
    warnings = _run_warnings(manifest, attempts)
    capture = _capture(folder, manifest) if attempts and manifest.bench.sniffer else None
    cases = _attempt_evidence(folder, manifest, attempts, capture, warnings)
    cases = with_connections(folder, manifest, cases)
    doubts = Counter(case.air.doubt for case in cases if case.air and case.air.doubt)
    warnings += (f"in {count} of {len(cases)} handshakes {why}" for why, count in doubts.items())
    results = {role: [a.results[role] for a in attempts if role in a.results] for role in ROLES}
    memory: dict[Role, BoardMemory] = {role: {} for role in ROLES}
    memory |= {r: _static_memory(folder, manifest, r, results[r], warnings) for r in manifest.roles}
    cycles = _cycles(evidence.cycles_path(folder, manifest.bench.measured))
    messages = (row for case in cases for row in case.message_rows())
    tables = {
        evidence.HANDSHAKES: rounded(_handshakes(cases, cycles)),
        evidence.MESSAGES: rounded(make_table(evidence.MESSAGES, messages)),
        evidence.PHASES: rounded(_phases(folder, manifest, cases)),
    }
    if manifest.scenario:
        events = list(read_events(folder))
        tables[evidence.REPORTS] = report_table(folder, manifest, events)
        memory |= {role: memory[role] | peaks(events, role) for role in manifest.roles}
        warnings += scenario_warnings(manifest, events)
    network = network_costs(folder, manifest, capture.frames if capture else None)
    notes = [text.replace(f"{folder}/", "") for text in warnings]
    derived = Derived(tables, memory, notes, network)
    if manifest.seal is None:
        check_against_earlier(folder, manifest, summarize(manifest, derived))
    return derived
