import pytest
from synthetic import record

from kernelsweep.store.index import summarise
from kernelsweep.study.config import Measure
from kernelsweep.study.estimate import MOST_JOBS, Estimate
from kernelsweep.study.identity import Point


def problems(count, variants=2):
    return [[Point(f"{n} {i}", "cpu", {"n": n}, {"i": i}) for i in range(variants)] for n in range(count)]


def sizes(groups, walls, runtime=None, **measure):
    stored = {key: summarise(record(key, 1, wall_seconds=wall - 0.005)) for key, wall in walls.items()}
    points = [point for group in groups for point in group]
    return Estimate(points, stored, "cpu", Measure(**measure)).sizes(groups, runtime)


def test_each_problem_is_sized_by_its_own_points_and_a_new_one_by_the_slowest():
    assert sizes(problems(3), {}) == [240] * 3
    assert sizes(problems(3), {"0 0": 0.125, "1 1": 20}) == pytest.approx([1920, 90, 90], abs=1)


def test_the_points_from_before_an_edit_count():
    assert sizes(problems(1), {"old": 0.25}) == pytest.approx([960], abs=1)


def test_a_job_fills_half_its_runtime_at_most():
    assert sizes(problems(1), {}, runtime=2) == [60]
    assert sizes(problems(1), {"0 0": 500}, runtime=2) == [1]


def test_jobs_grow_before_they_become_too_many():
    assert sizes(problems(4 * MOST_JOBS), {"0 0": 500}, runtime=2)[0] == 8


def test_a_large_problem_is_split_evenly():
    assert sizes([*problems(1, 500), *problems(1, 250)], {}) == [250, 250]


def test_a_given_size_holds():
    assert sizes(problems(1), {"0 0": 500}, shard_size=7) == [7]
