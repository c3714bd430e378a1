"""The CUDA back end: three schemes for summing the same tetrahedra. A block works on a tile at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda as gpu

from kernelsweep import Program, Refused, Run
from kernelsweep.device.intrinsics import opaque
from kernelsweep.device.warps import LANES

from .loads import shared_bytes, tetrahedron
from .mesh import Mesh, Variant, store
from .sums import ANSWER, MOST_BLOCKS, SUMS_LENGTH, finish
from .tetrahedra import at

MOST_THREADS = 1024
_REDUCE_BLOCK = 512
_REDUCE_ITEMS = 4
# Blocks beyond those that the device holds at once even out its load, but each ends in a sum that costs.
_TRIANGLES_A_THREAD = 32


def _fused(term: Any, block: int, items: int) -> Callable[..., None]:
    def fused(coordinates: Any, faces: Any, slots: int, sums: Any) -> None:
        total = 0.0
        first = np.int64(gpu.blockIdx.x) * (block * items) + gpu.threadIdx.x
        while first < slots:
            for k in range(items):
                total += term(coordinates, faces, slots, first + k * block)
            first = opaque(first + np.int64(gpu.gridDim.x) * (block * items))
        finish(total, block, sums)

    return fused


def _each_triangle(term: Any, block: int, items: int) -> Callable[..., None]:
    def each_triangle(coordinates: Any, faces: Any, slots: int, terms: Any) -> None:
        first = np.int64(gpu.blockIdx.x) * (block * items) + gpu.threadIdx.x
        for k in range(items):
            terms[np.uint64(first + k * block)] = term(coordinates, faces, slots, first + k * block)

    return each_triangle


def _serial_tiles(term: Any, block: int, items: int) -> Callable[..., None]:
    def serial_tiles(coordinates: Any, faces: Any, slots: int, terms: Any) -> None:
        of_threads = gpu.shared.array(block, np.float64)
        first = np.int64(gpu.blockIdx.x) * (block * items) + gpu.threadIdx.x
        total = 0.0
        for k in range(items):
            of_threads[gpu.threadIdx.x] = term(coordinates, faces, slots, first + k * block)
            gpu.syncthreads()
            if gpu.threadIdx.x == 0:
                for thread in range(block):
                    total += of_threads[thread]
            gpu.syncthreads()
        if gpu.threadIdx.x == 0:
            terms[gpu.blockIdx.x] = total

    return serial_tiles


def _reduce(terms: Any, sums: Any) -> None:
    total = 0.0
    first = np.int64(gpu.blockIdx.x) * (_REDUCE_BLOCK * _REDUCE_ITEMS) + gpu.threadIdx.x
    while first < terms.size:
        for k in range(_REDUCE_ITEMS):
            i = first + k * _REDUCE_BLOCK
            total += at(terms, i) if i < terms.size else 0.0
        first = opaque(first + np.int64(gpu.gridDim.x) * (_REDUCE_BLOCK * _REDUCE_ITEMS))
    finish(total, _REDUCE_BLOCK, sums)


_REDUCE = Program(_reduce, "float64[::1], float64[::1]", launch_bounds=_REDUCE_BLOCK)


@cache
def passes(variant: Variant) -> list[Program]:
    block = variant.block_size
    if block % LANES or not 0 < block <= MOST_THREADS:
        raise Refused(f"block_size must be a multiple of {LANES} up to {MOST_THREADS}, not {block}")
    scheme = {"fused": _fused, "two_pass": _each_triangle, "serial": _serial_tiles}[variant.reduction]
    kernel = scheme(tetrahedron(variant), block, variant.items_per_thread)
    # Left to itself, the compiler spills in order to fit two of the largest blocks on a multiprocessor.
    bounds = (block, 1) if block == MOST_THREADS and variant.items_per_thread > 1 else block
    signature = f"{variant.precision}[::1], uint32[::1], int64, float64[::1]"
    first = Program(kernel, signature, launch_bounds=bounds)
    return [first] if variant.reduction == "fused" else [first, _REDUCE]


def _summing_grid(resident: int, block: int, tiles: int, count: int) -> int:
    waves = max(1, count // (resident * block * _TRIANGLES_A_THREAD))
    return min(tiles, min(waves, MOST_BLOCKS // resident or 1) * resident, MOST_BLOCKS)


def set_up(mesh: Mesh, variant: Variant) -> Run:
    import cupy

    first = passes(variant)[0]
    block, shared = variant.block_size, shared_bytes(variant)
    resident = first.resident_blocks(block, shared)
    tiles = -(-mesh.count // (block * variant.items_per_thread))
    slots = tiles * block * variant.items_per_thread
    stored = (*store(cupy, mesh, variant.layout, variant.precision, slots), slots)
    sums = cupy.zeros(SUMS_LENGTH, "float64")

    if variant.reduction == "fused":
        grid = _summing_grid(resident, block, tiles, slots)
        launches = {"fused": first.bind(grid, block, *stored, sums, shared_bytes=shared)}
    else:
        terms = cupy.empty(tiles if variant.reduction == "serial" else slots, "float64")
        parts = -(-terms.size // (_REDUCE_BLOCK * _REDUCE_ITEMS))
        grid = _summing_grid(_REDUCE.resident_blocks(_REDUCE_BLOCK), _REDUCE_BLOCK, parts, terms.size)
        launches = {
            "map": first.bind(tiles, block, *stored, terms, shared_bytes=shared),
            "reduce": _REDUCE.bind(grid, _REDUCE_BLOCK, terms, sums),
        }
    run = Run.in_stages({name: [launch] for name, launch in launches.items()}, sums[ANSWER])
    return run if len(launches) > 1 else Run(run.call)
