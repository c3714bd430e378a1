import html
import re
import shutil

import numpy as np
import pytest
from helpers import ROOT

import kernelsweep
from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.study import shards
from kernelsweep.study.config import Measure
from kernelsweep.study.document import Document
from kernelsweep.study.leaders import Stored, rematches_due
from kernelsweep.study.question import Question

KERNEL = """
import os, pathlib, time

def inputs(rng, size: int = 1):
    return rng.random(size)

def reference(x):
    return x

def cpu(x, milliseconds: float = 6, slip: float = 0, twin: int = 0):
    with open("calls", "a") as calls:
        print(milliseconds, twin, file=calls)
    if pathlib.Path("flaky").exists() and len(pathlib.Path("calls").read_text().splitlines()) > 3:
        os.abort()
    return lambda: time.sleep(milliseconds / 1000) or x * (1 + slip)
"""


def configure(project, grid, more=""):
    project.write("k.py", KERNEL)
    project.write("calls", "")
    project.write(
        "study.yaml", f"studies: {{s: {{kernel: k.py, grid: {grid}, measure: {{cache: warm}}, {more}}}}}"
    )


def calls(project):
    return (project.folder / "calls").read_text().splitlines()


def test_leaders_meet_across_runs_and_the_winner_can_be_loaded(project):
    configure(project, "{milliseconds: [6, 40]}")
    assert "Those values are the defaults" in project.run("datasets")
    assert len(calls(project)) == 2  # A clear winner needs no rematch.

    grid = "[{milliseconds: [6, 40, 4]}, {milliseconds: 1, slip: 1e-10}]"
    configure(project, grid, "max_error: 1e-12")
    output = project.run("datasets")
    assert "as fast as the default (milliseconds=6). Timed again side by side" in output
    rows, rounds = project.rows("milliseconds"), project.dataset().rematch_round_seconds
    assert rows.rematch_id[4] == rows.rematch_id[6] != "" == rows.rematch_id[40] == rows.rematch_id[1]
    played = int(rounds.count("sample").max())
    assert (played >= 5, calls(project).count("6.0 0"), calls(project).count("40.0 0")) == (True, played, 0)
    assert "Nothing to be done" in project.run("datasets")

    folder = project.folder / "results/s"
    assert "milliseconds=4" in (folder / "findings.md").read_text()
    assert kernelsweep.best(folder) == {"milliseconds": 4, "slip": 0, "twin": 0}
    project.command("kernelsweep", "solve", "k.py", "twin=7", "--best", "results/s")
    assert calls(project)[-1] == "4.0 7"

    configure(project, "{milliseconds: [6, 40, 4]}")
    project.run("datasets", "--config", "retry=all")
    assert project.rows("milliseconds").rematch_id[4] not in ("", rows.rematch_id[4])

    shutil.rmtree(folder / "store/addenda")  # As if the job had been killed before its rematch.
    assert "0 to measure in 0 jobs; 1 job to time leaders again" in project.run("datasets")
    assert project.rows("milliseconds").rematch_seconds[4] > 0


def test_a_leader_that_dies_costs_only_the_rematch(project):
    configure(project, "{milliseconds: [6, 6.01]}")
    project.write("flaky", "")
    assert re.search(r"called off, as milliseconds=6.0\d* had the status crashed", project.run("datasets"))
    assert project.dataset().status.values.tolist() == ["ok", "ok"]
    assert "Nothing to be done" in project.run("datasets")
    (project.folder / "flaky").unlink()
    assert "Timed again side by side" in project.run("datasets", "--config", "retry=failed")


def test_a_problem_that_fills_several_jobs_has_its_rematch_after_them(project):
    project.write("k.py", "def inputs(rng): return 1\ndef cpu(x, twin: int = 0): return lambda: x")
    study = (
        "{kernel: k.py, grid: {twin: {from: 0, to: 259, step: 1}}, measure: {cache: warm, shard_size: 256}}"
    )
    project.write("study.yaml", f"studies: {{s: {study}}}")
    assert "260 to measure in 2 jobs; 1 job to time leaders again" in project.run("datasets")
    rows = project.rows("twin")
    assert (rows.rematch_seconds.count(), rows.rematch_seconds[rows.seconds.idxmin()] > 0) == (8, True)


