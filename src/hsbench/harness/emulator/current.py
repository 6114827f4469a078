"""From what a board's CPU and radio do to the current that a meter would sample."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hsbench.harness.emulator import model
from hsbench.harness.emulator.spec import EmulatorSpec

SAMPLE_NS = round(1e9 / model.SAMPLE_RATE_HZ.value)


class _Consumer:
    """A part of the chip that draws one current in each of its states, and starts in state 0."""

    def __init__(self, currents_ma: Sequence[float]) -> None:
        self._currents_ma = np.array(currents_ma)
        self._changes = [0, 0]

    def add(self, changes: Sequence[int]) -> None:
        self._changes += changes

    def mean_ma(self, bounds_ns: NDArray[np.int64]) -> NDArray[np.float64]:
        """Between each two bounds. Time in each state is summed in whole nanoseconds, so a sample
        is the same however the trace is cut into pieces."""
        times_ns, states = np.array(self._changes).reshape(-1, 2).T
        latest = np.searchsorted(times_ns, bounds_ns, side="right") - 1
        inside = states[:, None] == np.arange(len(self._currents_ma))
        spent_ns = np.cumsum(inside * np.diff(times_ns, append=times_ns[-1])[:, None], axis=0)
        before_ns = np.vstack([np.zeros_like(spent_ns[0]), spent_ns])[latest]
        total_ns = before_ns + inside[latest] * (bounds_ns - times_ns[latest])[:, None]
        self._changes = self._changes[2 * latest[-1] :]
        shares = np.diff(total_ns, axis=0) / np.diff(bounds_ns)[:, None]
        return np.asarray((shares * self._currents_ma).sum(axis=1))


class Supply:
    """One board's supply current."""

    def __init__(self, spec: EmulatorSpec) -> None:
        self._cpu = _Consumer((0, spec.cpu_ma))
        self._radio = _Consumer((spec.radio_off_ma, spec.listen_ma, spec.transmit_ma))

    def add(self, cpu: Sequence[int], radio: Sequence[int]) -> None:
        """Each alternates the time of a change, in nanoseconds, and the new state."""
        self._cpu.add(cpu)
        self._radio.add(radio)

    def sample(self, start_ns: int, end_ns: int) -> NDArray[np.float64]:
        """The mean current of each sample period, in mA. What lies before `end_ns` is forgotten."""
        bounds_ns = np.arange(start_ns, end_ns + 1, SAMPLE_NS)
        return self._cpu.mean_ma(bounds_ns) + self._radio.mean_ma(bounds_ns)
