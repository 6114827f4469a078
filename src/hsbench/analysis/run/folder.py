"""Find analysed runs, and load them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hsbench.analysis.run import evidence
from hsbench.analysis.run.manifest import Manifest, read_json, read_manifest
from hsbench.analysis.run.summary import Summary, summarize
from hsbench.analysis.run.tables import read_table
from hsbench.errors import InputError
from hsbench.roles import ROLES

_SEARCH_PATTERNS = tuple("*/" * depth + evidence.MANIFEST for depth in range(3))


@dataclass(frozen=True, eq=False)
class Run:
    """One configuration's result. Of a run in rounds, `folder` is the first round's, whose
    handshakes keep their numbers; those of later rounds follow on."""

    folder: Path
    manifest: Manifest
    summary: Summary
    handshakes: pd.DataFrame
    messages: pd.DataFrame
    phases: pd.DataFrame

    @property
    def name(self) -> str:
        return self.manifest.config.name


def load_run(folder: Path) -> Run:
    """A run that was cut short before its analysis loads as one without handshakes."""
    manifest = read_manifest(folder)
    absent = [n for n in (evidence.SUMMARY, evidence.HANDSHAKES) if not (folder / n).is_file()]
    remedy = f"has no {' or '.join(absent)}; `hsbench analyze` derives what its evidence gives"
    if absent and manifest.status == "complete":
        raise InputError(f"{folder}: {remedy}")
    handshakes, messages, phases = (
        read_table(folder, name)
        for name in (evidence.HANDSHAKES, evidence.MESSAGES, evidence.PHASES)
    )
    unknown = {"memory": {role: {} for role in ROLES}, "warnings": [f"the run {remedy}"]}
    saved: Summary = unknown if absent else read_json(folder / evidence.SUMMARY)
    try:
        memory = {role: dict(saved["memory"][role]) for role in ROLES}
        warnings = list(saved["warnings"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder / evidence.SUMMARY}: not the summary that hsbench wrote; "
            "`hsbench analyze` writes it again"
        ) from error
    summary = summarize(manifest, handshakes, phases, memory, warnings)
    return Run(folder, manifest, summary, handshakes, messages, phases)


def pool_rounds(rounds: Sequence[Run]) -> Run:
    """The rounds of one configuration as one run. It is complete only if all are there."""
    first = rounds[0]
    if first.manifest.series.rounds == 1:
        return first
    offsets = [sum(len(run.handshakes) for run in rounds[:index]) for index in range(len(rounds))]

    def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
        shifted = (
            table.assign(handshake=table["handshake"] + offset)
            for table, offset in zip(tables, offsets, strict=True)
        )
        return pd.concat(shifted, ignore_index=True)

    warnings = list(dict.fromkeys(w for run in rounds for w in run.summary["warnings"]))
    statuses = [run.manifest.status for run in rounds if run.manifest.status != "complete"]
    if len(rounds) < first.manifest.series.rounds:
        warnings.append(f"only {len(rounds)} of {first.manifest.series.rounds} rounds are here")
        statuses.append("interrupted")
    manifest = first.manifest.model_copy(
        update={
            "requested": sum(run.manifest.requested for run in rounds),
            "status": statuses[0] if statuses else "complete",
        }
    )
    handshakes = joined(run.handshakes for run in rounds)
    phases = joined(run.phases for run in rounds)
    summary = summarize(manifest, handshakes, phases, first.summary["memory"], warnings)
    return Run(
        first.folder, manifest, summary, handshakes, joined(r.messages for r in rounds), phases
    )


def find_run_folders(path: Path) -> list[Path]:
    """`path` if it is a run folder; otherwise those up to two levels below it."""
    if not path.is_dir():
        raise InputError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}")
    if (path / evidence.MANIFEST).is_file():
        return [path]
    return sorted(found.parent for pattern in _SEARCH_PATTERNS for found in path.glob(pattern))


def _newest(folders: Iterable[Path]) -> list[Run]:
    series: dict[tuple[str, str], list[tuple[Manifest, Path]]] = {}
    manifests = ((read_manifest(folder), folder) for folder in folders)
    for manifest, folder in sorted(manifests, key=lambda pair: pair[0].created):
        series.setdefault((manifest.config.name, manifest.series.id), []).append((manifest, folder))
    newest = {name: rounds for (name, _), rounds in series.items()}
    return [pool_rounds([load_run(folder) for _, folder in rounds]) for rounds in newest.values()]


def load_runs(paths: Iterable[Path]) -> list[Run]:
    """Each path is a run folder, or a folder of runs, which stands for the newest run of each
    configuration in it. A `reference` set inside such a folder is left out."""
    runs: list[Run] = []
    for path in paths:
        folders = [
            folder
            for folder in find_run_folders(path)
            if folder.relative_to(path).parts[:1] != ("reference",)
        ]
        if not folders:
            raise InputError(f"{path}: holds no run")
        runs += _newest(folders)
    return runs
