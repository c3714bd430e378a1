"""With a stand-in for `ncu`. tests/gpu/ has the real one."""

import sys

import pytest
from helpers import KERNELS
from synthetic import GPU, record

from kernelsweep.measure import counters
from kernelsweep.pipeline import measuring
from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.store import journal
from kernelsweep.store.aggregate import aggregate
from kernelsweep.study.document import Document

# Every metric of every launch reads 1,000, but for the lanes.
NCU = """
import sys
metrics = next(word for word in sys.argv if word.startswith("--metrics=")).partition("=")[2].split(",")
print("==PROF== Connected")
print('"a line of the kernel"')
print('"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"')
for launch in range(2):
    for name in metrics:
        print(f'"{launch}","f(int, int)","{name}","","{"24,000" if "thread_inst" in name else "1,000"}"')
"""


@pytest.fixture
def lab(project, monkeypatch):
    """A finished study that has just been given `counters: true`."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("PATH", str(project.folder / "bin"))
    study = f"kernel: {KERNELS / 'double.py'}, targets: gpu, grid: {{block_size: [64, 128]}}"
    project.write("study.yaml", f"studies: {{s: {{{study}, measure: {{counters: true}}}}}}")
    first = plan(project)
    assert [job.after for job in first.measures] == [(), ("s.0",)]
    for seconds, point in enumerate(first.study.points, 1):
        journal.append(project.folder / "results/s/store/old.jsonl", record(point.id, seconds, **GPU))
    return project


def plan(project, **options):
    return Sweep(Document.read(project.folder / "study.yaml"), options, 1).plans["s"]


def profiled(project, ncu=None, **options):
    if ncu:
        project.write("bin/ncu", f"#!{sys.executable}\n{ncu}").chmod(0o755)
    sweep = Sweep(Document.read(project.folder / "study.yaml"), options, 1)
    planned = sweep.plans["s"]
    sweep.freeze({str(planned.seal)})
    (job,) = planned.measures
    measuring.profile(job.shard)
    assert plan(project).measures == []
    return aggregate(project.folder / "results/s/store", planned.manifest)


def test_counters_are_summed_over_the_launches(lab):
    study = profiled(lab, NCU)
    found = {name.removeprefix("counter_"): set(study[name].values) for name in study if "counter" in name}
    assert found == {
        "dram_bytes": {4000},
        "l2_hit_rate": {0.5},
        "sectors": {4000},
        "sectors_per_request": {1},
        "bank_conflicts": {2000},
        "instructions": {2000},
        "active_lanes": {24},
        "message": {""},
    }
    assert (study.seconds.values.tolist(), plan(lab, retry="failed").measures) == ([1, 2], [])


def test_a_missing_or_forbidden_profiler_is_said_and_can_be_retried(lab):
    assert "is not on the job's PATH" in profiled(lab).counter_message.values[0]
    forbidden = "print('==ERROR== ERR_NVGPUCTRPERM - The user does not have permission'); exit(1)"
    assert "not permitted" in profiled(lab, forbidden, retry="failed").counter_message.values[0]
    assert "failed: no driver" in profiled(lab, "exit('no driver')", retry="failed").counter_message.values[0]
    assert profiled(lab, NCU, retry="failed").counter_message.values[0] == ""


def test_a_call_of_too_many_launches_has_no_totals(lab, monkeypatch):
    monkeypatch.setattr(counters, "MOST_LAUNCHES", 1)
    study = profiled(lab, NCU)
    assert (study.counter_dram_bytes.count(), study.counter_active_lanes.values[0]) == (0, 24)
