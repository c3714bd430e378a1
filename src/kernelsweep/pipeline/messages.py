"""What a run tells the terminal: the plan, the programs' resources, and the closing summary."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.files import read_json
from kernelsweep.pipeline.sweep import Planned, Sweep
from kernelsweep.report import terminal
from kernelsweep.report.words import listed, plural
from kernelsweep.store import listing, retried
from kernelsweep.study.folders import Folders
from kernelsweep.study.source import HOME

_LOG_LINES = 15
_LISTED_JOBS = 20
_FILES_A_JOB = 4  # Its log, shard file, rematches and programs.
_RESOURCES = {
    "registers": "registers",
    "local_bytes": "local B",
    "spill_bytes": "spill B",
    "shared_bytes": "static smem B",
}


def plan(planned: Planned) -> Iterator[str]:
    study = planned.study
    points = planned.counts
    jobs = Counter(
        "measure" if job.to_measure else "read counters" if job.shard.profile else "time leaders again"
        for job in planned.measures
    )
    yield (
        f"{study.name}: {plural(points.total(), 'point')}, {planned.stored:,} stored, "
        f"{planned.to_measure:,} to measure in {plural(jobs.pop('measure', 0), 'job')}"
    ) + "".join(f"; {plural(count, 'job')} to {purpose}" for purpose, count in jobs.items())
    if not study.source.origin.is_relative_to(
        HOME / "kernels"
    ):  # An edit to any other file measures nothing.
        yield f"  source: {listed([*sorted(study.source.names), *study.schema.own_files], most=12)}"
    if study.question.space:
        yield f"  a {'search in' if study.searches else 'sample of'} a grid of {study.question.space:,}"
    for name, target in study.targets.items():
        line = f"  {name}: {plural(points[name], 'point')}"
        if dropped := study.dropped[name]:
            line += f"; dropped, as the {target.backend} back end lacks the axis: {', '.join(dropped)}"
        yield line
    if planned.unfinished:
        yield (
            f"  an earlier `retry` has {plural(planned.unfinished, 'point')} left. "
            f"To keep the old records instead, delete {study.name}/store/{retried.FILE}"
        )
    for path in planned.damaged:
        yield f"  {path} is damaged. A run moves it to {listing.DAMAGED}/, and measures what was lost"


def others(sweep: Sweep, study: str) -> Iterator[str]:
    """What other runs are doing with a study."""
    planned = sweep.plans[study]
    for run in sweep.survey.alive:
        if study in run.studies:
            yield f"  another run has it now: process {run.pid} on {run.host}"
    queued = [each for each in sweep.survey.queued if each.study == study]
    needed = (
        {each for job in (*planned.builds, *planned.measures) for each in sweep.behind(job)}
        if queued
        else set()
    )
    for wanted, fate in (
        (True, "waited for, and not submitted again"),
        (False, "no longer needed, so `scancel` these"),
    ):
        if jobs := [
            f"{each.entry.id} ({each.entry.state.lower()})" for each in queued if (each in needed) == wanted
        ]:
            yield f"  still in SLURM's queue, {fate}: {listed(jobs, most=_LISTED_JOBS)}"


def cost(sweep: Sweep) -> Iterator[str]:
    """What the plan takes of a cluster."""
    jobs = [job for each in sweep.plans.values() if each.measures for job in (*each.builds, *each.measures)]
    if not jobs:
        return
    line = f"In all: {plural(len(jobs), 'job')} and about {_FILES_A_JOB * len(jobs):,} files"
    if any(job.allocation.gpus for job in jobs):
        expected = sum(job.allocation.gpus * job.seconds for job in jobs) / 3600
        worst = sum(job.allocation.gpus * job.worst_seconds for job in jobs) / 3600
        line += f"; about {_hours(expected)} GPU-hours, and {_hours(worst)} if all runs to its `timeout`"
    yield line


def _hours(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 10 else f"{max(hours, 0.001):.2g}"


def summary(folders: Folders, study: str) -> Iterator[str]:
    if folders.summary(study).exists():
        yield ""
        yield from terminal.summary(study, read_json(folders.summary(study)), folders.dataset(study).parent)


def resources(sweep: Sweep) -> Iterator[str]:
    for name, planned in sweep.plans.items():
        if planned.study.schema.program_axes is None:
            yield f"\n{name}: nothing to build, as its kernel declares no `programs`"
        elif not planned.builds:
            yield f"\n{name}: nothing to build, as none of its targets is a cuda one with an `arch`"
        for target in dict.fromkeys(job.target for job in planned.builds):
            markers = [sweep.marker(job) for job in planned.builds if job.target == target]
            yield f"\n{name} on {target} ({planned.study.targets[target].arch})"
            yield from _resource_table([row for marker in markers for row in read_json(marker)])


def _resource_table(rows: list[dict[str, Any]]) -> Iterator[str]:
    """Each program is labelled with the axes that tell it from the others."""
    values = Counter(axis for axis, _ in {item for row in rows for item in row["axes"].items()})
    yield "".join(f"{heading:>14}" for heading in _RESOURCES.values()) + "  program"
    for row in rows:
        settings = ", ".join(f"{axis}={value}" for axis, value in row["axes"].items() if values[axis] > 1)
        line = "".join(f"{row.get(key, '-'):>14}" for key in _RESOURCES) + f"  {row['program']} {settings}"
        yield line.rstrip() + (f": {row['message']}" if "message" in row else "")


def failed_job(rule: str, reason: str | None, logs: list[str]) -> Iterator[str]:
    yield f"\nA job of {rule} failed. {reason or ''}".rstrip()
    for log in map(Path, logs):
        if lines := ending(log, _LOG_LINES):
            yield f"  The end of {log}:"
            yield from (f"    {line}" for line in lines)


def ending(log: Path, count: int) -> list[str]:
    return log.read_text(errors="replace").splitlines()[-count:] if log.exists() else []
