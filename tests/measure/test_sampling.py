import itertools
import math

import numpy as np
import pytest

from kernelsweep.measure.sampling import MAX_SAMPLES, interval, sample


def run(times, **options):
    """On a clock that moves by each sample."""
    now, times = [0.0], itertools.cycle(times)

    def batch():
        now[0] += (seconds := next(times))
        return [seconds]

    timing = sample(batch, clock=lambda: now[0], **options)
    return timing.stop_reason, len(timing.samples)


def test_each_reason_to_stop():
    assert run([1e-3, 1.001e-3]) == ("converged", 10)
    assert run([1e-4, 2e-4]) == ("max_samples", MAX_SAMPLES)
    assert run([1e-3, 2e-3], best=0.4e-3) == ("slow", 6)
    assert run([1, 2]) == ("budget", 3)
    assert run([20], deadline=60) == ("timeout", 1)


def test_one_fast_sample_keeps_a_point_in_the_race():
    assert run([1.5e-4, *[9e-4] * 20], best=1e-4)[0] != "slow"


@pytest.mark.parametrize("count", [3, 6, 10, 50, 200])
def test_the_interval_covers_the_true_median(count):
    draws = np.random.default_rng(count).lognormal(0, 0.05, (2000, count))
    covered = np.mean([low <= 1 <= high for low, high in map(interval, draws.tolist())])
    assert 0.935 < covered < 0.99


def test_one_sample_has_no_interval():
    assert all(map(math.isnan, interval([1.0])))


def test_patience_waits_for_enough_samples():
    def count(seconds_a_run):
        runs = []
        batch = lambda: [runs.append(None) or 1 + len(runs) / 10]  # noqa: E731
        return len(sample(batch, clock=lambda: seconds_a_run * len(runs), patience=5).samples)

    assert [count(0.3), count(1), count(60)] == [10, 6, 3]
