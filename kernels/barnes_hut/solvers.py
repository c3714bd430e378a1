"""The tree code and the direct sum on either back end: their memory, and the steps of each stage."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelsweep.device.arrays import to_host
from kernelsweep.interface import perform

from .curve import DIGIT_LEVELS, DIGITS
from .interactions import moment_words
from .layout import GROUP, LINKS, OUTCOME, SPHERE, TALLIES, Buffers, Rule, Shape, Steps, Tree
from .system import System
from .variant import Variant

if TYPE_CHECKING:
    from .on_cpu import Cpu
    from .on_gpu import Gpu


class Solver:
    """The particles on a back end, and room for their outcomes."""

    def __init__(self, engine: "Cpu | Gpu", system: System) -> None:
        self.engine, self.system, self.xp = engine, system, engine.xp
        self.rows = self.xp.asarray(system.rows)
        self.outcomes = self.xp.empty((system.size, OUTCOME))

    def upload(self, indices: np.ndarray) -> Any:
        return self.xp.asarray(indices.astype(np.int32))

    def direct(self, chosen: np.ndarray, precision: str, outcomes: Any) -> Steps:
        system = self.system
        return self.engine.direct(
            self.rows, self.upload(chosen), system.scale, system.units(precision), precision, outcomes
        )

    def outcomes_of(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(to_host(self.outcomes[self.upload(rows)]))

    def exact(self, chosen: np.ndarray) -> np.ndarray:
        outcomes = self.xp.empty((len(chosen), OUTCOME))
        perform(self.direct(chosen, "float64", outcomes) if len(chosen) else [])
        return np.asarray(to_host(outcomes))


class Octree:
    """Builds the tree once, to learn its depth and its number of cells. A run builds it again in place."""

    def __init__(self, solver: Solver, leaf_size: int, depth_limit: int) -> None:
        self.solver, self.engine, xp, size = solver, solver.engine, solver.xp, solver.system.size
        depth = _whole_digits(math.log(size / leaf_size + 1, 8) + 2)
        self.buffers = self._buffers(Shape(size, 0, leaf_size))
        while self._count(min(depth, depth_limit)) == depth < depth_limit:
            depth *= 2
        if (enough := _whole_digits(len(self.counts))) < self.buffers.shape.depth:
            self._count(enough)  # The sort takes no more digits than the leaves need.
        self.cells = int(self.counts.sum())
        self.links, self.spheres = xp.empty((self.cells, LINKS), np.int32), xp.empty((self.cells, SPHERE))
        self.tallies = xp.zeros((-(-size // GROUP), TALLIES), np.int32)
        self.stages["build"] += self.engine.place(self.buffers, self.links)
        perform(self.stages["build"][-1:])

    def _buffers(self, shape: Shape) -> Buffers:
        xp, rows = self.solver.xp, self.solver.rows
        orders, levels = xp.empty((2, shape.size), np.int32), xp.empty((3, shape.size), np.uint8)
        return Buffers(
            shape, rows, xp.empty(6), None, orders, xp.empty_like(rows), levels, xp.empty(DIGITS, np.int32)
        )

    def _count(self, depth: int) -> int:
        """Sorts and counts to this depth, and gives the deepest level that has cells."""
        digits = self.solver.xp.empty((-(-depth // DIGIT_LEVELS), self.buffers.shape.size), np.uint8)
        b = self.buffers = self.buffers._replace(
            shape=self.buffers.shape._replace(depth=depth), digits=digits
        )
        self.stages = {
            "box": self.engine.bound(b, self.solver.system.window),
            "sort": self.engine.sort(b),
            "build": self.engine.count(b),
        }
        perform(*self.stages.values())
        self.counts = np.trim_zeros(to_host(b.counts)[: depth + 1].copy())
        return len(self.counts) - 1

    def summarise(self, variant: Variant) -> None:
        self.variant, self._units, b = variant, self.solver.system.units(variant.precision), self.buffers
        moments = self.solver.xp.empty((self.cells, moment_words.py_func(variant.order)), variant.precision)
        self.tree = Tree(b.sorted_rows, self.links, self.spheres, moments, self.cells)
        ends = np.cumsum(self.counts).tolist()
        levels = [(level, range(end - int(self.counts[level]), end)) for level, end in enumerate(ends)]
        self.stages["summary"] = [
            step
            for level, cells in reversed(levels)
            for step in self.engine.summarise(b, self.tree, level, cells, self._units, variant)
        ]
        perform(self.stages["summary"])

    def walk(self, rule: Rule, groups: np.ndarray | None = None) -> Steps:
        solver, out = self.solver, (self.solver.outcomes, self.tallies)
        chosen = solver.upload(np.arange(len(self.tallies)) if groups is None else groups)
        return self.engine.walk(self.buffers, self.tree, chosen, rule, self._units, self.variant, out)


def _whole_digits(levels: float) -> int:
    return math.ceil(levels / DIGIT_LEVELS) * DIGIT_LEVELS
