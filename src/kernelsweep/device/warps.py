"""What the threads of a warp do together. All 32 must call each of these. Kernels may import them."""

import operator
from typing import Any

from numba import cuda
from numpy import int32 as i32
from numpy import uint32 as u32

from kernelsweep.device.unrolling import inlined

LANES = 32
ALL = 2**LANES - 1


@inlined
def lanes_with(condition: Any) -> Any:
    return u32(cuda.ballot_sync(ALL, condition))


@inlined
def count(lanes: Any) -> Any:
    return u32(cuda.popc(u32(lanes)))


@inlined
def rank(lanes: Any) -> Any:
    """How many of them come before this one."""
    return count(lanes & u32(cuda.lanemask_lt()))


@inlined
def running_sum(value: Any) -> Any:
    """Of the 32-bit integers of the lanes before this one; and of them all."""
    total = i32(value)
    for distance in (1, 2, 4, 8, 16):
        below = cuda.shfl_up_sync(ALL, total, distance)
        total = i32(total + below) if cuda.laneid >= distance else total
    return i32(total - value), cuda.shfl_sync(ALL, total, LANES - 1)


@inlined
def running_sum_in_block(value: Any, room: Any) -> Any:
    """The same over a block, all of whose threads must call it. `room` is 32 int32 of shared memory."""
    warp = cuda.threadIdx.x // LANES
    in_warp, room[warp] = running_sum(value)
    cuda.syncthreads()
    before, total = running_sum(room[cuda.laneid] if cuda.laneid < cuda.blockDim.x // LANES else i32(0))
    cuda.syncthreads()
    return i32(in_warp + cuda.shfl_sync(ALL, before, warp)), total


def over(width: int, combine: Any) -> Any:
    """Makes a function that combines a number over each `width` lanes, a power of two, and gives it to each.

    Only those lanes need to call it together.
    """
    distances = tuple(width >> shift for shift in range(1, width.bit_length()))

    @inlined
    def reduce(value: Any) -> Any:
        lanes = u32((1 << width) - 1 << cuda.laneid // width * width) if width < LANES else u32(ALL)
        for distance in distances:
            value = combine(value, cuda.shfl_xor_sync(lanes, value, distance))
        return value

    return reduce


least, most, total = (over(LANES, combine) for combine in (min, max, operator.add))
