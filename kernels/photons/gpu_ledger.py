"""From the sums of a warp's threads to the ledger."""

from typing import Any

from numba import cuda
from numpy import int64 as i64

from kernelsweep.device.intrinsics import atomic_add
from kernelsweep.device.unrolling import inlined, pointer
from kernelsweep.device.warps import ALL, LANES

from .ledger import COPIES, SUMS, WIDTH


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
