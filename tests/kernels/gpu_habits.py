"""One computation, in the ways that GPU code is really written, right and wrong."""

import cupy
import numpy as np
from numba import cuda as gpu

from kernelsweep import Run


def inputs(rng, size: int = 2**25):
    return rng.random(size, dtype=np.float32)


def reference(x):
    return 2 * x


@gpu.jit
def double(x, out):
    i = gpu.grid(1)
    if i < out.size:
        out[i] = np.float32(2) * x[i]


@gpu.jit
def stray(out):
    out[2**40] = 1


@gpu.jit
def spin(out):
    while gpu.atomic.add(out, 0, 0) != -1:
        pass


def cuda(host, habit: str = "cupy"):
    x = cupy.asarray(host)
    out, between = cupy.empty_like(x), cupy.empty_like(x)
    blocks, own = -(-x.size // 256), cupy.cuda.Stream(non_blocking=True)

    def multiply():
        return cupy.multiply(x, np.float32(2), out=out)

    def on_own_stream():
        with own:
            multiply()

    def beside():
        """Only some of the work is on the current stream, and that part alone gives the result."""
        with own:
            cupy.multiply(x, np.float32(2), out=between)
        multiply()

    if habit in ("drifts", "stateful", "reset"):
        out[:] = x
        reset = (lambda: cupy.copyto(out, x)) if habit == "reset" else None
        return Run(lambda: cupy.add(out, x, out=out), reset=reset, stateful=habit == "stateful")
    if habit == "allocates":
        return lambda: x * np.float32(2)
    step = {
        "cupy": multiply,
        "twice": lambda: (multiply(), multiply()),
        "numba": lambda: double[blocks, 256](x, out),
        "mixed": lambda: (double[blocks, 256](x, between), cupy.copyto(out, between)),
        "synchronises": lambda: (multiply(), cupy.cuda.Device().synchronize()),
        "own_stream": on_own_stream,
        "beside": beside,
        "writes_nothing": lambda: None,
        "huge_block": lambda: double[1, 2048](x, out),
        "huge_array": lambda: cupy.empty(2**42, "uint8"),
        "illegal_access": lambda: stray[1, 1](out),
        "hangs": lambda: spin[1, 1](x),
    }[habit]
    return lambda: (step(), out)[1]
