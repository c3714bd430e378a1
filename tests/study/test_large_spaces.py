import itertools
import statistics
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep import KernelsweepError
from kernelsweep.study.axes import Axis, Schema
from kernelsweep.study.config import parse
from kernelsweep.study.document import Document, as_typed
from kernelsweep.study.grid import Space
from kernelsweep.study.surrogate import ROUND, propose

SCHEMA = Schema("", {"cpu": {name: Axis(name, "tuning", [{"type": "integer"}], 0) for name in "abcdef"}})
HUGE = {name: {"from": 1, "to": 10**9, "step": 1} for name in "abc"}


def space(**study):
    document = Document.of(as_typed({"studies": {"s": {"kernel": "k"} | study}}), "study.yaml")
    return Space(document, "s", parse(document).studies["s"], SCHEMA)


def points(first=(), **study):
    return space(**study).points("cpu", dict(first))


def test_a_grid_past_the_limit_is_refused_with_its_size_and_the_ways_out():
    with pytest.raises(KernelsweepError, match=r"1(,000){9} points .* `sample: .* `search: "):
        points(grid=HUGE)


def test_a_sample_of_a_huge_grid_is_even_and_meets_the_conditions():
    sample = points(grid=HUGE, where=["a < b"], derive={"d": "a + b"}, sample=1000)
    assert len({tuple(point.values()) for point in sample}) == 1000
    assert all(point["a"] < point["b"] and point["d"] == point["a"] + point["b"] for point in sample)
    # Random draws would stray by 10.
    assert all(abs(n - 125) <= 5 for n in Counter(8 * (p["c"] - 1) // 10**9 for p in sample).values())


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 60), st.integers(0, 300))
def test_a_larger_sample_keeps_the_smaller_and_ends_as_the_whole_grid(sides, count, more):
    study = {"grid": {n: list(range(side)) for n, side in zip("abcd", sides, strict=False)}}
    study["where"] = ["(a + b + c) % 3 != 1"]
    small, large, whole = points(**study, sample=count), points(**study, sample=count + more), points(**study)
    assert large[:count] == small
    assert len({str(point) for point in large}) == len(large) == min(count + more, len(whole))
    assert all(point in whole for point in large)


def test_a_sample_is_the_same_in_every_release():
    assert [(p["a"], p["b"]) for p in points(grid={n: list(range(100)) for n in "ab"}, sample=3)] == [
        (99, 99),
        (84, 12),
        (34, 62),
    ]


def test_a_sample_begins_with_the_baseline_and_covers_a_small_grid_beside_a_large_one():
    sample = points({"a": 77, "b": 5, "c": 0}, grid=[HUGE, {"d": [1, 2, 3]}], sample=8)
    assert [sample[0][name] for name in "abc"] == [77, 5, 500_000_001]
    assert {point["d"] for point in sample} == {0, 1, 2, 3}


def test_conditions_that_sampling_cannot_meet_are_named(monkeypatch):
    monkeypatch.setattr("kernelsweep.study.lattice.MOST_MISSES", 500)
    with pytest.raises(KernelsweepError, match=r"where: .*`derive`"):
        points(grid=HUGE, where=["a == b"], sample=10)
    rare = points(grid={name: list(range(100)) for name in "ab"}, where=["a == 3 and b < 4"], sample=10)
    assert sorted(point["b"] for point in rare) == [0, 1, 2, 3]


def test_a_long_range_is_checked_and_searched_without_being_listed():
    lattice = space(grid={"a": {"from": 10**12, "to": 0, "step": -4}}).lattice("cpu")
    others = dict.fromkeys("bcdef", 0)
    assert [bool(lattice.find(others | {"a": a})) for a in (0, 8, 9, 10**12, -4)] == [1, 1, 0, 1, 0]
    with pytest.raises(KernelsweepError, match="not a whole number"):
        points(grid={"a": {"from": 0, "to": 10**9, "step": 0.5}}, sample=1)


def test_a_search_finds_a_narrow_optimum_that_a_sample_misses():
    lattice = space(grid={name: list(range(8)) for name in "abcde"}, where=["a + b < 12"]).lattice("cpu")

    def speed(point):
        a, b, c, d, e, _ = point.values()
        return 0 if c == 0 else 1 / (1 + abs(a - b - 2) + abs(b - 3) + abs(c - d) + abs(d - 6) + (e != 1))

    found, sampled = [], []
    for seed in range(3):
        tried, spread = [], lattice.spread({}, seed)
        while len(tried) < 256:
            tried += propose(lattice, spread, tried, list(map(speed, tried)), ROUND, seed)
        assert len(set(map(str, tried))) == 256
        assert all(point["a"] + point["b"] < 12 for point in tried)
        found.append(max(map(speed, tried)))
        sampled.append(max(map(speed, itertools.islice(lattice.spread({}, seed), 256))))
    assert statistics.median(found) == 1 > max(sampled)
