"""The CPU kernel: a thread slides a tile and its halo along z, and makes several steps while it is in cache.

A plane that has had one step goes on to the next, a plane behind. Each step spoils a ring of the halo.
"""

from typing import Any

import numba
import numpy as np

from kernelsweep.device.unrolling import inlined, pointer

from .boundaries import SOLID, neighbour
from .checks import NEVER
from .cpu_chunk import CELLS, any_blown_up, clear_solids, rebuild_chunk, relax_chunk, supply_chunk
from .cpu_tile import Tile, codes_of, load, open_tile, ring, store
from .fields import State
from .lattice import X, Y, Z
from .rates import Fluid, rates_at
from .variant import Scheme

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


@inlined
def _enter(source: State, tile: Tile, z: int, plane: int, clock: int) -> None:
    """Puts a plane's populations into the first ring."""
    loaded = tile.passing if source.scheme.moments else ring(tile, 0, plane, 0)
    load(source, tile, z, loaded, codes_of(tile, plane))
    for first in range(0, tile.cells if source.scheme.moments else 0, CELLS):
        moments, target = pointer(loaded, first), ring(tile, 0, plane, first)
        rebuild_chunk(False, rates_at(source.fluid, clock, 0), moments, (target, target, target), 0, target)


@inlined
def _step(scheme: Scheme, fluid: Fluid, tile: Tile, n: int, last: bool, plane: int, clock: int) -> bool:
    """Step n + 1 of the pass, for one plane. Says whether it has blown up."""
    rates, width = rates_at(fluid, clock, n), tile.width
    failed, to_moments, margin = False, last and scheme.moments, (n + 1) * (width + 1)
    for first in range(margin - margin % 16, tile.cells - margin, CELLS):  # From the start of a cache line.
        below, above = ring(tile, n, plane - 1, first), ring(tile, n, plane + 1, first)
        planes, codes = (below, ring(tile, n, plane, first), above), pointer(codes_of(tile, plane), first)
        target = pointer(tile.passing, first) if last else ring(tile, n + 1, plane, first)
        moments, seen = target if to_moments else tile.moments, np.int32(0)
        for cell in range(CELLS if scheme.bounded else 0):
            seen = np.int32(seen | codes[cell])
        if seen > SOLID:
            supply_chunk(scheme, fluid.speed, codes, planes, width)
        # With its choice spelt out, each loop is compiled for a constant.
        if scheme.regularised:
            relax_chunk(True, rates, planes, width, moments)
        else:
            relax_chunk(False, rates, planes, width, moments)
        if seen & SOLID:
            clear_solids(codes, moments)
        failed |= any_blown_up(scheme.regularised, fluid.omega, pointer(tile.owned, first), moments)
        if not scheme.regularised:
            rebuild_chunk(True, rates, moments, planes, width, target)
        elif not to_moments:
            rebuild_chunk(False, rates, moments, planes, width, target)
    return failed


@compiled
def slide(numbers: Any, arrays: Any, room: Any, shape: Any, task: Any, steps: int, clock: int) -> int:
    """One task of one pass. `arrays` are the two states and the codes. Gives the first step that failed."""
    (scheme, grid, fluid), codes = numbers, pointer(arrays[2], 0)
    source = State(scheme, grid, fluid, pointer(arrays[0], 0), codes)
    target = State(scheme, grid, fluid, pointer(arrays[1], 0), codes)
    tile, lowest, failed_at = open_tile(grid, task[X], task[Y], shape, steps, room), task[2] - steps, NEVER
    for plane in range(task[3] + steps - lowest):
        z = neighbour(lowest + plane, grid.nz, grid.closed, Z)
        if z >= 0:
            _enter(source, tile, z, plane, clock)
        for n in range(min(steps, plane // 2)):
            behind = plane - n - 1
            in_box = neighbour(lowest + behind, grid.nz, grid.closed, Z) >= 0
            if in_box and _step(scheme, fluid, tile, n, n == steps - 1, behind, clock):
                failed_at = min(failed_at, clock + n + 1)
        if plane >= 2 * steps and store(target, tile, lowest + plane - steps, clock + steps):
            failed_at = min(failed_at, clock + steps)
    return failed_at
