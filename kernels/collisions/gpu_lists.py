"""Deals the discs into the tiles' lists.

An atomic on global memory for each disc would cost as much as the rest of the sort. So a block counts a
stretch of the discs in shared memory, and reserves room in each list at once. Where the lists are too many
for that, each row of blocks takes a window of them.
"""

from typing import Any

import numpy as np
from numba import cuda
from numpy import int32 as i32
from numpy import uint32 as u32

from kernelsweep.device.intrinsics import atomic_add, load_lanes, store_lanes
from kernelsweep.device.unrolling import for_each, inlined, local, pointer
from kernelsweep.device.warps import LANES, running_sum_in_block

from .grid import COPIES, Grid, has_copy, list_of

BLOCK, WIDTH = 1024, 4  # Threads, and the totals that each sums at a time.


@inlined
def _window(lists: Any, width: Any) -> Any:
    """The block's counters, its first list and how many it has."""
    first = i32(cuda.blockIdx.y * width)
    return pointer(cuda.shared.array(0, np.int32), 0), first, min(i32(width), i32(lists - first))


@for_each(COPIES)
def _enter(copy: int, key: Any, place: Any, grid: Grid, window: Any, lists: Any, writes: bool) -> None:
    counters, first, count = window
    if has_copy(key, copy) and u32(list_of(key, copy, grid) - first) < u32(count):
        slot = atomic_add(pointer(counters, i32(list_of(key, copy, grid) - first)), 1)
        if writes:
            lists[slot] = place


@inlined
def _enter_stretch(keys: Any, grid: Grid, window: Any, lists: Any, writes: bool) -> None:
    each = i32((grid.size + cuda.gridDim.x - 1) // cuda.gridDim.x + LANES - 1 & -LANES)
    place, end = (
        i32(cuda.blockIdx.x * each + cuda.threadIdx.x),
        min(i32(cuda.blockIdx.x * each + each), grid.size),
    )
    cuda.syncthreads()
    is_left = place < end
    while is_left:  # With the comparison in this line, the program is a third longer.
        last = i32(end - 1)  # Four keys are on their way at once.
        ahead = (
            keys[place],
            keys[min(i32(place + BLOCK), last)],
            keys[min(i32(place + 2 * BLOCK), last)],
            keys[min(i32(place + 3 * BLOCK), last)],
        )
        for key in ahead:
            if place < end:
                _enter(False, key, place, grid, window, lists, writes)
            place = i32(place + BLOCK)
        is_left = place < end
    cuda.syncthreads()


def count(keys: Any, grid: Any, lists: int, width: int, totals: Any, reserved: Any) -> None:
    counters, first, own = window = _window(lists, width)
    for i in range(cuda.threadIdx.x, own, BLOCK):
        counters[i] = 0
    _enter_stretch(keys, Grid(*grid), window, keys, False)
    for i in range(cuda.threadIdx.x, own, BLOCK):
        before = atomic_add(pointer(totals, first + i), counters[i]) if counters[i] else i32(0)
        reserved[cuda.blockIdx.x * lists + first + i] = before


def sum_totals(totals: Any, entries: int, starts: Any) -> None:
    """In one block. It leaves the totals zero for the next step."""
    room, carried = pointer(cuda.shared.array(LANES, np.int32), 0), i32(0)
    own = local(WIDTH, i32(0))
    for first in range(0, entries, WIDTH * BLOCK):
        i, counts = first + WIDTH * cuda.threadIdx.x, local(WIDTH, i32(0))
        if i < entries:
            load_lanes(pointer(totals, i), WIDTH, counts)
            store_lanes(local(WIDTH, i32(0)), WIDTH, pointer(totals, i))
        before, whole = running_sum_in_block(counts[0] + counts[1] + counts[2] + counts[3], room)
        for word in range(WIDTH):
            own[word], before = carried + before, i32(before + counts[word])
        if i < entries:
            store_lanes(own, WIDTH, pointer(starts, i))
        carried = i32(carried + whole)


def deal(keys: Any, grid: Any, lists: int, width: int, starts: Any, reserved: Any, dealt: Any) -> None:
    counters, first, own = window = _window(lists, width)
    for i in range(cuda.threadIdx.x, own, BLOCK):
        counters[i] = starts[first + i] + reserved[cuda.blockIdx.x * lists + first + i]
    _enter_stretch(keys, Grid(*grid), window, dealt, True)
