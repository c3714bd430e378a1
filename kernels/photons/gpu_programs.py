"""The programs of a variant."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from kernelsweep import Program

from . import gpu_buffer, gpu_persistent, gpu_world
from .model import Scalars
from .tally import settle
from .variant import Variant

_LARGEST_BLOCK = 1024
_BUFFER = "Tuple((CPointer(uint32), int64, int64)), CPointer(uint32), CPointer(uint64)"


def estimates(tally: Any, carries: Any, voxels: int, histories: int, per_square: float) -> None:
    if cuda.grid(1) < voxels:
        settle(tally, carries, cuda.grid(1), histories, per_square)


ESTIMATES = Program(estimates, "CPointer(uint64), CPointer(uint64), int64, int64, float64", auxiliary=True)


@cache
def transport(variant: Variant, known: Scalars | None) -> list[Program]:
    open_world, example = gpu_world.opener(variant, known), np.dtype(variant.precision).type(0)
    if variant.schedule == "persistent":
        kernels, own = (
            [gpu_persistent.kernel(open_world, example, variant.precision)],
            "uint32",
        )
    else:
        kernels, own = gpu_buffer.kernels(open_world, example, variant), _BUFFER
    signature = f"{gpu_world.signature(variant)}, CPointer(uint64), {own}"
    if variant.precision == "float64":
        return [Program(kernel, signature) for kernel in kernels]
    # One program serves every block size, so that none rounds differently.
    return [Program(kernel, signature, fastmath=True, launch_bounds=_LARGEST_BLOCK) for kernel in kernels]
