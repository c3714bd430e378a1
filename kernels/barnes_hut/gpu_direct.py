"""The direct sum on a GPU. A warp sums a share of the sources for 32 targets, so that few targets fill it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from kernelsweep.device.unrolling import local, pointer
from kernelsweep.device.warps import LANES

from .gpu_blocks import own_warp
from .gpu_sources import blank_beyond, sum_labelled
from .groups import finish, put, scaled_position, unplaced_body
from .interactions import BODY, LABEL, SUMS, collect
from .layout import COLUMNS, MET, OUTCOME, Units

_TILE = LANES * BODY
SHARED_BYTES = 2 * 8 * _TILE  # For each warp: the positions, and the rest in either precision.


def kernel(precision: str) -> Callable[..., None]:
    real = np.dtype(precision)
    example, word = real.type(0), real.itemsize

    def direct(
        rows: Any, size: int, chosen: Any, targets: int, shares: int, scale: float, given: Any, parts: Any
    ) -> None:
        units, own, (warp, warps) = Units(*given), cuda.threadIdx.x // LANES * SHARED_BYTES, own_warp()
        there = pointer(cuda.shared.array(0, np.float64, alignment=16), own // 8)
        tile = pointer(cuda.shared.array(0, real, alignment=16), (own + 8 * _TILE) // word)
        for item in range(warp, (targets + LANES - 1) // LANES * shares, warps):
            share, place = item % shares, item // shares * LANES + cuda.laneid
            i = chosen[min(place, targets - 1)]
            here, target = local(BODY, 0.0), local(BODY, example)
            sums, totals = local(SUMS, example), local(OUTCOME, 0.0)
            put(here, scaled_position(pointer(rows, COLUMNS * i), scale))
            put(target, unplaced_body(pointer(rows, COLUMNS * i), units, 0, example))
            for start in range(LANES * share, size, LANES * shares):
                count = min(LANES, size - start)
                j, blanking = blank_beyond(count, units)
                row = pointer(rows, COLUMNS * (start + j))
                put(pointer(there, BODY * cuda.laneid), scaled_position(row, scale))
                put(pointer(tile, BODY * cuda.laneid), unplaced_body(row, blanking, j, example))
                target[LABEL] = i - start
                sum_labelled(sums, target, tile, here, there, count)
                collect(totals, sums, target, 1)
                totals[MET] += count
            if place < targets:
                for entry in range(OUTCOME):
                    parts[(share * OUTCOME + entry) * targets + place] = totals[entry]

    return direct


def join(
    rows: Any, chosen: Any, targets: int, shares: int, scale: float, units: Any, parts: Any, outcomes: Any
) -> None:
    for place in range(cuda.grid(1), targets, cuda.gridsize(1)):
        totals = local(OUTCOME, 0.0)
        for share in range(shares):
            for entry in range(OUTCOME):
                totals[entry] += parts[(share * OUTCOME + entry) * targets + place]
        row = pointer(rows, COLUMNS * chosen[place])
        finish(pointer(outcomes, OUTCOME * place), totals, row, scale, Units(*units), totals[MET])
