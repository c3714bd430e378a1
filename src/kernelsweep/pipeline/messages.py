"""What a run tells the terminal: the plan, the programs' resources, and the closing summary."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.files import read_json
from kernelsweep.pipeline.sweep import Planned, Sweep
from kernelsweep.report import terminal
from kernelsweep.report.words import listed, plural
from kernelsweep.study.folders import Folders
from kernelsweep.study.source import HOME

_LOG_LINES = 15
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
    for log in filter(Path.exists, map(Path, logs)):
        yield f"  The end of {log}:"
        yield from (f"    {line}" for line in log.read_text(errors="replace").splitlines()[-_LOG_LINES:])
