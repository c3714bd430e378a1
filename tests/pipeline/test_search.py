import json
import time

import pytest
from helpers import kill_jobs

KERNEL = """
import os, time

def inputs(rng, size: int = 1):
    return size

def reference(size):
    return size

def cpu(size, a: int = 0, b: int = 0, word: str = "x", half: bool | None = None, total: int = 0):
    with open("calls", "a") as calls:
        print(size, a, b, file=calls)
    if os.path.exists("stall") and len(open("calls").readlines()) > 40:
        time.sleep(1000)
    if a == 1:
        raise ValueError("not this one")
    return lambda: size
"""
STUDY = """
studies:
  s:
    kernel: k.py
    grid: {size: %s, a: {from: 0, to: 10**6, step: 1}, b: [0, 1, 2], word: [x, "1"], half: [none, true]}
    derive: {total: a + b}
    where: [a % 5 != 2 or b == 0]
    measure: {cache: warm, leaders: %d}
    %s
"""


@pytest.fixture
def study(project):
    project.write("k.py", KERNEL)

    def write(choice, sizes="1", leaders=0):
        project.write("study.yaml", STUDY.replace("% 5", "%% 5") % (sizes, leaders, choice))
        return project

    return write


def calls(project):
    return (project.folder / "calls").read_text().splitlines()


def test_a_larger_sample_and_then_a_search_keep_what_is_measured(study):
    project = study("sample: 5")
    assert "an even sample, from a grid of 12,000,012" in project.run("datasets")
    first = set(project.dataset().point_id.values)
    assert "12 points, 5 stored, 7 to measure" in study("sample: 12").run("datasets")
    second = set(project.dataset().point_id.values)
    assert "50 points, 12 stored, 38 to measure in 1 job" in study("search: {budget: 50}").run()
    rows = project.rows("point_id")
    assert first < second < set(rows.index)
    assert len(rows) == len(calls(project)) == 50
    assert all(row.total == row.a + row.b and (row.a % 5 != 2 or row.b == 0) for row in rows.itertuples())
    assert "at their best" not in (project.folder / "results/s/findings.md").read_text()
    assert "Nothing to be done" in project.run()


def test_each_problem_has_its_own_search_and_rematch(study):
    project = study("search: {budget: 6}", sizes="[1, 2]", leaders=2)
    assert "12 to measure in 2 jobs" in project.run("datasets")
    rows = project.rows("point_id")
    assert rows.groupby("size").status.count().to_dict() == {1: 6, 2: 6}
    assert rows.groupby("size").rematch_seconds.count().to_dict() == {1: 2, 2: 2}
    assert len(json.loads((project.folder / "results/s/best.json").read_text())["best"]) == 2


def test_a_killed_search_is_reported_and_goes_on(study):
    project = study("search: {budget: 60}")
    project.write("stall", "")
    project.write("calls", "")
    run = project.start("kernelsweep", "run", "study.yaml", "datasets")
    while len(calls(project)) <= 40:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.1)
    kill_jobs(run)
    assert "These 40 points of the 60 in its budget" in run.communicate(timeout=120)[0]
    (project.folder / "stall").unlink()
    assert "40 stored, 20 to measure" in project.run("datasets")
    assert (len(project.rows("point_id")), len(calls(project))) == (60, 61)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("sample: 3, search: {budget: 3}", "give `sample` or `search`"),
        ("search: {}", "'budget' is missing"),
        ("search: {budget: 3}, grid: {a: [1, 2]}, derive: {size: a}", "size must stay the same"),
        ("search: {budget: 3}, grid: {size: {from: 1, to: 1e9, step: 1}}", "its own search"),
        ("search: {budget: 3}, where: a > 0", "no point is left"),
    ],
)
def test_a_mistake_is_named(project, lines, message):
    project.write("k.py", KERNEL)
    project.write("study.yaml", f"studies: {{s: {{kernel: k.py, {lines}}}}}")
    assert message in project.run("-n", code=1)
