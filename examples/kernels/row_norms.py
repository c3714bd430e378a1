"""Scales each row to length 1, with NumPy, CuPy or PyTorch."""

from typing import Literal

import numpy as np

from kernelsweep import Run


def inputs(rng, rows: int = 4096):
    return rng.random((rows, 256), dtype=np.float32)


def reference(matrix):
    return matrix / np.linalg.norm(matrix.astype(float), axis=1, keepdims=True)


def cpu(matrix, in_place: bool = False):
    return scaling(matrix, matrix.copy() if in_place else None)


def cuda(matrix, library: Literal["cupy", "torch"] = "cupy", in_place: bool = False):
    if library == "torch":
        import torch

        x = torch.tensor(matrix, device="cuda")
    else:
        import cupy

        x = cupy.asarray(matrix)
    return scaling(x, x + 0 if in_place else None)


def scaling(x, scratch):
    if scratch is None:
        return lambda: x / (x * x).sum(1)[:, None] ** 0.5  # It may allocate.

    def restore():
        scratch[:] = x

    def run():
        scratch[:] /= (scratch * scratch).sum(1)[:, None] ** 0.5
        return scratch

    return Run(run, reset=restore)  # The reset is not timed.
