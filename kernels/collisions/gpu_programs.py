"""The programs of a layout and a staging, and the types of their arguments."""

from functools import cache
from typing import Any

from numba import cuda
from numpy import int32 as i32

from kernelsweep import Program
from kernelsweep.device.unrolling import inlined

from . import gpu_lists
from .axes import Law, Layout, Staging
from .gpu_tiles import STRIDES, solve_tile
from .grid import Grid
from .passes import Flags, Giants, Tables, World, copy_input, key_input
from .records import WORDS, Store

_TABLE, _GRID = "CPointer(int32)", "Tuple((int32, int32, int32, float32, float32, float32))"
_STORES, _LAW, _FLAGS = "CPointer(float32), CPointer(float32)", "UniTuple(float32, 5)", "UniTuple(int32, 4)"
_GIANTS = f"Tuple(({_TABLE}, CPointer(float32), CPointer(float64)))"
_WORLD = f"Tuple(({_STORES}, UniTuple({_TABLE}, 3), {_GIANTS}, {_GRID}, {_LAW}, {_FLAGS}))"
_KEYS = f"{_TABLE}, {_GRID}, int32, int32"
_REGISTERS = 40  # The warps that this makes room for gain more than its few spills cost.

COUNT = Program(
    gpu_lists.count, f"{_KEYS}, {_TABLE}, {_TABLE}", launch_bounds=gpu_lists.BLOCK, auxiliary=True
)
SUM_TOTALS = Program(gpu_lists.sum_totals, f"{_TABLE}, int32, {_TABLE}", auxiliary=True)
DEAL = Program(
    gpu_lists.deal, f"{_KEYS}, {_TABLE}, {_TABLE}, {_TABLE}", launch_bounds=gpu_lists.BLOCK, auxiliary=True
)


@cache
def _opener(layout: Layout, has_giants: bool) -> Any:
    is_split, is_wide = layout == "soa", layout == "aos_wide"

    @inlined
    def opened(given: Any) -> World:
        source, target, tables, giants, grid, law, (is_input, sorts, is_last, _) = given
        stride, pitch = (1, grid[0]) if is_split else (WORDS, i32(1))
        stores = Store(source, stride, pitch, is_wide), Store(target, stride, pitch, is_wide)
        flags = Flags(is_input, sorts, is_last, has_giants)
        return World(stores[0], stores[1], Tables(*tables), Giants(*giants), Grid(*grid), Law(*law), flags)

    return opened


@cache
def for_discs(action: Any, layout: Layout) -> Program:
    opened = _opener(layout, True)

    def discs(given: Any) -> None:
        world = opened(given)
        if cuda.grid(1) < world.grid.size:
            action(cuda.grid(1), world)

    return Program(discs, _WORLD, fastmath=True, auxiliary=True)


@cache
def solving(layout: Layout, staging: Staging, has_giants: bool) -> Program:
    opened, stride = _opener(layout, has_giants), STRIDES[staging]

    def tiles(given: Any) -> None:
        solve_tile(opened(given), stride)

    return Program(tiles, _WORLD, fastmath=True, max_registers=_REGISTERS)


def needed(layout: Layout, staging: Staging) -> list[Program]:
    keys = for_discs(copy_input if staging == "none" else key_input, layout)
    return [solving(layout, staging, False), keys, COUNT, SUM_TOTALS, DEAL]
