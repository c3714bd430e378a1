"""Device copies of a problem's inputs, so that only its first variant waits for the bus."""

import time
from typing import Any

import numpy as np

from kernelsweep.device import compile_time

MOST_BYTES = 2**28


class Uploads:
    def __init__(self, device: Any, inputs: Any) -> None:
        self._device, self._inputs = device, inputs
        self._kept: dict[tuple[Any, ...], tuple[Any, float]] = {}

    def copy_of(self, array: np.ndarray) -> Any:
        import cupy

        key = array.ctypes.data, array.shape, array.strides, array.dtype
        activity = compile_time.current()
        if key in self._kept:
            kept, seconds = self._kept[key]
            start = time.perf_counter()
            copy = kept.copy(order="A")
            self._device.synchronize()
            activity.spared_seconds += seconds - (time.perf_counter() - start)
            return copy
        fits = array.nbytes + sum(kept.nbytes for kept, _ in self._kept.values()) <= MOST_BYTES
        if not (fits and self._inputs.holds(array)):
            return cupy.asarray(array)
        start = time.perf_counter()
        fresh = cupy.asarray(array)
        self._device.synchronize()
        uploaded = time.perf_counter()
        self._kept[key] = self._device.keep(fresh), uploaded - start
        activity.spared_seconds -= time.perf_counter() - uploaded
        return fresh


current: Uploads | None = None


def upload(array: Any) -> Any:
    """A CuPy array with these values, which the caller may change.

    Of a problem's inputs, later variants get a copy on the device, and are charged the first one's time.
    """
    import cupy

    return current.copy_of(array) if current and type(array) is np.ndarray else cupy.array(array)
