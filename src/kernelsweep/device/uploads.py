"""Device copies of a problem's inputs, so that only its first variant waits for the bus."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from kernelsweep.device import compile_time

MOST_BYTES = 2**28

_serving: list[Callable[[np.ndarray], Any]] = []


def upload(array: Any) -> Any:
    """A CuPy array with these values, which the caller may change.

    In a set-up, a problem's inputs are copied on the device, and the time of a real upload is charged.
    """
    import cupy

    return _serving[-1](array) if _serving and type(array) is np.ndarray else cupy.array(array)


class Uploads:
    def __init__(self, is_constant: Callable[[np.ndarray], bool]) -> None:
        self._is_constant = is_constant
        self._kept: dict[tuple[Any, ...], tuple[Any, float]] = {}

    @contextmanager
    def serving(self, device: Any) -> Iterator[None]:
        """For a set-up alone: an upload within the timed call must take its real time."""
        _serving.extend([partial(self._copy_of, device)] if device.arch else [])
        try:
            yield
        finally:
            _serving.clear()

    def _copy_of(self, gpu: Any, array: np.ndarray) -> Any:
        import cupy

        from kernelsweep.device.gpu import duplicate

        key, start = (array.ctypes.data, array.shape, array.strides, array.dtype), time.perf_counter()
        if key not in self._kept:
            held = sum(kept.nbytes for kept, _ in self._kept.values())
            if held + array.nbytes > MOST_BYTES or not self._is_constant(array):
                return cupy.asarray(array)
            with gpu.uncharged():
                for _ in range(2):  # The first also allocates CuPy's staging buffer.
                    begun, kept = time.perf_counter(), cupy.asarray(array)
                    gpu.synchronize()
                    self._kept[key] = kept, time.perf_counter() - begun
        kept, seconds = self._kept[key]
        copy = duplicate(kept)
        gpu.synchronize()
        compile_time.current().spared_seconds += seconds - (time.perf_counter() - start)
        return copy
