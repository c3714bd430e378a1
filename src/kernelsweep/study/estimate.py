"""How long points will take to measure, and so how many of them make a job."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping

from kernelsweep.study.config import Measure
from kernelsweep.study.identity import Point
from kernelsweep.study.leaders import Stored

JOB_SECONDS = 240
FEWEST_POINTS = 160  # A job leaves up to 4 files. Slow points make a longer job, within its runtime.
MOST_POINTS = 4096
MOST_JOBS = 1000  # More would slow Snakemake and the aggregation.

_GUESS_SECONDS = 1
_USUAL_RUNTIME = 60  # Minutes, as in profiles/slurm.
_BETWEEN_SECONDS = 0.005


class Estimate:
    """For the points of one allocation."""

    def __init__(
        self, points: list[Point], stored: Mapping[str, Stored], backend: str, measure: Measure
    ) -> None:
        self._measure = measure
        seen = defaultdict(list)
        for point in points if stored else ():
            if record := stored.get(point.id):
                seen[point.problem_key].append(self._cost(record))
        self._known = {key: statistics.fmean(costs) for key, costs in seen.items()}
        # Before an edit to the kernel, the same points had other ids.
        others = [] if seen else [self._cost(each) for each in stored.values() if each.backend == backend]
        self._unknown = max(self._known.values(), default=statistics.fmean(others or [_GUESS_SECONDS]))

    def _cost(self, record: Stored) -> float:
        if record.status == "timeout":
            return self._measure.timeout
        parts = (record.wall_seconds, record.compile_seconds, _BETWEEN_SECONDS)
        return sum(filter(math.isfinite, parts)) + _GUESS_SECONDS * (record.status == "crashed")

    def seconds(self, point: Point) -> float:
        return self._known.get(point.problem_key, self._unknown) if self._known else self._unknown

    def sizes(self, problems: list[list[Point]], runtime: int | str | None) -> list[int]:
        """For each problem, how many of its variants would fill a job."""
        if self._measure.shard_size:
            return [self._measure.shard_size] * len(problems)
        longest = 60 * (runtime if isinstance(runtime, int) else _USUAL_RUNTIME) / 2
        costs = (self.seconds(variants[0]) for variants in problems)
        sizes = [
            max(1, min(max(JOB_SECONDS / each, FEWEST_POINTS), longest / each, MOST_POINTS)) for each in costs
        ]
        jobs = sum(len(variants) / size for variants, size in zip(problems, sizes, strict=True))
        grown = (int(size * max(1, jobs / MOST_JOBS)) for size in sizes)
        return [_even(len(variants), size) for variants, size in zip(problems, grown, strict=True)]


def _even(variants: int, size: int) -> int:
    """So that a large problem's last few variants are not a job of their own."""
    return size if variants <= size else -(-variants // round(variants / size))
