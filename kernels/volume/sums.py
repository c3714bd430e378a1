"""Summing one float64 a thread over a block, and over the whole grid within the same launch."""

from typing import Any

import numpy as np
from numba import cuda

from .tetrahedra import volume

WARP = 32
_EVERY_LANE = 0xFFFFFFFF


@cuda.jit(device=True)
def _warp_sum(value: float) -> float:
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(_EVERY_LANE, value, distance)
    return value


@cuda.jit(device=True)
def _block_sum(value: float) -> float:
    """Valid in the first warp."""
    of_warps = cuda.shared.array(WARP, np.float64)
    thread = np.uint32(cuda.threadIdx.x)
    value = _warp_sum(value)
    if cuda.laneid == 0:
        of_warps[np.uint32(thread >> 5)] = value
    cuda.syncthreads()
    return _warp_sum(of_warps[thread] if thread < cuda.blockDim.x >> 5 else 0.0)


@cuda.jit(device=True)
def finish(value: float, of_blocks: Any, arrivals: Any, out: Any) -> None:
    """The last block to arrive adds the blocks' sums in a fixed order, so every run gives the same bits."""
    value = _block_sum(value)
    last = False
    if cuda.threadIdx.x == 0:
        of_blocks[np.uint32(cuda.blockIdx.x)] = value
        cuda.threadfence()
        # The counter wraps to zero with the last arrival, ready for the next launch.
        others = np.uint32(cuda.gridDim.x - 1)
        last = cuda.atomic.inc(arrivals, 0, others) == others
    if cuda.syncthreads_or(np.int32(last)):
        cuda.threadfence()
        value = 0.0
        for block in range(cuda.threadIdx.x, cuda.gridDim.x, cuda.blockDim.x):
            value += of_blocks[np.uint32(block)]
        value = _block_sum(value)
        if cuda.threadIdx.x == 0:
            out[0] = volume(value)
