"""What the threads of a warp do together."""

from typing import Any

from numba import cuda
from numpy import int64 as i64
from numpy import uint32 as u32

from kernelsweep.device.intrinsics import atomic_add
from kernelsweep.device.unrolling import inlined, pointer

from .ledger import COPIES, SUMS, WIDTH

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
def book(world: Any, sums: Any) -> None:
    """Adds each thread's sums to the ledger."""
    copy = cuda.grid(1) // LANES % COPIES
    for entry in range(SUMS):
        total = i64(sums[entry])
        for distance in (16, 8, 4, 2, 1):
            total += cuda.shfl_down_sync(ALL, total, distance)
        if cuda.laneid == 0 and total:
            atomic_add(pointer(world.ledger, copy * WIDTH + entry), total)
