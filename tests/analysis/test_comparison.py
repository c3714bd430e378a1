import numpy as np
import pytest
from synthetic import GPU, noisy, results_of, study_of

from kernelsweep import KernelsweepError
from kernelsweep.analysis.comparison import compare
from kernelsweep.store import dataset


def later(points):
    return [(axes, seconds, dict(*fields) | {"at": 60}) for axes, seconds, *fields in points]


def verdicts(old, new, threshold=0.05, **question):
    changes = compare(results_of(old), results_of(later(new), **question), threshold)
    return [change.verdict for change in changes]


@pytest.mark.parametrize(
    ("old", "seconds", "new", "verdict"),
    [
        ({}, 1.06, {}, "slower"),
        ({}, 0.9, {}, "faster"),
        ({}, 1.04, {}, "same"),
        ({}, 1.1, {"seconds_low": 0.9}, "unclear"),
        ({}, 1.02, {"seconds_high": 1.2}, "unclear"),
        ({}, 2, {"device": "Other card"}, "unclear"),
        ({}, 2, {"cache": "warm"}, "unclear"),
        ({}, 1, {"status": "wrong"}, "broken"),
        ({}, 1, {"status": "unchecked"}, "broken"),
        ({}, 1, {"status": "pending"}, "missing"),
        ({"status": "failed"}, 1, {}, "fixed"),
        ({"status": "invalid"}, 1, {"status": "invalid"}, "never ok"),
    ],
)
def test_each_verdict(old, seconds, new, verdict):
    steady = ({"a": 0}, 1, GPU)
    assert verdicts([steady, ({"a": 1}, 1, GPU | old)], [steady, ({"a": 1}, seconds, GPU | new)]) == [
        "same",
        verdict,
    ]


def test_points_are_joined_by_their_values_whatever_their_order_and_type():
    old = [({"shape": 8, "x": 1}, 1), ({"shape": 16, "x": 1}, 2), ({"shape": 32, "x": 1}, 3)]
    new = [({"shape": "4x4", "x": 0.5}, 5), ({"shape": 16, "x": 1.0}, 2), ({"shape": 8, "x": 1.0}, 1)]
    assert verdicts(old, new) == ["same", "same", "missing", "new"]


def test_an_axis_that_the_kernel_gained_is_compared_at_its_default():
    new = [({"a": 1, "b": 1}, 9), ({"a": 1, "b": 2}, 1)]
    assert verdicts([({"a": 1}, 1)], new, defaults={"cpu": {"b": 2}}) == ["same", "new"]
    with pytest.raises(KernelsweepError, match="only NEW has the axis b"):
        verdicts([({"a": 1}, 1)], new)


def test_a_new_default_is_compared_with_the_old_one():
    old, new = (
        results_of(
            [({"a": a, "pad": pad}, 1 + a * pad, {"at": pad}) for a in (0, 1)], defaults={"cpu": {"pad": pad}}
        )
        for pad in (0, 1)
    )
    assert [change.verdict for change in compare(old, new, 0.05)] == ["same", "slower"]


def test_what_cannot_be_compared_is_refused():
    same = results_of([({"a": 1}, 1)])
    with pytest.raises(KernelsweepError, match="the same measurements"):
        compare(same, results_of([({"a": 1}, 1), ({"a": 2}, 1)]), 0.05)
    with pytest.raises(KernelsweepError, match="no point in common"):
        verdicts([({"a": 1}, 1)], [({"a": 2}, 1)])
    with pytest.raises(KernelsweepError, match="device Chip became Other"):
        verdicts([({"a": 1}, 1)], [({"a": 1}, 1, {"device": "Other"})])


def test_a_noisy_machine_raises_under_1_percent_of_false_alarms():
    rng = np.random.default_rng(0)

    def night(factor=1):
        rounds = lambda: {"rounds": noisy(factor, rng, 0.05, 6)}  # noqa: E731
        return [({"size": n, "a": a}, noisy(factor, rng, 0.05), rounds()) for n in range(300) for a in (0, 1)]

    assert verdicts(night(), night()).count("slower") < 6
    assert verdicts(night(), night(1.6)).count("slower") > 570


def test_the_command(project):
    def save(path, *times, at=60):
        dataset.write(
            study_of([({"a": a}, t, GPU | {"at": at}) for a, t in enumerate(times)]), project.folder / path
        )

    def run(*arguments, code=0):
        return project.command("kernelsweep", "compare", *arguments, code=code)

    save("monday/s/study.nc", 1, 1, 1, at=0)
    save("tuesday/s/study.nc", 1, 1.08, 0.5)
    output = run("monday/s/study.nc", "tuesday/s", code=1)
    assert "s: 1 slower, 1 faster, 0 unclear, 1 same (threshold 5%)" in output
    assert "+8.0%    1.00 s to   1.08 s  gpu: a=1" in output
    for written in ("10%", "10", "0.1"):
        assert "0 slower, 1 faster, 0 unclear, 2 same (threshold 10%)" in run(
            "monday", "tuesday", "--threshold", written
        )
    save("monday/t/study.nc", 1, at=0)
    assert "t: missing" in run("monday", "tuesday", "--threshold", "10%", code=1)
    save("tuesday/t/study.nc", 1, at=0)
    assert (
        "error: t: OLD and NEW hold" in (output := run("monday", "tuesday", code=1)) and "1 slower" in output
    )
    assert "the same measurements" in run("monday/s", "monday/s", code=2)
    assert "expected a share" in run("monday", "tuesday", "--threshold", "much", code=2)
    assert "there is no friday" in run("monday", "friday", code=2)
    assert "cannot read" in run("monday/s", project.write("notes.txt", "text"), code=2)
