"""Sums over a block, and the small kernels that are made of them."""

from math import inf
from typing import Any

import numpy as np
from numba import cuda

from kernelsweep.device import warps
from kernelsweep.device.unrolling import inlined, local, pointer
from kernelsweep.device.warps import LANES

from .curve import DIGITS
from .layout import COLUMNS


@inlined
def own_warp() -> Any:
    """Its number in the grid, and how many there are."""
    return cuda.grid(1) // LANES, cuda.gridsize(1) // LANES


def _over_block(over_warp: Any, neutral: float) -> Any:
    @inlined
    def reduce(value: float, room: Any) -> float:
        room[cuda.threadIdx.x // LANES] = over_warp(value)
        cuda.syncthreads()
        value = room[cuda.laneid] if cuda.laneid < cuda.blockDim.x // LANES else neutral
        cuda.syncthreads()
        return over_warp(value)

    return reduce


_least, _most, _total = (
    _over_block(warps.least, inf),
    _over_block(warps.most, -inf),
    _over_block(warps.total, 0.0),
)


def bound(rows: Any, size: int, upper: int, window: Any, boxes: Any) -> None:
    """Each block's box around particles; or around boxes, whose upper corner is at the column `upper`."""
    room, low, high = pointer(cuda.shared.array(LANES, np.float64), 0), local(3, inf), local(3, -inf)
    for i in range(cuda.grid(1), size, cuda.gridsize(1)):
        for axis in range(3):
            low[axis] = min(low[axis], rows[COLUMNS * i + axis])
            high[axis] = max(high[axis], rows[COLUMNS * i + upper + axis])
    box = pointer(boxes, COLUMNS * cuda.blockIdx.x)
    for axis in range(3):
        least, most = _least(low[axis], room), _most(high[axis], room)
        if cuda.threadIdx.x == 0:
            box[axis], box[3 + axis] = max(least, window[axis]), min(most, window[3 + axis])


def add_up(values: Any, size: int, start: int, stride: int, sums: Any) -> None:
    own = 0.0
    for i in range(cuda.grid(1), size, cuda.gridsize(1)):
        own += values[start + stride * i]
    total = _total(own, pointer(cuda.shared.array(LANES, np.float64), 0))
    if cuda.threadIdx.x == 0:
        sums[cuda.blockIdx.x] = total


# The sort and the build both deal items into `DIGITS` bins, in order and without atomics on places. Each warp
# counts a stretch of the items into its column of a table, the rows are summed, and it deals its stretch out.


@inlined
def own_stretch(size: int) -> Any:
    """The start and the end of a warp's items, and its zeroed bins."""
    warp, count = own_warp()
    length = (size + LANES * count - 1) // (LANES * count) * LANES
    bins = pointer(cuda.shared.array(0, np.int32), DIGITS * (cuda.threadIdx.x // LANES))
    for own in range(cuda.laneid, DIGITS, LANES):
        bins[own] = 0
    cuda.syncwarp()
    return warp * length, min(warp * length + length, size), bins


@inlined
def write_counts(bins: Any, table: Any) -> None:
    warp, count = own_warp()
    cuda.syncwarp()
    for own in range(cuda.laneid, DIGITS, LANES):
        table[own * count + warp] = bins[own]


def sum_rows(table: Any, columns: int, totals: Any) -> None:
    """A block for each bin turns its counts into the sums of those before them."""
    room, row = pointer(cuda.shared.array(LANES, np.int32), 0), pointer(table, columns * cuda.blockIdx.x)
    carried = 0
    for start in range(0, columns, cuda.blockDim.x):
        i = start + cuda.threadIdx.x
        in_block, whole = warps.running_sum_in_block(row[i] if i < columns else 0, room)
        if i < columns:
            row[i] = carried + in_block
        carried += whole
    if cuda.threadIdx.x == 0:
        totals[cuda.blockIdx.x] = carried


@inlined
def read_places(bins: Any, table: Any, totals: Any) -> None:
    """Sets each bin to the place of the warp's first item in it."""
    (warp, count), carried = own_warp(), 0
    for start in range(0, DIGITS, LANES):
        own = start + cuda.laneid
        before, whole = warps.running_sum(totals[own])
        bins[own], carried = carried + before + table[own * count + warp], carried + whole
    cuda.syncwarp()
