"""The GPU back end: the launches of each pass."""

import math
from typing import Any

import cupy

from kernelsweep.device.streams import repeated

from . import gpu_lists, gpu_tiles
from . import gpu_programs as programs
from .axes import Layout, Passes, Staging
from .giants import find_giants, meet_giants
from .grid import Grid
from .passes import Tables, World, copy_input, key_input

_DISCS_BLOCK, _SHORTEST_STRETCH = 256, 2048
_MOST_BLOCKS, _MOST_SHARES = 2**20, 2**16 - 1


class Gpu:
    xp, repeated = cupy, staticmethod(repeated)
    most_for_pairs = 2**21

    def __init__(self, layout: Layout, staging: Staging, block_size: int) -> None:
        self._layout, self._staging, self._block = layout, staging, block_size
        self.room = gpu_tiles.ROOM * block_size
        self.needs_copy = staging == "none"  # Discs that are read where they lie must have moved.

    def _for_discs(self, action: Any, world: World) -> Any:
        blocks = -(-int(world.grid.size) // _DISCS_BLOCK)
        return programs.for_discs(action, self._layout).bind(blocks, _DISCS_BLOCK, world)

    def key_input(self, world: World) -> Passes:
        return [self._for_discs(copy_input if self.needs_copy else key_input, world)]

    def giants(self, world: World) -> Passes:
        return [self._for_discs(action, world) for action in (find_giants, meet_giants)]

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

    def solve_tiles(self, world: World, fullest: float) -> Passes:
        """If a tile is expected to outgrow its room, each gets several blocks."""
        tiles, program = (
            int(world.grid.tiles),
            programs.solving(self._layout, self._staging, world.flags.has_giants),
        )
        shares = (
            1
            if fullest <= self.room
            else min(math.ceil(fullest / self._block), -(-_MOST_BLOCKS // tiles**2), _MOST_SHARES)
        )
        room = gpu_tiles.shared_bytes(gpu_tiles.STRIDES[self._staging], self._block, int(world.grid.side))
        return [program.bind((tiles, tiles, shares), self._block, world, shared_bytes=room)]
