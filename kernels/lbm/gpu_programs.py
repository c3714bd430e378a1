"""The CUDA programs of a variant. They compile without a GPU."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda as gpu

from kernelsweep import Program, Refused
from kernelsweep.device.unrolling import pointer

from .fields import State, observe_cell, start_cell
from .gpu_blocks import MOST_THREADS, Block, block_for
from .gpu_pull import pull_kernel
from .gpu_slide import slide_kernel
from .gpu_status import fail
from .rates import Fluid
from .storage import Grid, cell_at
from .variant import Scheme, Variant

CELL_BLOCK = 256


def _numbers(variant: Variant) -> str:
    """The types of a `Grid` and a `Fluid`."""
    return f"UniTuple(int64, 6), Tuple(({f'{variant.real}, ' * 4}uint32, {variant.real}))"


def _start_kernel(scheme: Scheme) -> Callable[..., None]:
    def start(values: Any, codes: Any, sizes: Any, numbers: Any, status: Any, terms: Any, solid: Any) -> None:
        state = State(scheme, Grid(*sizes), Fluid(*numbers), pointer(values, 0), pointer(codes, 0))
        x, y, z = gpu.grid(3)
        if x < state.grid.nx and y < state.grid.ny and start_cell(state, pointer(terms, 0), solid, x, y, z):
            fail(status, 0)

    return start


def _observe_kernel(scheme: Scheme) -> Callable[..., None]:
    def observe(values: Any, codes: Any, sizes: Any, numbers: Any, window: Any, fields: Any) -> None:
        state = State(scheme, Grid(*sizes), Fluid(*numbers), pointer(values, 0), pointer(codes, 0))
        (x, y, z), (zs, ys, xs) = gpu.grid(3), window
        if x < xs.size and y < ys.size:
            cell, at = cell_at(state.grid, xs[x], ys[y], zs[z]), (z * ys.size + y) * xs.size + x
            observe_cell(state, cell, pointer(fields[0], 0), pointer(fields[1], 0), at)

    return observe


@cache
def _stepping(variant: Variant, scheme: Scheme, block: Block | None, auxiliary: bool) -> Program:
    state = f"{variant.precision}[::1]"
    signature = f"{state}, {state}, int32[::1], int64[::1], int64, {_numbers(variant)}"
    bounds: tuple[int, ...]
    if block:
        kernel, bounds = slide_kernel(scheme, np.dtype(variant.real).type, block), (block.threads, 1)
        signature += ", int32[::1]"
    else:
        kernel, bounds = pull_kernel(scheme), (math.prod(variant.block_shape or (CELL_BLOCK,)),)
    if bounds[0] > MOST_THREADS:
        raise Refused(f"this block_shape needs {bounds[0]} threads, and a block has at most {MOST_THREADS}")
    return Program(
        kernel,
        signature,
        fastmath=True,
        launch_bounds=None if variant.max_registers else bounds,  # Bounds would override the cap.
        max_registers=variant.max_registers,
        auxiliary=auxiliary,
    )


def pass_of(
    variant: Variant, scheme: Scheme, steps: int, shared_bytes: float
) -> tuple[Program, Variant, Block | None]:
    """The program for a pass of some steps. One shorter than the variant's only ends a run."""
    shorter = steps != variant.steps_per_pass
    if shorter:
        variant = Variant(variant.storage, variant.layout, variant.pitch, variant.precision, steps)
    block = (
        None if variant.storage == "populations" and steps == 1 else block_for(variant, scheme, shared_bytes)
    )
    if not block and variant.rows_per_thread not in (None, 1):
        raise Refused("with one step a pass on populations, a thread has one cell: rows_per_thread must be 1")
    return _stepping(variant, scheme, block, shorter), variant, block


def helpers(variant: Variant, scheme: Scheme) -> tuple[Program, Program]:
    """To start and to observe. Variants that differ in nothing that these see share their cubins."""
    scheme = scheme._replace(
        rolled=False, regularised=False, forced=False, moving=0, wall=0, outflow=0, open=0
    )
    state = f"{variant.precision}[::1], int32[::1], {_numbers(variant)}"
    start = f"{state}, int64[::1], float64[::1], boolean[::1]"
    observe = f"{state}, UniTuple(int64[::1], 3), UniTuple({variant.real}[::1], 2)"
    return (
        Program(_start_kernel(scheme), start, auxiliary=True),
        Program(_observe_kernel(scheme), observe, auxiliary=True),
    )


def programs(variant: Variant, scheme: Scheme, steps: int) -> list[Program]:
    each = variant.steps_per_pass
    return [
        *(pass_of(variant, scheme, n, math.inf)[0] for n in (each, steps % each) if n),
        *helpers(variant, scheme),
    ]
