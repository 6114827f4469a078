"""Runs points in a worker, local or Dask's, which keeps its emulator from one point to the next."""

import contextlib
import threading
from dataclasses import dataclass, field
from pathlib import Path

from hsbench.analysis.run import evidence
from hsbench.analysis.run.derive import derive
from hsbench.analysis.run.manifest import Series
from hsbench.harness.bench.interfaces import Bench
from hsbench.harness.bench.opening import open_bench
from hsbench.harness.bench.spec import BenchSpec
from hsbench.harness.build.pair import build_pair
from hsbench.harness.build.recipe import Checkouts
from hsbench.harness.run.plan import Plan
from hsbench.harness.run.recording import Recording
from hsbench.harness.sweep.grid import Point
from hsbench.terminal import quietly

RETURNED = (evidence.HANDSHAKES, evidence.MANIFEST)
Files = dict[str, str]
"""What goes back to the sweep, whose disk a worker need not share: file name to text."""


@dataclass
class _Kept:
    spec: BenchSpec
    stack: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    def __post_init__(self) -> None:
        self.bench: Bench = self.stack.enter_context(open_bench(self.spec))


_idle: list[_Kept] = []
_lock = threading.Lock()


def _take(spec: BenchSpec) -> _Kept:
    with _lock:
        for kept in _idle:
            if kept.spec == spec:
                _idle.remove(kept)
                return kept
    return _Kept(spec)


def release_benches() -> None:
    with _lock:
        while _idle:
            _idle.pop().stack.close()


def run_point(point: Point, out: Path) -> Files:
    """Leaves the run folder below `out`, on the worker's disk."""
    with quietly():
        plan = Plan(
            config=point.config,
            images=build_pair(point.config, "bare", Checkouts()),
            port="bare",
            handshakes=point.handshakes,
            seed=point.seed,
            series=Series(id=point.key),
            out=out,
            loss=point.loss,
        )
        kept = _take(point.bench)
        with contextlib.ExitStack() as on_error:
            on_error.push(kept.stack)
            recording = Recording(kept.bench, point.bench, plan)
            recording.record()
            on_error.pop_all()
    with _lock:
        _idle.append(kept)
    derive(recording.folder)
    return {name: (recording.folder / name).read_text(encoding="utf-8") for name in RETURNED}
