"""What the threads of a warp do together. All 32 must call each of these. Kernels may import them."""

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


def _over_warp(combine: Any) -> Any:
    @inlined
    def reduce(value: Any) -> Any:
        for distance in (16, 8, 4, 2, 1):
            value = combine(value, cuda.shfl_xor_sync(ALL, value, distance))
        return value

    return reduce


# Each lane gets the result.
least = _over_warp(inlined(lambda a, b: min(a, b)))
most = _over_warp(inlined(lambda a, b: max(a, b)))
total = _over_warp(inlined(lambda a, b: a + b))
