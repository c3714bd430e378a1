"""Which of a study's points still need measuring, and the jobs that will build and measure them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal

from kernelsweep.study.axes import ALLOCATING
from kernelsweep.study.folders import Folders
from kernelsweep.study.points import StudyPoints
from kernelsweep.study.shards import (
    DEFAULT_CORES,
    SHARD_POINTS,
    Allocation,
    Point,
    Shard,
    allocate,
    pack,
    without_gpus,
)
from kernelsweep.variables import USABLE

Retry = Literal["failed", "all"] | None


@dataclass(frozen=True)
class Job:
    stage: Literal["build", "measure"]
    target: str
    allocation: Allocation
    shard: Shard


def pending(points: list[Point], stored: Mapping[str, str], retry: Retry) -> list[Point]:
    """`stored` gives the newest status of each measured id."""
    if retry == "all":
        return points
    if retry == "failed":
        return [point for point in points if stored.get(point.id) not in USABLE]
    return [point for point in points if point.id not in stored]


def measure_jobs(study: StudyPoints, points: list[Point], folders: Folders, run: str) -> Iterator[Job]:
    groups = defaultdict(list)
    for point in points:
        axes = point.axes
        groups[point.target, *(axes.get(name) for name in ALLOCATING)].append(point)
    numbers = count()
    for group in groups.values():
        label = group[0].target
        target = study.targets[label]
        allocation = allocate(target.backend, target.resources, target.setup, group[0])
        for part in pack(group):
            yield Job("measure", label, allocation, _shard(study, part, folders, run, next(numbers)))


def build_jobs(study: StudyPoints, shared: dict[str, int | str], folders: Folders, run: str) -> Iterator[Job]:
    """For each target with an `arch`. They take the config's `shared` resources, and so no GPU."""
    if study.schema.program_axes is None:
        return
    numbers = count()
    for label, target in study.targets.items():
        if target.backend != "cuda" or target.arch is None:
            continue
        own = (point for point in study.points if point.target == label)
        distinct = list(
            {tuple(map(point.axes.get, study.schema.program_axes)): point for point in own}.values()
        )
        cores = int(shared.get("cpus_per_task", DEFAULT_CORES))
        allocation = Allocation(cores=cores, resources=without_gpus(shared), setup=target.setup)
        for start in range(0, len(distinct), SHARD_POINTS):
            part = distinct[start : start + SHARD_POINTS]
            yield Job("build", label, allocation, _shard(study, part, folders, run, next(numbers)))


def _shard(study: StudyPoints, points: list[Point], folders: Folders, run: str, number: int) -> Shard:
    target = study.targets[points[0].target]
    threads = points[0].axes.get("threads")
    return Shard.model_construct(
        name=f"{study.name}.{number}",
        run=run,
        study=study.name,
        root=folders.root,
        snapshot=folders.snapshots / study.source.digest / study.source.origin.name,
        origin=study.source.origin,
        backend=target.backend,
        arch=target.arch,
        threads=int(threads) if threads else None,
        measure=study.measure,
        base=study.base,
        file_digests=study.file_digests,
        points=points,
    )
