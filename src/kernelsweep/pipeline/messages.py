"""What a run tells the terminal: the plan, the programs' resources, and the closing summary."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kernelsweep.files import read_json
from kernelsweep.pipeline.sweep import Planned, Sweep
from kernelsweep.study.folders import Folders

_LOG_LINES = 15
_RESOURCES = {
    "registers": "registers",
    "local_bytes": "local B",
    "spill_bytes": "spill B",
    "shared_bytes": "static smem B",
}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def plan(planned: Planned) -> Iterator[str]:
    study = planned.study
    to_measure = sum(len(job.shard.points) for job in planned.measures)
    yield (
        f"{study.name}: {_count(len(study.points), 'point')}, {planned.stored:,} stored, "
        f"{to_measure:,} to measure in {_count(len(planned.measures), 'job')}"
    )
    points = Counter(point.target for point in study.points)
    for name, target in study.targets.items():
        line = f"  {name}: {_count(points[name], 'point')}"
        if dropped := study.dropped[name]:
            line += f"; dropped, as the {target.backend} back end lacks the axis: {', '.join(dropped)}"
        yield line


def summary(folders: Folders, study: str) -> Iterator[str]:
    if folders.summary(study).exists():
        told = read_json(folders.summary(study))
        yield f"\n{study}: {told['tally']}"
        yield from (f"  - {finding}" for finding in told["findings"])
        drawn = folders.report(study).exists()
        yield (
            f"  Report: {folders.report(study).absolute()}"
            if drawn
            else f"  Dataset: {folders.dataset(study).absolute()}"
        )


def resources(sweep: Sweep) -> Iterator[str]:
    for name, planned in sweep.plans.items():
        if planned.study.schema.program_axes is None:
            yield f"\n{name}: nothing to build, as its kernel declares no `programs`"
        elif not planned.builds:
            yield f"\n{name}: nothing to build, as none of its targets is a cuda one with an `arch`"
        for target in dict.fromkeys(job.target for job in planned.builds):
            rows = [
                row for job in planned.builds if job.target == target for row in read_json(sweep.marker(job))
            ]
            varying = {
                axis
                for row in rows
                for axis, value in row["axes"].items()
                if value != rows[0]["axes"].get(axis, value)
            }
            yield f"\n{name} on {target} ({planned.study.targets[target].arch})"
            yield "".join(f"{heading:>14}" for heading in _RESOURCES.values()) + "  program"
            for row in rows:
                settings = ", ".join(
                    f"{axis}={value}" for axis, value in row["axes"].items() if axis in varying
                )
                figures = "".join(f"{row.get(key, '-'):>14}" for key in _RESOURCES)
                yield f"{figures}  {row['program']} {settings}".rstrip() + (
                    f": {row['message']}" if "message" in row else ""
                )


def failed_job(rule: str, reason: str | None, logs: list[str]) -> Iterator[str]:
    yield f"\nA job of {rule} failed. {reason or ''}".rstrip()
    for log in filter(Path.exists, map(Path, logs)):
        yield f"  The end of {log}:"
        yield from (f"    {line}" for line in log.read_text(errors="replace").splitlines()[-_LOG_LINES:])
