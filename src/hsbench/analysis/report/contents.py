"""What a report holds, in its order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hsbench.analysis.report import (
    literature,
    lorawan,
    matrix,
    paper,
    phases,
    ratios,
    sequence,
    timeline,
    traffic,
)
from hsbench.analysis.report.items import Chart, Items, Omission, Table
from hsbench.analysis.report.study import Study, make_study
from hsbench.analysis.run.folder import find_run_folders, load_runs

RESULTS = Path("results")

_SECTIONS: dict[str, Sequence[Callable[[Study], Items]]] = {
    "Overview": (matrix.overview,),
    "Bytes": (paper.sizes, lorawan.time_on_air),
    "Time and energy": (paper.time_and_energy, phases.by_phase),
    "Memory": (paper.memory,),
    "EDHOC against DTLS": (ratios.ratios_to_edhoc, ratios.like_for_like),
    "After the handshake": (traffic.sessions,),
    "Loss": (matrix.lossy_link,),
    "One handshake": (sequence.sequences, timeline.against_time),
    "Published figures": (literature.beside_the_paper, literature.other_studies),
    "Runs": (matrix.runs,),
}


@dataclass(frozen=True)
class Contents:
    study: Study
    sections: dict[str, list[Table | Chart]]
    omissions: list[Omission]

    @property
    def tables(self) -> list[Table]:
        return [i for items in self.sections.values() for i in items if isinstance(i, Table)]

    @property
    def charts(self) -> list[Chart]:
        return [i for items in self.sections.values() for i in items if isinstance(i, Chart)]

    @property
    def warnings(self) -> list[str]:
        runs = self.study.runs.items()
        return [f"{label}: {text}" for label, run in runs for text in run.summary["warnings"]]


def default_paths() -> list[Path]:
    """./results if it holds a run of the user's own; otherwise nothing."""
    found = find_run_folders(RESULTS) if RESULTS.is_dir() else []
    own = [folder for folder in found if not folder.is_relative_to(RESULTS / "reference")]
    return [RESULTS] if own else []


def load_study(paths: Sequence[Path], detail: Sequence[str] = ()) -> Study:
    return make_study(load_runs(paths), detail)


def assemble(study: Study) -> Contents:
    contents = Contents(study, {}, [])
    for heading, builders in _SECTIONS.items():
        for item in (item for build in builders for item in build(study)):
            if isinstance(item, Omission):
                contents.omissions.append(item)
            else:
                contents.sections.setdefault(heading, []).append(item)
    return contents
