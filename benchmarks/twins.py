"""A stream with two variants. `twin=1` is compiled apart, and handles `extra` more of the data."""

from functools import cache

import numpy as np

from kernelsweep import Program, Work

BLOCK = 256


def inputs(rng, size: int = 2**20, extra: float = 0.0, trial: int = 0):
    return rng.random(int(size * (1 + extra)), dtype=np.float32), size


def reference(data):
    return 2 * data[0][:16]


def work(data):
    return Work(items=data[1], bytes=8 * data[1])


@cache
def program(twin):
    from numba import cuda as gpu

    def double(x, out, count):
        i = gpu.grid(1)
        if twin >= 0 and i < count:
            out[i] = np.float32(2) * x[i]

    return Program(double, "float32[::1], float32[::1], int64")


def cuda(data, twin: int = 0):
    import cupy

    x = cupy.asarray(data[0])
    out, count = cupy.empty_like(x), x.size if twin else data[1]
    launch = program(twin).bind(-(-count // BLOCK), BLOCK, x, out, count)
    return lambda: (launch(), out[:16])[1]


def cpu(data, twin: int = 0):
    x = data[0] if twin else data[0][: data[1]]
    out = np.empty_like(x)
    return lambda: np.multiply(x, 2, out=out)[:16]
