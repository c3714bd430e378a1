"""The GPU back end: the launches of each pass."""

import math
from typing import Any

import cupy

from kernelsweep.device.streams import repeated

from . import gpu_lists, gpu_tiles
from . import gpu_programs as programs
from .axes import Layout, Passes, Staging
from .grid import Grid
from .passes import Tables

_KEYING_BLOCK, _SHORTEST_STRETCH, _MOST_SHARES = 256, 2048, 2**16 - 1


class Gpu:
    xp, repeated = cupy, staticmethod(repeated)

    def __init__(self, layout: Layout, staging: Staging, block_size: int) -> None:
        self._layout, self._staging, self._block = layout, staging, block_size
        self.room = gpu_tiles.ROOM * block_size
        self.needs_copy = staging == "none"  # Discs that are read where they lie must have moved.

    def key_input(self, world: tuple[Any, ...], grid: Grid) -> Passes:
        program = programs.keying(self._layout, self.needs_copy)
        return [program.bind(-(-int(grid.size) // _KEYING_BLOCK), _KEYING_BLOCK, world)]

    def deal(self, tables: Tables, grid: Grid) -> Passes:
        lists, block, device = 2 * int(grid.tiles) ** 2, gpu_lists.BLOCK, cupy.cuda.Device().attributes
        windows = -(-4 * lists // device["MaxSharedMemoryPerBlockOptin"])
        width = -(-lists // windows)
        blocks = min(
            max(device["MultiProcessorCount"] // windows, 1), -(-int(grid.size) // _SHORTEST_STRETCH)
        )
        totals, reserved = cupy.zeros_like(tables.starts), cupy.empty((blocks, lists), cupy.int32)
        shared = (blocks, windows), block, tables.keys, grid, lists, width
        return [
            programs.COUNT.bind(*shared, totals, reserved, shared_bytes=4 * width),
            programs.SUM_TOTALS.bind(1, block, totals, len(totals), tables.starts),
            programs.DEAL.bind(*shared, tables.starts, reserved, tables.lists, shared_bytes=4 * width),
        ]

    def solve_tiles(self, world: tuple[Any, ...], grid: Grid, held: float) -> Passes:
        """Tiles that are expected to outgrow their room are few, and each gets several blocks."""
        shares = 1 if held <= self.room else min(math.ceil(held / self._block), _MOST_SHARES)
        room = gpu_tiles.shared_bytes(gpu_tiles.STRIDES[self._staging], self._block, int(grid.side))
        program = programs.solving(self._layout, self._staging)
        return [program.bind((grid.tiles, grid.tiles, shares), self._block, world, shared_bytes=room)]
