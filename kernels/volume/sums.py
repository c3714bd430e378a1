"""Summing one float64 a thread over a block, and over the whole grid within the same launch."""

from typing import Any

import numpy as np
from numba import cuda

from kernelsweep.device.intrinsics import opaque
from kernelsweep.device.warps import LANES, total

from .tetrahedra import at, volume

# One array of float64 holds the answer, the count of blocks that have arrived, and each block's sum.
ANSWER, ARRIVED, OF_BLOCKS = 0, 1, 4
MOST_BLOCKS = 8192
SUMS_LENGTH = OF_BLOCKS + MOST_BLOCKS


@cuda.jit(device=True)
def _block_sum(value: float, block: int) -> float:
    """Valid in the first warp."""
    of_warps = cuda.shared.array(LANES, np.float64)
    thread = np.uint32(cuda.threadIdx.x)
    value = total(value)
    if cuda.laneid == 0:
        of_warps[np.uint32(thread >> 5)] = value
    cuda.syncthreads()
    if thread < LANES:
        value = total(of_warps[thread] if thread < block // LANES else 0.0)
    return value


@cuda.jit(device=True)
def finish(value: float, block: int, sums: Any) -> None:
    """The last block to arrive adds the blocks' sums in a fixed order, so every run gives the same bits."""
    value = _block_sum(value, block)
    last = False
    if cuda.threadIdx.x == 0:
        sums[np.uint32(OF_BLOCKS + cuda.blockIdx.x)] = value
        cuda.threadfence()
        last = cuda.atomic.add(sums, ARRIVED, 1.0) == cuda.gridDim.x - 1
        if last:
            cuda.threadfence()
    if cuda.syncthreads_or(np.int32(last)):
        value, i = 0.0, np.int64(cuda.threadIdx.x)
        while i < cuda.gridDim.x:
            value += at(sums, OF_BLOCKS + i)
            i = opaque(i + block)
        value = _block_sum(value, block)
        if cuda.threadIdx.x == 0:
            sums[ANSWER], sums[ARRIVED] = volume(value), 0.0
