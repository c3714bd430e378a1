"""The best variants along a numeric axis: where they are fastest, and what the hardware does on the way."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from kernelsweep.analysis.powers import Law, fit
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import resolution, spread

_NEAR = 0.03  # A value so close to the best belongs to its valley, even where the gap is more than noise.
_FULL = 0.95  # Of the blocks that the device runs at once.
_CACHES = {"l1_cache_bytes": "L1", "l2_cache_bytes": "L2", "cache_bytes": "last-level"}


@dataclass(frozen=True)
class Valley:
    """The cost is least at `best`, and as good from `low` to `high`."""

    low: float
    best: float
    high: float
    first: float | None  # The cost at the track's first value over the least, if that is outside the valley.
    last: float | None


@dataclass(frozen=True)
class Landmark:
    at: float
    cache: str | None = None  # The cache that the data outgrows here. None: the device fills.
    size: float = math.nan


@dataclass(frozen=True)
class Track:
    axis: str
    rows: dict[float, Row]  # In rising order.

    @cached_property
    def law(self) -> Law:
        noise = statistics.median(math.hypot(row.noise, max(spread(row)) / 2) for row in self.rows.values())
        return fit(list(self.rows), [row["seconds"] for row in self.rows.values()], noise)

    def valley(self, cost: Callable[[Row], float]) -> Valley:
        xs, rows = list(self.rows), list(self.rows.values())
        costs = list(map(cost, rows))
        least = costs.index(min(costs))
        near = [
            math.log(own / costs[least]) <= max(resolution(rows[least], row), _NEAR)
            for own, row in zip(costs, rows, strict=True)
        ]
        low = high = least
        while low > 0 and near[low - 1]:
            low -= 1
        while high < len(xs) - 1 and near[high + 1]:
            high += 1
        first, last = (None if near[end] else costs[end] / costs[least] for end in (0, -1))
        return Valley(xs[low], xs[least], xs[high], first, last)

    @cached_property
    def landmarks(self) -> list[Landmark]:
        found = []
        if at := self._crossing(lambda row: row["launch_waves"] / _FULL):
            found.append(Landmark(at))
        some = next(iter(self.rows.values()))
        for name, label in _CACHES.items():
            if at := self._crossing(lambda row, name=name: working_set(row) / row[name]):  # type: ignore[misc]
                found.append(Landmark(at, "L2" if some["backend"] == "cuda" else label, some[name]))
        return sorted(found, key=lambda landmark: landmark.at)

    def _crossing(self, share: Callable[[Row], float]) -> float | None:
        """Where `share` first passes 1, in either direction, taken as a power between two values."""
        logs = [(x, math.log(own)) for x, row in self.rows.items() if x > 0 and (own := share(row)) > 0]
        for (x, here), (after, there) in pairwise(logs):
            if (here < 0) != (there < 0):
                return float(x * (after / x) ** (here / (here - there)))
        return None


def working_set(row: Row) -> float:
    """A call that makes many passes moves more than it holds, and one may hold what it never touches."""
    return min((size for size in (row["work_bytes"], row["footprint_bytes"]) if size > 0), default=math.nan)


def is_number(value: object) -> bool:
    return type(value) in (int, float)
