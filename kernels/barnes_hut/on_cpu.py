"""The CPU back end: each stage as a list of steps."""

from functools import partial
from typing import Any

import numpy as np

from kernelsweep.device.threads import Threads
from kernelsweep.device.tracing import CPU_LANES

from . import cpu_direct, cpu_tree, cpu_walk
from .layout import ENERGY, Buffers, Rule, Steps, Tree, Units
from .variant import Variant

_PARTICLES, _CELLS, _GROUPS, _PAIRS = 2**15, 2**11, 32, 2**22  # That a thread takes at a time.


class Cpu:
    xp = np
    largest_direct = 2000

    def __init__(self) -> None:
        self._shared = Threads().share

    def bound(self, b: Buffers, window: tuple[float, ...]) -> Steps:
        return [partial(cpu_tree.bound, b.rows, window, b.box)]

    def sort(self, b: Buffers) -> Steps:
        each = range(b.shape.size), _PARTICLES
        return [
            self._shared(cpu_tree.write_keys, *each, b.rows, b.box, b.digits, b.orders[0], b.shape),
            *(
                partial(cpu_tree.sort_by, d, b.orders[i % 2], b.orders[1 - i % 2])
                for i, d in enumerate(b.digits)
            ),
            self._shared(cpu_tree.gather, *each, b.rows, b.order, b.sorted_rows),
        ]

    def count(self, b: Buffers) -> Steps:
        each = range(b.shape.size), _PARTICLES
        return [
            self._shared(cpu_tree.write_marks, *each, b.sorted_rows, b.box, b.levels, b.shape),
            self._shared(cpu_tree.write_leaf_levels, *each, b.levels, b.shape),
            partial(cpu_tree.count_cells, b.levels, b.counts),
        ]

    def place(self, b: Buffers, links: Any) -> Steps:
        return [partial(cpu_tree.place_cells, b.levels, b.counts, links)]

    def summarise(
        self, b: Buffers, tree: Tree, level: int, cells: range, units: Units, variant: Variant
    ) -> Steps:
        own = level, tree, b.levels, b.box, b.shape, units, variant.kind
        return [self._shared(cpu_tree.summarise_cells, cells, _CELLS, *own)]

    def walk(
        self, b: Buffers, tree: Tree, groups: Any, rule: Rule, units: Units, variant: Variant, out: Any
    ) -> Steps:
        own = groups, tree, b.order, rule, units, variant.kind, out
        return [self._shared(cpu_walk.walk, range(len(groups)), _GROUPS, *own)]

    def direct(
        self, rows: Any, chosen: Any, scale: float, units: Units, precision: str, outcomes: Any
    ) -> Steps:
        vectors, share = range(-(-len(chosen) // CPU_LANES)), -(-_PAIRS // (CPU_LANES * len(rows)))
        own = rows, chosen, scale, units, Variant(1, precision).kind, outcomes
        return [self._shared(cpu_direct.direct, vectors, share, *own)]

    def add_energy(self, outcomes: Any, energy: Any) -> Steps:
        return [partial(np.sum, outcomes[:, ENERGY], out=energy)]
