"""The CUDA back end: three schemes for summing the same tetrahedra. A block works on a tile at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cuda as gpu

from kernelsweep import Program, Refused, Run
from kernelsweep.device.intrinsics import load_vector, store_vector

from .mesh import Mesh, Variant, store
from .sums import WARP, finish
from .tetrahedra import AOS, FORMULAS, LAYOUTS, at, six_volumes, triangle

MOST_THREADS = 1024
WAVES = 1
STAGED = False
_SUMS = "float64[::1], uint32[::1], float64[::1]"
_REDUCE_BLOCK = 512


def _term(variant: Variant) -> Any:
    layout, formula = LAYOUTS[variant.layout], FORMULAS[variant.formula]
    real = np.dtype(variant.precision).type
    vectors = 18 * np.dtype(real).itemsize
    rounds = -(-vectors // 32)
    words = variant.block_size * 9

    @gpu.jit(device=True)
    def term(coordinates: Any, faces: Any, slots: int, i: int) -> float:
        return np.float64(six_volumes(formula, triangle(layout, coordinates, faces, slots, i)))

    @gpu.jit(device=True)
    def staged(coordinates: Any, faces: Any, slots: int, i: int) -> float:
        rows = gpu.shared.array(words, real, alignment=16)
        lane = np.int64(gpu.threadIdx.x & 31)
        mine = np.int64(gpu.threadIdx.x >> 5) * vectors + lane
        first = (i >> 5) * vectors + lane
        tail = load_vector(coordinates, first + vectors - 32)
        for k in range(rounds - 1):
            store_vector(rows, mine + 32 * k, load_vector(coordinates, first + 32 * k))
        store_vector(rows, mine + vectors - 32, tail)
        gpu.syncwarp(0xFFFFFFFF)
        value = six_volumes(formula, triangle(AOS, rows, faces, slots, np.int64(gpu.threadIdx.x)))
        gpu.syncwarp(0xFFFFFFFF)
        return np.float64(value)

    return staged if STAGED and layout == AOS else term


def _fused(term: Any, block: int, items: int) -> Callable[..., None]:
    def fused(coordinates: Any, faces: Any, slots: int, of_blocks: Any, arrivals: Any, out: Any) -> None:
        total = 0.0
        first = np.int64(gpu.blockIdx.x) * (block * items) + gpu.threadIdx.x
        while first < slots:
            for k in range(items):
                total += term(coordinates, faces, slots, first + k * block)
            first += np.int64(gpu.gridDim.x) * (block * items)
        finish(total, of_blocks, arrivals, out)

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


def _reduce(terms: Any, of_blocks: Any, arrivals: Any, out: Any) -> None:
    total = 0.0
    for i in range(gpu.grid(1), terms.size, gpu.gridsize(1)):
        total += at(terms, i)
    finish(total, of_blocks, arrivals, out)


_REDUCE = Program(_reduce, f"float64[::1], {_SUMS}", launch_bounds=_REDUCE_BLOCK)


@cache
def passes(variant: Variant) -> list[Program]:
    block = variant.block_size
    if block % WARP or not 0 < block <= MOST_THREADS:
        raise Refused(f"block_size must be a multiple of {WARP} up to {MOST_THREADS}, not {block}")
    scheme = {"fused": _fused, "two_pass": _each_triangle, "serial": _serial_tiles}[variant.reduction]
    kernel = scheme(_term(variant), block, variant.items_per_thread)
    mesh = f"{variant.precision}[::1], uint32[::1], int64"
    if variant.reduction == "fused":
        return [Program(kernel, f"{mesh}, {_SUMS}", launch_bounds=block)]
    return [Program(kernel, f"{mesh}, float64[::1]", launch_bounds=block), _REDUCE]


def set_up(mesh: Mesh, variant: Variant) -> Run:
    import cupy

    first = passes(variant)[0]
    block, tile = variant.block_size, variant.block_size * variant.items_per_thread
    tiles = -(-mesh.count // tile)
    slots = tiles * tile
    stored = (*store(cupy, mesh, variant.layout, variant.precision, slots), slots)
    out = cupy.empty(1, "float64")

    def summing(program: Program, threads: int, most_blocks: int, *arguments: Any) -> Callable[[], None]:
        """A grid that the device bounds, so the sums' memory does not grow with the mesh."""
        blocks = min(most_blocks, WAVES * program.resident_blocks(threads))
        sums = cupy.empty(blocks, "float64"), cupy.zeros(1, "uint32"), out
        return program.bind(blocks, threads, *arguments, *sums)

    if variant.reduction == "fused":
        launches = {"fused": summing(first, block, tiles, *stored)}
    else:
        terms = cupy.empty(tiles if variant.reduction == "serial" else slots, "float64")
        launches = {
            "map": first.bind(tiles, block, *stored, terms),
            "reduce": summing(_REDUCE, _REDUCE_BLOCK, -(-terms.size // _REDUCE_BLOCK), terms),
        }
    result = out.reshape(())

    def run() -> Any:
        for launch in launches.values():
            launch()
        return result

    return Run(run, stages=launches if len(launches) > 1 else {})
