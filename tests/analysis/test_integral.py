"""The running totals agree with a sum in whole numbers, however the samples fall into blocks."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsbench.analysis.energy.integral import Integral, TotalsAtTimes
from hsbench.analysis.energy.intervals import Block


@given(
    rows=st.lists(
        st.tuples(st.integers(0, 4), st.none() | st.integers(-9, 99)), min_size=1, max_size=30
    ),
    data=st.data(),
)
def test_the_totals_at_any_time(rows, data):
    """A row has a width in seconds and a current. The expected totals count second by second."""
    seconds = [current_a for width_s, current_a in rows for _ in range(width_s)]
    asked_s = data.draw(st.lists(st.integers(0, len(seconds)), max_size=8))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(rows)), max_size=4)))
    widths_s, currents_a = np.array(rows, float).T
    bounds_s = np.append(0, widths_s.cumsum())
    integral, at_times = Integral(voltage_v=3), TotalsAtTimes(np.array(asked_s, float))
    for low, high in pairwise([0, *cuts, len(rows)]):
        values = {"current": currents_a[low:high]}
        integral.add(Block(bounds_s[low : high + 1], widths_s[low:high], values))
        at_times.read(integral)
    found = [*at_times.totals, integral.total]
    for time_s, totals in zip([*asked_s, len(seconds)], found, strict=True):
        charge_c = sum(filter(None, seconds[:time_s]))
        assert totals == pytest.approx([charge_c, 3 * charge_c, seconds[:time_s].count(None)])
