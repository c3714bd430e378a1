"""The packing of points into shards: the frozen work of one job."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from kernelsweep.study.axes import Backend
from kernelsweep.study.config import Measure
from kernelsweep.study.identity import Point
from kernelsweep.study.leaders import Stored
from kernelsweep.study.question import Question
from kernelsweep.study.search import Searches

DEFAULT_CORES = 4

_GPU_GRES = re.compile(r"(gpu(?::(?!\d+$)([\w.]+))?)(?::\d+)?")
_GPU_RESOURCES = ("gpu", "gpu_model", "gres", "cpus_per_gpu", "tasks_per_gpu")


class Allocation(BaseModel, frozen=True, defer_build=True):
    """What a job asks of the scheduler. Each allocation becomes one rule."""

    cores: int
    resources: dict[str, int | str]
    setup: str = ""

    @property
    def gpus(self) -> int:
        if gres := _GPU_GRES.fullmatch(str(self.resources.get("gres", ""))):  # That counts for each node.
            return int(gres[0].removeprefix(gres[1])[1:] or 1) * int(self.resources.get("nodes", 1))
        return int(self.resources.get("gpu", 0))


class Shard(BaseModel, frozen=True, defer_build=True, ser_json_inf_nan="constants"):
    """Everything that a job needs, so that no later edit can change or mislabel it."""

    name: str
    run: str
    study: str
    root: Path
    snapshot: Path
    origin: Path
    target: str
    backend: Backend
    arch: str | None
    threads: int | None
    measure: Measure
    base: Path
    file_digests: dict[str, str]
    own_digests: dict[str, str]
    question: Question
    has_programs: bool
    points: list[Point]
    contests: list[list[Point]]  # Every variant, stored ones too, of each problem whose rematch it holds.
    known: dict[str, Stored]  # The records of those of them that this run leaves as they are.
    inherits: list[str]  # The prefixes of earlier runs' jobs, whose new records count as its own.
    retry: bool  # Whether a rematch that was called off is held again.
    profile: str  # For a job that reads counters, the digest of the plan. It picks from `contests`.
    searches: Searches | None  # With the one goal that the job pursues, or all that it profiles.

    @property
    def prefix(self) -> str:
        """How the names of its files in the store begin. Each attempt at the job has its own."""
        return f"{self.run}.{self.name.rpartition('.')[2]}."

    def tasks(self) -> set[str]:
        """What a measure job does, in terms that are the same in every run."""
        if self.profile:
            return {f"profile {self.target} {self.profile}"}
        if self.searches:
            goals = self.searches.goals  # With another budget, a search does a part of the same work.
            return {f"search {goal.start.id} {part}" for goal in goals for part in ("", goal.count)}
        contests = (" ".join(sorted(point.id for point in variants)) for variants in self.contests)
        return {*(point.id for point in self.points), *(f"rematch {each}" for each in contests)}


def gpu_model(resources: dict[str, int | str]) -> str | None:
    gres = _GPU_GRES.fullmatch(str(resources.get("gres", "")))
    return str(resources["gpu_model"]) if "gpu_model" in resources else gres[2] if gres else None


def without_gpus(resources: dict[str, int | str]) -> dict[str, int | str]:
    return {key: value for key, value in resources.items() if key not in _GPU_RESOURCES}


def allocate(
    backend: Backend, resources: dict[str, int | str], setup: str, point: Point, mpi: bool = False
) -> Allocation:
    """The target's resources, with those that the point's `threads`, `gpus` and `nodes` set.

    With `mpi`, its `ranks` are the tasks, and the job starts its own steps.
    """
    threads, gpus, nodes = (point.axes.get(name) for name in ("threads", "gpus", "nodes"))
    resources = dict(resources)
    if threads:
        resources.pop("cpus_per_gpu", None)
        resources["cpus_per_task"] = int(threads)
    elif "cpus_per_gpu" not in resources:
        resources.setdefault("cpus_per_task", DEFAULT_CORES)
    cores = int(resources.get("cpus_per_task") or resources.get("cpus_per_gpu", 1))
    if nodes:
        resources["nodes"] = int(nodes)
    if gres := _GPU_GRES.fullmatch(str(resources.get("gres", ""))):
        resources["gres"] = f"{gres[1]}:{gpus}" if gpus else gres[0]
    elif backend == "cuda":
        resources["gpu"] = int(gpus or resources.get("gpu", 1))
    if not mpi and int(resources.get("gpu", 0)) > 1:
        resources.setdefault("nodes", 1)  # Or SLURM may spread the GPUs over several.
    if mpi and (ranks := point.axes.get("ranks")):
        resources.pop("tasks_per_node", None)
        resources["tasks"] = int(ranks)
    counts_tasks = "tasks_per_node" not in resources if mpi else not (gres or resources.get("gpu"))
    if counts_tasks and int(resources.get("tasks", 1)) < int(resources.get("nodes", 1)):
        resources["tasks"] = resources["nodes"]  # Or sbatch would give fewer nodes.
    if mpi:
        several = any(int(resources.get(key, 1)) > 1 for key in ("tasks", "tasks_per_node"))
        # Any `mpi` keeps the executor from wrapping the job in a step. It refuses a true one for one task.
        resources |= {"mpi": "srun" if several else 0, "tasks_per_gpu": 0}
    return Allocation(cores=max(cores, 1), resources=resources, setup=setup)


def by_problem(points: Iterable[Point]) -> list[list[Point]]:
    problems = defaultdict(list)
    for point in points:
        problems[point.problem_key].append(point)
    return list(problems.values())


def pack(problems: Iterable[tuple[list[Point], int]]) -> Iterator[list[Point]]:
    """Fills shards with whole problems, and splits only a problem that fills more than one.

    Each problem's variants come with the count of them that would fill a shard.
    """
    shard: list[Point] = []
    filled = 0.0
    for variants, size in problems:
        for start in range(0, len(variants), size):
            part = variants[start : start + size]
            if (filled := filled + len(part) / size) > 1 + 1e-9:
                yield shard
                shard, filled = [], len(part) / size
            shard += part
    if shard:
        yield shard
