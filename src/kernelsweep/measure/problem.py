"""One problem's inputs and reference, made once and kept safe from the variants."""

import math
import pickle
from typing import Any

import cloudpickle
import numpy as np

from kernelsweep.device.arrays import POISON, leaves, to_host
from kernelsweep.study.kernel import Kernel

SEED = 0
_LARGEST_REUSED_BLOCK = 2**25  # malloc gives larger ones back to the system, which clears them.


def make_inputs(kernel: Kernel, axes: dict[str, Any]) -> Any:
    return kernel.call("inputs", np.random.default_rng(SEED), axes=axes)


class Problem:
    def __init__(self, kernel: Kernel, axes: dict[str, Any]) -> None:
        self._arrays: list[pickle.PickleBuffer] = []
        self._structure = cloudpickle.dumps(make_inputs(kernel, axes), 5, self._arrays.append)
        self.checked = kernel.has("reference")
        self.expected = to_host(kernel.call("reference", self.copy(), axes=axes)) if self.checked else None
        self.best_seconds = math.inf

    def copy(self) -> Any:
        """Inputs that the receiver may change."""
        return pickle.loads(self._structure, buffers=[np.array(array.raw()) for array in self._arrays])

    def view(self) -> Any:
        """Inputs whose arrays are read-only, and not copied."""
        return pickle.loads(self._structure, buffers=[array.raw().toreadonly() for array in self._arrays])

    def poison_free_memory(self) -> None:
        """Fills the freed blocks that `np.empty` would hand out for a result, and may hold a right one."""
        sizes = {leaf.nbytes for leaf in leaves(self.expected) if isinstance(leaf, np.ndarray)}
        sizes |= {size // 2 for size in sizes}  # A float32 result of a float64 reference.
        blocks = [
            np.empty(size, np.uint8) for size in sizes if size <= _LARGEST_REUSED_BLOCK for _ in range(8)
        ]
        for block in blocks:
            block.fill(POISON)
