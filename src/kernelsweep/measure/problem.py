"""One problem's inputs and reference, made once and kept safe from the variants."""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from kernelsweep.device.arrays import POISON, leaves, to_host
from kernelsweep.device.uploads import Uploads
from kernelsweep.measure.inputs import Inputs
from kernelsweep.study.kernel import Kernel

SEED = 0
_LARGEST_REUSED_BLOCK = 2**25  # malloc gives larger ones back to the system, which clears them.


def make_inputs(kernel: Kernel, axes: dict[str, Any]) -> Any:
    return kernel.call("inputs", np.random.default_rng(SEED), axes=axes)


class Passed(NamedTuple):
    """The verdict on the result that the device remembers."""

    terms: list[Any]  # The values of the axes that the kernel's check names.
    error: float
    fetches: list[float]  # The seconds of its copies to the host.


class Problem:
    def __init__(self, kernel: Kernel, axes: dict[str, Any], checked: bool = True) -> None:
        self.inputs = Inputs(make_inputs(kernel, axes))
        self.checked = checked and kernel.has("reference")
        given = kernel.call("reference", self.inputs.copy(), axes=axes) if self.checked else None
        self.expected = deepcopy(to_host(given))  # It may lie in a buffer that the variants write to.
        self.best_seconds = math.inf
        self.passed: Passed | None = None
        self.uploads = Uploads(self.inputs.holds)
        self.on_the_host = True  # Whether a result has been there since freed memory was last poisoned.

    def poison_free_memory(self) -> None:
        """Fills the freed blocks that `np.empty` would hand out for a result, and may hold a right one."""
        if not self.on_the_host:
            return
        sizes = {leaf.nbytes for leaf in leaves(self.expected) if isinstance(leaf, np.ndarray)}
        sizes |= {size // 2 for size in sizes}  # A float32 result of a float64 reference.
        blocks = [
            np.empty(size, np.uint8) for size in sizes if size <= _LARGEST_REUSED_BLOCK for _ in range(8)
        ]
        for block in blocks:
            block.fill(POISON)
