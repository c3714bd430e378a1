"""The small CUDA programs with which a GPU is flushed, delayed, calibrated and measured."""

from typing import Any

import numpy as np
from numba import cuda

from kernelsweep.device.intrinsics import cycles, load_vector, store_vector
from kernelsweep.device.program import Program

BLOCK = 256
READ_VECTORS = 4  # The 16-byte loads that a thread has in flight.
READ_TILE = BLOCK * READ_VECTORS * 4  # float32 values a block
COPY_TILE = BLOCK * 4
CHAINS = 8  # Independent multiply-adds, enough to hide their latency.
ROUNDS = 4096

_NEVER = np.float32(-1.2345678e33)


def _wait(duration: int) -> None:
    end = cycles() + duration
    while cycles() < end:
        pass


def _read(values: Any, sink: Any) -> None:
    first = np.int64(cuda.blockIdx.x) * (BLOCK * READ_VECTORS) + cuda.threadIdx.x
    total = np.float32(0)
    for k in range(READ_VECTORS):
        a, b, c, d = load_vector(values, first + k * BLOCK)
        total += a + b + c + d
    if total == _NEVER:  # Keeps the loads alive, and writes nothing.
        sink[0] = total


def _copy(values: Any, out: Any) -> None:
    i = cuda.grid(1)
    store_vector(out, i, load_vector(values, i))


def _compare(ours: Any, theirs: Any, differs: Any) -> None:
    i = cuda.grid(1)
    if i < ours.size and ours[i] != theirs[i]:
        differs[0] = 1


def _multiply_add(precision: str) -> Program:
    real = np.dtype(precision).type

    def multiply_add(factor: float, sink: Any) -> None:
        chains = cuda.local.array(CHAINS, real)
        for k in range(CHAINS):
            chains[k] = real(cuda.threadIdx.x + k)
        for _ in range(ROUNDS // 16):
            for _ in range(16):
                for k in range(CHAINS):
                    chains[k] = chains[k] * factor + factor
        total = real(0)
        for k in range(CHAINS):
            total += chains[k]
        if total == _NEVER:
            sink[0] = total

    return Program(multiply_add, f"{precision}, float32[::1]")


WAIT = Program(_wait, "int64")
READ = Program(_read, "float32[::1], float32[::1]", launch_bounds=BLOCK)
COPY = Program(_copy, "float32[::1], float32[::1]", launch_bounds=BLOCK)
COMPARE = Program(_compare, "uint32[::1], uint32[::1], uint32[::1]", auxiliary=True)
MULTIPLY_ADD = {precision: _multiply_add(precision) for precision in ("float32", "float64")}
ALL = [WAIT, READ, COPY, COMPARE, *MULTIPLY_ADD.values()]
