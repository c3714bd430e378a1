"""Which of a study's points still need measuring, and the jobs that will build and measure them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Literal

from kernelsweep.study.estimate import MOST_JOBS, Estimate
from kernelsweep.study.folders import Folders
from kernelsweep.study.identity import Point
from kernelsweep.study.leaders import Stored, rematches_due
from kernelsweep.study.points import StudyPoints
from kernelsweep.study.shards import (
    DEFAULT_CORES,
    Allocation,
    Shard,
    allocate,
    by_problem,
    pack,
    without_gpus,
)
from kernelsweep.variables import USABLE

Retry = Literal["failed", "all"] | None

_REMATCHES_A_JOB = 64
_PROGRAMS_A_JOB = 256


@dataclass(frozen=True)
class Job:
    stage: Literal["build", "measure"]
    target: str
    allocation: Allocation
    shard: Shard
    after: tuple[str, ...] = ()  # The shards that must end first.
    seconds: float = 0  # What its points are expected to take.

    @property
    def to_measure(self) -> int:
        shard = self.shard
        if shard.searches and not shard.profile:
            return len(shard.points) + shard.searches.goals[0].count - len(shard.contests[0])
        return len(shard.points)

    @property
    def worst_seconds(self) -> float:
        """If every point, every problem's inputs and every rematch ran to its time limit."""
        shard = self.shard
        problems = {point.problem_key for point in shard.points}
        return shard.measure.timeout * (self.to_measure + len(problems) + len(shard.contests))


def pending(points: list[Point], stored: Mapping[str, Stored], retry: Retry) -> list[Point]:
    if retry == "all":
        return points
    again = {key for key, record in stored.items() if retry and record.status not in USABLE}
    return [point for point in points if point.id not in stored or point.id in again]


def measure_jobs(
    study: StudyPoints,
    stored: Mapping[str, Stored],
    tried: list[list[list[Point]]],
    retry: Retry,
    folders: Folders,
    run: str,
    digest: str,
) -> list[Job]:
    """Jobs that measure points, then those that wait for them: for rematches, and for counters.

    `tried` has the points so far of each target's searches. One that has budget left is a job of its own.
    """
    numbers = count()

    def job(like: Point, after: tuple[str, ...] = (), seconds: float = 0, **content: Any) -> Job:
        target = study.targets[like.target]
        allocation = allocate(
            target.backend, target.resources, target.setup, like, "ranks" in study.schema.allocating
        )
        threads = int(like.axes.get("threads") or 0) or None
        shard = _shard(
            study, folders, run, next(numbers), like.target, threads=threads, retry=bool(retry), **content
        )
        return Job("measure", like.target, allocation, shard, after, seconds)

    jobs, settled = [], [] if study.searches else study.points
    for searches, own in zip(study.searches, tried, strict=True):
        for goal, points in zip(searches.goals, own, strict=True):
            if len(points) < goal.count:
                one = searches.model_copy(update={"goals": [goal]})
                left = pending(points, stored, retry)
                each = Estimate(points, stored, searches.backend, study.measure).seconds(goal.start)
                seconds = each * (len(left) + goal.count - len(points))
                jobs.append(job(goal.start, seconds=seconds, points=left, contests=[points], searches=one))
            else:
                settled += points
    groups = defaultdict(list)
    allocating = [name for name in study.schema.allocating if name in study.schema.axes]
    for point in settled:
        groups[point.target, *map(point.axes.get, allocating)].append(point)
    jobs += [
        each
        for group in groups.values()
        for each in _allocation_jobs(study, group, stored, retry, partial(job, group[0]))
    ]
    for label, target in study.targets.items():
        if study.measure.counters and target.backend == "cuda":
            known = {point.id: point for point in (*study.points, *settled)}
            points = [point for point in known.values() if point.target == label]
            searched = next((each for each in study.searches if each.identity.target == label), None)
            before = tuple(each.shard.name for each in jobs if each.target == label)
            if before or _lacks_counters([stored[point.id] for point in points], retry, digest):
                widest = max(points, key=lambda point: int(point.axes.get("gpus") or 1))
                jobs.append(
                    job(widest, before, contests=by_problem(points), profile=digest, searches=searched)
                )
    return jobs


def _allocation_jobs(
    study: StudyPoints,
    points: list[Point],
    stored: Mapping[str, Stored],
    retry: Retry,
    job: Callable[..., Job],
) -> Iterator[Job]:
    """A rematch is held by the job that measures its problem. Where none or several do, by one more."""
    contests = {
        each[0].problem_key: each
        for each in by_problem(points)
        if len(each) > 1 and study.measure.leaders > 1
    }
    target, due = study.targets[points[0].target], pending(points, stored, retry)
    estimate, problems = Estimate(points, stored, target.backend, study.measure), by_problem(due)
    sizes = estimate.sizes(problems, target.resources.get("runtime"))
    parts = [
        (part, dict.fromkeys(p.problem_key for p in part)) for part in pack(zip(problems, sizes, strict=True))
    ]
    again = {point.id for point in due} if retry else set()

    def holding(keys: Iterable[Any]) -> dict[str, Any]:
        held = [contests[key] for key in keys]
        ids = (point.id for variants in held for point in variants) if stored else ()
        return {
            "contests": held,
            "known": {key: stored[key] for key in ids if key in stored and key not in again},
        }

    shares = Counter(key for _, keys in parts for key in keys)
    homes = defaultdict(list)
    for part, keys in parts:
        held = holding(key for key in keys if key in contests and shares[key] == 1)
        measuring = job(seconds=sum(map(estimate.seconds, part)), points=part, **held)
        for key in keys:
            homes[key].append(measuring.shard.name)
        yield measuring
    left = [
        key
        for key, variants in contests.items()
        if shares[key] > 1
        or (not shares[key] and rematches_due(variants, stored, study.measure, study.question, bool(retry)))
    ]
    for start in range(0, len(left), _REMATCHES_A_JOB):
        batch = left[start : start + _REMATCHES_A_JOB]
        yield job(tuple(name for key in batch for name in homes[key]), **holding(batch))


def _lacks_counters(records: list[Stored], retry: Retry, digest: str) -> bool:
    tried = [record for record in records if record.profile == digest]
    if tried:
        return bool(retry) and any(record.counter_message for record in tried)
    return any(record.status in USABLE for record in records)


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
        size = study.measure.shard_size or max(_PROGRAMS_A_JOB, len(distinct) // MOST_JOBS)
        for start in range(0, len(distinct), size):
            part = distinct[start : start + size]
            yield Job(
                "build", label, allocation, _shard(study, folders, run, next(numbers), label, points=part)
            )


def _shard(study: StudyPoints, folders: Folders, run: str, number: int, label: str, **content: Any) -> Shard:
    target = study.targets[label]
    empty: dict[str, Any] = {"threads": None, "points": [], "contests": [], "retry": False, "profile": ""}
    empty |= {"searches": None, "known": {}, "inherits": []}
    return Shard.model_construct(
        name=f"{study.name}.{number}",
        run=run,
        study=study.name,
        root=folders.root,
        snapshot=study.source.snapshot(folders.snapshots),
        origin=study.source.origin,
        target=label,
        backend=target.backend,
        arch=target.arch,
        measure=study.measure,
        base=study.base,
        file_digests=study.file_digests,
        own_digests=study.own_digests,
        question=study.question,
        has_programs=study.schema.program_axes is not None,
        **(empty | content),
    )
