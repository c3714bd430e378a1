"""A problem's inputs, handed out so that no variant can alter them for the next."""

import ctypes
import io
import pickle
from bisect import bisect_right
from typing import Any

import cloudpickle
import numpy as np
from numpy.lib.array_utils import byte_bounds

_ALIGNMENT = 64


class Inputs:
    """Copies keep each array's strides and alignment, and the overlaps between arrays.

    A study may be about just those, and a plain copy or pickle would lose all three.
    """

    def __init__(self, data: Any) -> None:
        self._arrays: list[np.ndarray] = []
        stream = io.BytesIO()
        pickler = type("Pickler", (cloudpickle.Pickler,), {"persistent_id": self._set_aside})
        pickler(stream).dump(data)
        self._structure = stream.getvalue()
        self._spans: list[list[int]] = []
        for low, high in sorted(map(byte_bounds, self._arrays)):
            if self._spans and low < self._spans[-1][1]:
                self._spans[-1][1] = max(self._spans[-1][1], high)
            else:
                self._spans.append([low, high])

    def _set_aside(self, value: Any) -> int | None:
        if type(value) not in (np.ndarray, np.memmap) or value.dtype.hasobject or not value.nbytes:
            return None
        self._arrays.append(np.asarray(value))
        return len(self._arrays) - 1

    def _around(self, arrays: list[np.ndarray]) -> Any:
        unpickler = type("Unpickler", (pickle.Unpickler,), {"persistent_load": lambda _, i: arrays[i]})
        return unpickler(io.BytesIO(self._structure)).load()

    @property
    def nbytes(self) -> int:
        return sum(high - low for low, high in self._spans)

    @property
    def dtypes(self) -> set[np.dtype[Any]]:
        return {array.dtype for array in self._arrays}

    def holds(self, array: np.ndarray) -> bool:
        """Whether an array is a view of these, and so never changes."""
        first, last = byte_bounds(array)
        return any(low <= first < last <= high for low, high in self._spans)

    def view(self) -> Any:
        """With read-only arrays, which are not copied."""
        views = [array.view() for array in self._arrays]
        for view in views:
            view.flags.writeable = False
        return self._around(views)

    def copy(self) -> Any:
        """For a receiver that may change them."""
        starts, memory = [low for low, _ in self._spans], [_copied(*span) for span in self._spans]
        copies = []
        for array in self._arrays:
            i = bisect_right(starts, array.ctypes.data) - 1
            copies.append(
                np.ndarray(array.shape, array.dtype, memory[i], array.ctypes.data - starts[i], array.strides)
            )
        return self._around(copies)


def _copied(low: int, high: int) -> np.ndarray:
    room = np.empty(high - low + _ALIGNMENT, np.uint8)
    copy = room[(low - room.ctypes.data) % _ALIGNMENT :][: high - low]
    ctypes.memmove(copy.ctypes.data, low, high - low)
    return copy
