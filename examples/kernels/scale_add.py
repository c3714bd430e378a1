"""2x + y, from a CUDA C file."""

import numpy as np

from kernelsweep import CudaProgram, upload


def inputs(rng, size: int = 2**22):
    return rng.random((2, size), dtype=np.float32)


def reference(xy):
    return 2 * xy[0] + xy[1]


def programs(block_size, items, unroll):
    defines = {"BLOCK_SIZE": block_size, "UNROLL": unroll}
    return CudaProgram("scale_add.cu", f"scale_add<{items}>", defines=defines)


def cuda(xy, block_size: int = 256, items: int = 1, unroll: int = 1):
    import cupy

    x, y = upload(xy)
    out, blocks = cupy.empty_like(x), -(-x.size // (block_size * items))
    launch = programs(block_size, items, unroll).bind(blocks, block_size, out, x, y, 2, x.size)

    def run():
        launch()
        return out

    return run
