"""The CPU back end: the tasks of each launch, spread over the threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any

import numba
import numpy as np
import psutil

from kernelsweep import Refused, Run
from kernelsweep.device.intrinsics import LINE_BYTES
from kernelsweep.device.unrolling import pointer
from kernelsweep.interface import perform

from .box import CLOCKS, FAILED_AT, Box
from .checks import Fields
from .cpu_chunk import MOST_CELLS
from .cpu_slide import compiled, slide
from .cpu_tile import ROOM_INTEGERS, ROOM_REALS
from .fields import State, observe_cell, start_cell
from .flows import Flow
from .plain import Window
from .schedule import Launch, schedule
from .storage import cell_at
from .tiles import tasks
from .variant import Variant

_CELLS_A_THREAD = 2**14  # Fewer are not worth waking one for.
_TILE_WIDTH, _TILE_CELLS = 256, 6000


@compiled
def _start(numbers: Any, values: Any, codes: Any, start: Any, solid: Any, rows: tuple[int, int]) -> bool:
    state, lost = State(numbers[0], numbers[1], numbers[2], pointer(values, 0), pointer(codes, 0)), False
    for row in range(*rows):
        z, y = divmod(row, state.grid.ny)
        for x in range(state.grid.nx):
            lost |= start_cell(state, pointer(start, 0), solid, x, y, z)
    return lost


@compiled
def _observe(numbers: Any, values: Any, codes: Any, window: Any, fields: Any, rows: tuple[int, int]) -> None:
    state, (zs, ys, xs) = (
        State(numbers[0], numbers[1], numbers[2], pointer(values, 0), pointer(codes, 0)),
        window,
    )
    density, velocity = pointer(fields.density, 0), pointer(fields.velocity, 0)
    for row in range(*rows):
        z, y = divmod(row, ys.size)
        for x in range(xs.size):
            observe_cell(
                state, cell_at(state.grid, xs[x], ys[y], zs[z]), density, velocity, row * xs.size + x
            )


def _aligned(count: int, dtype: str) -> np.ndarray:
    room = np.zeros(count + LINE_BYTES, dtype)
    return room[-room.ctypes.data % LINE_BYTES // room.itemsize :][:count]


def _even(length: int, most: int) -> int:
    """The side of the fewest equal tiles that cover a length."""
    return -(-length // -(-length // most))


def _tile(box: Box) -> tuple[int, int]:
    (nx, ny, _), halo = box.flow.size, 2 * box.variant.steps_per_pass
    wide = _even(nx, _TILE_WIDTH)
    wide, high = box.variant.block_shape or (wide, _even(ny, _TILE_CELLS // (wide + halo)))
    wide, high = min(wide, nx), min(high, ny)
    if (cells := (wide + halo) * (high + halo)) > MOST_CELLS:
        raise Refused(
            f"this block_shape has {cells:,} cells with its halo, and a CPU's has at most {MOST_CELLS:,}"
        )
    return wide, high


class Cpu:
    def __init__(self, box: Box) -> None:
        self._box, self._numbers = box, (box.scheme, box.grid, box.fluid)
        self._tile = _tile(box)
        self._threads = min(numba.get_num_threads(), 1 + box.flow.cells // _CELLS_A_THREAD)
        self._pool = ThreadPoolExecutor(self._threads)
        self._rooms = [
            (_aligned(ROOM_REALS, box.variant.real), _aligned(ROOM_INTEGERS, "int32"))
            for _ in range(self._threads)
        ]

    def _each_thread(self, work: Callable[[int], Any]) -> list[Any]:
        others = [self._pool.submit(work, thread) for thread in range(1, self._threads)]
        return [work(0), *(other.result() for other in others)]

    def _share(self, count: int, thread: int) -> tuple[int, int]:
        return count * thread // self._threads, count * (thread + 1) // self._threads

    def starter(self) -> Launch:
        box = self._box
        arguments = self._numbers, box.states[0], box.codes, box.start, box.solid
        rows = box.grid.ny * box.grid.nz

        def start() -> None:
            if any(self._each_thread(lambda thread: _start(*arguments, self._share(rows, thread)))):
                box.status[FAILED_AT] = 0

        return start

    def stepper(self, side: int, steps: int) -> Launch:
        box = self._box
        work = tasks(box.grid, self._tile, self._threads, steps)
        arrays = box.states[side], box.states[1 - side], box.codes

        def step() -> None:
            clock, waiting = box.status[CLOCKS + side], iter(work)

            def take(thread: int) -> list[int]:
                common = self._numbers, arrays, self._rooms[thread], self._tile
                return [slide(*common, task, steps, clock) for task in waiting]

            box.status[FAILED_AT] = min(box.status[FAILED_AT], *chain(*self._each_thread(take)))
            box.status[CLOCKS + 1 - side] = clock + steps

        return step

    def observer(self, side: int, window: Window, fields: Fields) -> Launch:
        box = self._box
        arguments = self._numbers, box.states[side], box.codes, window, fields
        rows = len(window[0]) * len(window[1])

        def observe() -> None:
            self._each_thread(lambda thread: _observe(*arguments, self._share(rows, thread)))

        return observe

    def repeated(self, launches: list[Launch], times: int) -> Launch:
        return partial(perform, launches, times=times)


def set_up(flow: Flow, variant: Variant) -> Run:
    box = Box(np, flow, variant, psutil.virtual_memory().available)
    return schedule(box, Cpu(box))
