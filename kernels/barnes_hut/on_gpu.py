"""The GPU back end: each stage as a list of launches."""

from functools import partial
from typing import Any

import cupy

from kernelsweep import Program
from kernelsweep.device.warps import LANES

from . import gpu_direct, gpu_tree, gpu_walk
from . import gpu_programs as programs
from .curve import DIGITS, TURNS
from .layout import COLUMNS, ENERGY, OUTCOME, Buffers, Rule, Steps, Tree, Units
from .variant import Launch, Variant

_LARGEST_BLOCK = 1024
_STRETCH = 4  # Items for each thread that deals them out, at least.
_ENERGY_BLOCKS = 128  # Fixed, so that the sum is the same with any settings.
_DIRECT_WARPS, _SMALLEST_SHARE = 64, 128  # For each multiprocessor; and the sources that a warp sums.


class Gpu:
    xp = cupy
    largest_direct = 8000

    def __init__(self, **launches: Launch) -> None:
        self._launches, self._turns = launches, cupy.asarray(TURNS)
        self._multiprocessors = cupy.cuda.Device().attributes["MultiProcessorCount"]

    def _blocks(self, stage: str, program: Program, threads: int, warp_bytes: int = 0) -> int:
        block, per_sm = self._launches[stage]
        resident = program.resident_blocks(block, warp_bytes * block // LANES)
        return min(per_sm * self._multiprocessors if per_sm else resident, -(-threads // block))

    def _bind(self, stage: str, program: Program, threads: int, *arguments: Any, warp_bytes: int = 0) -> Any:
        blocks, block = self._blocks(stage, program, threads, warp_bytes), self._launches[stage].block_size
        return program.bind(blocks, block, *arguments, shared_bytes=warp_bytes * block // LANES)

    def _dealing(self, stage: str, program: Program, size: int, totals: Any) -> tuple[Any, Any, Any]:
        """A table of counts, the launch that sums its rows, and a binder for kernels on its grid."""
        blocks, block = (
            self._blocks(stage, program, -(-size // _STRETCH), 4 * DIGITS),
            self._launches[stage].block_size,
        )
        columns = blocks * block // LANES
        table = cupy.empty(DIGITS * columns, cupy.int32)
        summing = programs.SUM_ROWS.bind(
            DIGITS, min(_LARGEST_BLOCK, -(-columns // LANES) * LANES), table, columns, totals
        )

        def bind(program: Program, *arguments: Any) -> Any:
            return program.bind(blocks, block, *arguments, shared_bytes=4 * DIGITS * block // LANES)

        return table, summing, bind

    def bound(self, b: Buffers, window: tuple[float, ...]) -> Steps:
        size = b.shape.size
        boxes = cupy.empty((self._blocks("box", programs.BOUND, size), COLUMNS))
        return [
            self._bind("box", programs.BOUND, size, b.rows, size, 0, window, boxes),
            programs.BOUND.bind(1, _LARGEST_BLOCK, boxes, len(boxes), 3, window, b.box),
        ]

    def sort(self, b: Buffers) -> Steps:
        size, in_order = b.shape.size, b.levels[0]  # The build has no use for it yet.
        table, summing, bind = self._dealing("sort", programs.DEAL_DIGITS, size, b.counts)
        steps = [
            self._bind(
                "sort", programs.KEYS, size, b.rows, b.box, self._turns, b.digits, b.orders[0], b.shape
            )
        ]
        for i, digit in enumerate(b.digits):
            order, dealt = b.orders[i % 2], b.orders[1 - i % 2]
            steps += [bind(programs.COUNT_DIGITS, digit, order, size, in_order, table), summing]
            steps += [bind(programs.DEAL_DIGITS, in_order, order, size, table, b.counts, dealt)]
        return [*steps, self._bind("sort", programs.GATHER, 3 * size, b.rows, b.order, size, b.sorted_rows)]

    def count(self, b: Buffers) -> Steps:
        table, summing, bind = self._dealing("build", programs.PLACE_CELLS, b.shape.size, b.counts)
        self._placing = partial(bind, programs.PLACE_CELLS, b.levels, b.shape, table, b.counts)
        marking = self._bind("build", programs.MARKS, b.shape.size, b.sorted_rows, b.box, b.levels, b.shape)
        return [marking, bind(programs.COUNT_CELLS, b.levels, b.shape, table), summing]

    def place(self, b: Buffers, links: Any) -> Steps:
        """From the table of the last `count`."""
        return [self._placing(links)]

    def summarise(
        self, b: Buffers, tree: Tree, level: int, cells: range, units: Units, variant: Variant
    ) -> Steps:
        own = cells.start, cells.stop, level, tree, b.levels, b.box, b.shape, units, variant.kind
        return [self._bind("summary", programs.summary(variant), gpu_tree.TEAM * len(cells), *own)]

    def walk(
        self, b: Buffers, tree: Tree, groups: Any, rule: Rule, units: Units, variant: Variant, out: Any
    ) -> Steps:
        taken, threads = cupy.empty(1, cupy.int32), LANES * len(groups)
        own = groups, len(groups), taken, tree, b.order, b.shape[:2], (rule, units, variant.kind), out
        launch = self._bind(
            "walk", programs.walk(variant), threads, *own, warp_bytes=gpu_walk.shared_bytes(variant)
        )
        return [partial(taken.fill, 0), launch]

    def direct(
        self, rows: Any, chosen: Any, scale: float, units: Units, precision: str, outcomes: Any
    ) -> Steps:
        """It takes the walk's launch settings."""
        size, targets, groups = len(rows), len(chosen), -(-len(chosen) // LANES)
        program = programs.direct(precision, auxiliary=targets < size)
        shares = min(-(-_DIRECT_WARPS * self._multiprocessors // groups), -(-size // _SMALLEST_SHARE))
        parts = cupy.empty((shares, OUTCOME, targets))
        own = chosen, targets, shares, scale, units, parts
        return [
            self._bind(
                "walk", program, LANES * groups * shares, rows, size, *own, warp_bytes=gpu_direct.SHARED_BYTES
            ),
            programs.JOIN.bind(-(-targets // LANES), LANES, rows, *own, outcomes),
        ]

    def add_energy(self, outcomes: Any, energy: Any) -> Steps:
        sums = cupy.empty(_ENERGY_BLOCKS)
        return [
            programs.ADD_UP.bind(
                _ENERGY_BLOCKS, _LARGEST_BLOCK, outcomes, len(outcomes), ENERGY, OUTCOME, sums
            ),
            programs.ADD_UP.bind(1, _ENERGY_BLOCKS, sums, _ENERGY_BLOCKS, 0, 1, energy),
        ]
