"""How often the gate trips on simulated runs, with and without a regression."""

import pytest
from support.trials import SHAPES, paired_trip_rate, trip_rate


@pytest.mark.parametrize("shape", SHAPES)
def test_false_alarms_stay_within_the_stated_rate(shape):
    # Uncorrected, ten figures would trip 40 % of the time. 0.08 is 5 % and two standard errors.
    assert trip_rate(shape, (10, 10), figures=10, limit_pct=0, trials=200) <= 0.08


def test_the_paired_gate_catches_half_a_per_cent_in_five_handshakes():
    options = {"figures": 40, "trials": 10, "regression_pct": 0.5}
    assert paired_trip_rate("normal, SD 2 %", 5, redrawn=0, **options) == 1


@pytest.mark.matrix
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("redrawn", [0.2, 1])
def test_false_alarm_rates_of_the_paired_gate(shape, redrawn):
    rate = paired_trip_rate(shape, 5, redrawn=redrawn, figures=10, trials=1000)
    print(f"\n{shape}, {redrawn:.0%} drawn again: {rate:.1%}")
    assert rate <= 0.064  # 5 % and two standard errors


def test_ten_per_cent_trips_a_five_per_cent_gate():
    options = {"figures": 40, "limit_pct": 5, "trials": 20}
    assert trip_rate("normal, SD 2 %", (20, 20), regression_pct=10, **options) == 1
    assert trip_rate("normal, SD 2 %", (20, 20), **options) == 0


@pytest.mark.matrix
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (5, 5), (20, 20), (5, 20), (20, 5)])
def test_false_alarm_rates(shape, sizes):
    rate = trip_rate(shape, sizes, figures=10, limit_pct=0, trials=1000)
    print(f"\n{shape}, {sizes}: {rate:.1%}")
    if max(sizes) < 5 and shape.startswith("timeouts"):
        pytest.xfail("so few handshakes cannot show a rare timeout, and the gate warns of that")
    assert rate <= 0.064  # 5 % and two standard errors


@pytest.mark.matrix
@pytest.mark.parametrize(("size", "least"), [(5, 0.1), (10, 0.8), (20, 0.99)])
def test_detection_rates(size, least):
    options = {"figures": 40, "limit_pct": 5, "trials": 200, "regression_pct": 10}
    rate = trip_rate("normal, SD 2 %", (size, size), **options)
    print(f"\n{size} handshakes: {rate:.1%}")
    assert rate >= least
