"""The space in which jobs search. It keeps no state: any stored point that lies in it has been tried."""

import itertools
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from kernelsweep.study.axes import Schema, Value
from kernelsweep.study.config import Study
from kernelsweep.study.document import Document
from kernelsweep.study.grid import Space
from kernelsweep.study.identity import Identity, Point
from kernelsweep.study.lattice import Lattice, Values

MOST_SEARCHES = 1000  # On one target. Each is a job.


class Goal(BaseModel, frozen=True, defer_build=True):
    """One search: among the variants of one problem that need the same allocation."""

    held: dict[str, Value]
    start: Point
    count: int  # The budget, or all its points where those are fewer.


class Searches(BaseModel, frozen=True, defer_build=True):
    """Those of one target."""

    name: str
    study: Study
    kernel: Schema
    backend: str
    identity: Identity
    first: dict[str, Value]
    goals: list[Goal] = []

    @cached_property
    def lattice(self) -> Lattice:
        return Space(Document(Path("the config")), self.name, self.study, self.kernel, planned=True).lattice(
            self.backend
        )

    def spread(self, held: Mapping[str, Value]) -> Iterable[Values]:
        assert self.study.search
        return self.lattice.holding(held).spread(self.first, self.study.search.seed)

    def with_goals(self, sources: Mapping[str, list[str]]) -> "Searches":
        """`sources` are the axes from which each derived one follows."""
        assert self.study.search
        lattice, axes = self.lattice, self.identity.axes
        fixed = [
            name for name, axis in axes.items() if axis.role == "problem" or name in self.kernel.allocating
        ]
        searched = {name for grid in lattice.grids for name in grid if len(grid[name]) > 1} - set(fixed)
        for name in lattice.derived.intersection(fixed):
            for source in searched.intersection(sources[name]):
                raise ValueError(f"{name} must stay the same within a search, but follows from {source}")
        names = [name for name in fixed if name not in lattice.derived]
        columns = [[grid[name] for name in names] for grid in lattice.grids]
        if (count := sum(math.prod(map(len, each)) for each in columns)) > MOST_SEARCHES:
            raise ValueError(
                f"each problem has its own search, and {count:,} are over the limit of {MOST_SEARCHES:,}"
            )
        goals = []
        for row in dict.fromkeys(row for each in columns for row in itertools.product(*each)):
            held = dict(zip(names, row, strict=True))
            if points := list(itertools.islice(self.spread(held), self.study.search.budget)):
                goals.append(Goal(held=held, start=self.identity.point(points[0]), count=len(points)))
        return self.model_copy(update={"goals": goals})

    def tried(self, stored: Mapping[str, Values]) -> list[list[Point]]:
        """For each goal, its start and the stored points that lie in it. `stored` has their axes, by id."""
        found = {tuple(goal.held.values()): {goal.start.id: goal.start} for goal in self.goals}
        for point_id, axes in stored.items():
            values = self.lattice.find(axes)
            if values is not None and (point := self.identity.point(values)).id == point_id:
                found.get(tuple(values[name] for name in self.goals[0].held), {})[point_id] = point
        return [list(points.values()) for points in found.values()]
