"""A transpose, whose slow variants are each slow for one known reason."""

from functools import cache
from typing import Literal

import numpy as np
from numba import cuda as gpu

from kernelsweep import Program, Work

TILE, ROWS = 32, 8


def inputs(rng, size: int = 4096):
    return rng.random((size, size), dtype=np.float32)


def reference(x):
    return x.T


def work(x):
    return Work(items=x.size, bytes=8 * x.size, unit="elements")


def direct(x, out):
    column, top = gpu.blockIdx.x * TILE + gpu.threadIdx.x, gpu.blockIdx.y * TILE + gpu.threadIdx.y
    for i in range(0, TILE, ROWS):
        out[column, top + i] = x[top + i, column]


@cache
def program(tiled, padding):
    width = TILE + padding

    def through_a_tile(x, out):
        tile = gpu.shared.array((TILE, width), np.float32)
        left, top, lane, row = gpu.blockIdx.x * TILE, gpu.blockIdx.y * TILE, gpu.threadIdx.x, gpu.threadIdx.y
        for i in range(0, TILE, ROWS):
            tile[row + i, lane] = x[top + row + i, left + lane]
        gpu.syncthreads()
        for i in range(0, TILE, ROWS):
            out[left + row + i, top + lane] = tile[lane, row + i]

    return Program(through_a_tile if tiled else direct, "float32[:, ::1], float32[:, ::1]")


def programs(route, padding):
    return [program(route == "tiled", padding)]


def cuda(host, route: Literal["direct", "tiled"] = "direct", padding: int = 0, label: str = "a"):
    import cupy

    x = cupy.asarray(host)
    out = cupy.empty_like(x)
    launch = programs(route, padding)[0].bind((len(x) // TILE,) * 2, (TILE, ROWS), x, out)
    return lambda: (launch(), out)[1]