def test_variants_with_other_allocations_do_not_meet(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    configure(project, "{threads: [1, 2], twin: [0, 1]}")
    jobs = Sweep(Document.read(project.folder / "study.yaml"), {}, 2).plans["s"].measures
    assert [{point.tuning["threads"] for point in job.shard.contests[0]} for job in jobs] == [{1}, {2}]


def due(times, measure=None, default=0, **fields):
    points = [shards.Point(str(i), "gpu", {}, {"a": i}) for i in range(len(times))]
    usual = Stored(0, "ok", "Card", "cuda", "graph", 0, 0, 0.1, 0, "")._replace(**fields)
    stored = {point.id: usual._replace(seconds=t) for point, t in zip(points, times, strict=True)}
    found = rematches_due(points, stored, measure or Measure(), Question(defaults={"gpu": {"a": default}}))
    return sorted(int(point.id) for leaders in found for point in leaders)


def test_who_is_a_leader():
    close = list(1 + np.arange(20) / 1000)
    assert due([1, 1.05, 1.2]) == [0, 1]
    assert due([1e-6, 1.4e-6]) == [0, 1]
    assert due(close) == list(range(8))
    assert due(close, default=15) == [*range(7), 15]
    assert due(close, wall_seconds=4) == [0, 1, 2]
    assert (
        due(close, wall_seconds=10) == due(close, Measure(leaders=0)) == due(close, rematch_id="held") == []
    )


def test_results_of_format_1_open_draw_and_extend(project):
    shutil.copytree(ROOT / "tests/store/format_1", project.folder, dirs_exist_ok=True)
    before = project.rows("size", "way")
    assert kernelsweep.best(project.folder / "results/s", target="cpu")["way"] == "add"
    alone = shutil.copy(project.folder / "results/s/study.nc", project.write("elsewhere/x", "").parent)
    assert "at size=1000: way=add" in project.command("kernelsweep", "report", alone)
    assert (project.folder / "elsewhere/figures/leaders-1.svg").exists()

    assert "6 stored, 0 to measure in 0 jobs\n" in project.run("-n")
    config = project.folder / "study.yaml"
    config.write_text(config.read_text().replace("[100, 1000]", "[100, 1000, 10]"))
    project.run()
    after = project.rows("size", "way")
    assert (len(after), after.loc[before.index, before.columns].equals(before)) == (9, True)
    assert "way=add" in (project.folder / "results/index.html").read_text()
    page = (project.folder / "results/s/report.html").read_text()
    project.write("again.yaml", html.unescape(re.search('class="config">(.*?)</pre>', page, re.DOTALL)[1]))
    assert "9 points, 9 stored" in project.command("kernelsweep", "run", "again.yaml", "-n")

    project.run("--report", "all.html")
    assert "The best time along a problem axis, in the study" in (project.folder / "all.html").read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("baseline: {twin: 5}", "baseline.twin: no point of the study has this value"),
        ("baseline: {size: 1}", "'size' is a problem axis"),
        ("baseline: {twn: 1}", "Did you mean 'twin'"),
        ("baseline: {twin: [0, 1]}", "expected one value"),
        ("max_error: -1", "max_error"),
        ("report: {x: sise}", "Did you mean 'size'"),
        ("report: {y: thruput}", "Did you mean 'throughput'"),
        ("report: {heatmap: [twin]}", "expected two axes"),
    ],
)
def test_a_slip_in_the_question_is_named(project, monkeypatch, keys, message):
    monkeypatch.chdir(project.folder)
    configure(project, "{twin: [0, 1]}", keys)
    with pytest.raises(kernelsweep.KernelsweepError, match=message):
        Sweep(Document.read(project.folder / "study.yaml"), {}, 2)
