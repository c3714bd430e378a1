"""A block solves a tile. It sorts the members by cell in shared memory, with or without their records.

A tile that outgrows that room is taken in pieces, which is slower.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import cuda
from numpy import int32 as i32

from kernelsweep.device.intrinsics import atomic_add
from kernelsweep.device.unrolling import inlined, pointer
from kernelsweep.device.warps import LANES, running_sum_in_block

from .grid import cell_in, cells_of_tile
from .passes import Tile, World, collide, conclude, fetch, place_of, tile_at
from .records import WORDS, Store, load, save

ROOM = 2  # Members for each thread.
STRIDES = {"none": 0, "records": WORDS, "padded": WORDS + 1, "transposed": 1}
_RANK_BITS = 16


class Shared(NamedTuple):
    staged: Store
    marks: Any  # Each member's cell, and its rank there.
    places: Any  # Of the members in the order of the cells: in `staged`, or else in global memory.
    starts: Any  # Of the cells.
    scratch: Any


@inlined
def staged_words(stride: int) -> int:
    return WORDS if stride == 1 else stride


def shared_bytes(stride: int, block_size: int, side: int) -> int:
    return int(
        4 * (ROOM * block_size * (staged_words.py_func(stride) + 2) + LANES + cells_of_tile.py_func(side))
    )


@inlined
def _shared(stride: int) -> Shared:
    room = i32(ROOM * cuda.blockDim.x)
    staged = Store(
        pointer(cuda.shared.array(0, np.float32), 0), stride, room if stride == 1 else i32(1), False
    )
    marks = pointer(cuda.shared.array(0, np.int32), room * staged_words(stride))
    return Shared(
        staged, marks, pointer(marks, room), pointer(marks, 2 * room + LANES), pointer(marks, 2 * room)
    )


@inlined
def _sum_counts(starts: Any, cells: Any, scratch: Any) -> None:
    each = i32(
        np.uint32(cells + cuda.blockDim.x - 1) // np.uint32(cuda.blockDim.x) | 1
    )  # Odd, for the banks.
    first, own = i32(cuda.threadIdx.x * each), i32(0)
    cell, end = first, min(i32(first + each), cells)
    while cell < end:
        own, cell = i32(own + starts[cell]), i32(cell + 1)
    before, cell = running_sum_in_block(own, scratch)[0], first
    while cell < end:
        starts[cell], before, cell = before, i32(before + starts[cell]), i32(cell + 1)


@inlined
def _sort(first: Any, count: Any, tile: Tile, s: Shared, w: World) -> None:
    """Of `count` members from the `first`."""
    cells, k = i32(cells_of_tile(w.grid.side)), i32(cuda.threadIdx.x)
    while k < cells:
        s.starts[k], k = 0, i32(k + cuda.blockDim.x)
    cuda.syncthreads()
    k = i32(cuda.threadIdx.x)
    while k < count:
        disc = fetch(place_of(i32(first + k), tile, w), w)
        cell = cell_in(tile.place, disc, w.grid)
        s.marks[k] = cell << _RANK_BITS | atomic_add(pointer(s.starts, cell), 1)
        if s.staged.stride:
            save(s.staged, k, disc)
        k = i32(k + cuda.blockDim.x)
    cuda.syncthreads()
    _sum_counts(s.starts, cells, s.scratch)
    cuda.syncthreads()
    k = i32(cuda.threadIdx.x)
    while k < count:
        slot = i32(s.starts[s.marks[k] >> _RANK_BITS] + (s.marks[k] & 2**_RANK_BITS - 1))
        s.places[slot] = k if s.staged.stride else place_of(i32(first + k), tile, w)
        k = i32(k + cuda.blockDim.x)
    cuda.syncthreads()


@inlined
def solve_tile(w: World, stride: int) -> None:
    """The blocks along z share out the tile's own discs."""
    tile, s, room = tile_at(cuda.blockIdx.x, cuda.blockIdx.y, w), _shared(stride), i32(ROOM * cuda.blockDim.x)
    first, step = i32(cuda.blockIdx.z * cuda.blockDim.x), i32(cuda.gridDim.z * cuda.blockDim.x)
    by_cell, nothing = (s.starts, s.places, s.staged if stride else w.source), (0.0, 0.0, i32(0))
    if first < tile.owned and tile.members <= room:
        _sort(i32(0), tile.members, tile, s, w)
        member = i32(first + cuda.threadIdx.x)
        while member < tile.owned:
            itself = member if stride else place_of(member, tile, w)
            own, cell = load(by_cell[2], itself), s.marks[member] >> _RANK_BITS
            conclude(own, member, tile, collide(own, itself, cell, by_cell, w, nothing), w)
            member = i32(member + step)
        return
    while first < tile.owned:
        member, piece, sums = min(i32(first + cuda.threadIdx.x), i32(tile.owned - 1)), i32(0), nothing
        place = place_of(member, tile, w)
        own = fetch(place, w)
        while piece < tile.members:
            _sort(piece, min(room, i32(tile.members - piece)), tile, s, w)
            itself = i32(member - piece) if stride else place
            sums = collide(own, itself, cell_in(tile.place, own, w.grid), by_cell, w, sums)
            cuda.syncthreads()
            piece = i32(piece + room)
        if first + cuda.threadIdx.x < tile.owned:
            conclude(own, member, tile, sums, w)
        first = i32(first + step)
