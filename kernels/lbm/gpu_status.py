"""The kernels' side of the status. With the clock on the device, every pass is the same launch."""

from typing import Any

from numba import cuda as gpu

from kernelsweep.device.unrolling import inlined, pointer

from .box import CLOCKS, FAILED_AT


@inlined
def fail(status: Any, step: int) -> None:
    if step < status[FAILED_AT]:  # Or every cell of a ruined flow would queue for the atomic.
        gpu.atomic.min(status, FAILED_AT, step)


@inlined
def tick(status: Any, side: int, step: int) -> None:
    pointer(status, CLOCKS)[1 - side] = step
