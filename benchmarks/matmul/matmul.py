"""A tiled float32 matrix product, whose recorded sweep the search is judged on."""

import numpy as np

from kernelsweep import CudaProgram, Work, upload


def inputs(rng, size: int = 1024):
    return rng.random((2, size, size), dtype=np.float32)


def reference(ab):
    return ab[0].astype(float) @ ab[1]


def work(ab, size):
    return Work(flops=2 * size**3)


def programs(block_x, block_y, tile_x, tile_y, depth, unroll, padding, transposed, interleaved):
    defines = {name.upper(): value for name, value in locals().items()}
    return CudaProgram("matmul.cu", "matmul", defines=defines)


def cuda(
    ab,
    size,
    block_x: int = 16,
    block_y: int = 16,
    tile_x: int = 1,
    tile_y: int = 1,
    depth: int = 16,
    unroll: int = 1,
    padding: int = 0,
    transposed: bool = False,
    interleaved: bool = False,
):
    import cupy

    a, b = upload(ab)
    c, grid = cupy.empty_like(a), (size // (block_x * tile_x), size // (block_y * tile_y))
    program = programs(block_x, block_y, tile_x, tile_y, depth, unroll, padding, transposed, interleaved)
    launch = program.bind(grid, (block_x, block_y), c, a, b, size)
    return lambda: (launch(), c)[1]
