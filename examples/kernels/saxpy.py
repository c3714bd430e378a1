"""2x + y, as a numba kernel."""

import numpy as np
from numba import cuda as gpu

from kernelsweep import Work


def inputs(rng, size: int = 2**20):  # Problem axes: they change what is computed.
    return rng.random((2, size), dtype=np.float32)


def reference(xy):  # The right answer, by a simple and separate route.
    return 2 * xy[0] + xy[1]


def work(xy):
    return Work(items=xy.shape[1], bytes=12 * xy.shape[1])


@gpu.jit
def saxpy(x, y, out):
    i = gpu.grid(1)
    if i < out.size:
        out[i] = np.float32(2) * x[i] + y[i]


def cuda(xy, block_size: int = 256):  # Tuning axes: they change how.
    import cupy

    x, y = cupy.asarray(xy)  # Set-up is timed apart.
    out = cupy.empty_like(x)

    def run():  # This is what is timed.
        saxpy[-(-x.size // block_size), block_size](x, y, out)
        return out

    return run


def cpu(xy, in_place: bool = False):
    x, y = xy
    out = np.empty_like(x)
    if in_place:
        return lambda: np.add(np.multiply(2, x, out=out), y, out=out)
    return lambda: 2 * x + y
