"""A copy of a result that passed its check. Most variants give the same bits: a quick comparison."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cupy

from kernelsweep.device import probes
from kernelsweep.device.arrays import as_cupy, leaves, map_leaves, on_device, type_name

MOST_BYTES = 2**28
_WORD = 4


class Witness:
    def __init__(self, malloc: Callable[[int], Any]) -> None:
        """`malloc` gives memory that no point is charged for, and that is overwritten when freed."""
        self._malloc = malloc
        self._differs = self._room(1)
        self._form: Any = None
        self._copies: list[Any] = []

    def _room(self, words: int) -> Any:
        return cupy.ndarray(words, "uint32", self._malloc(_WORD * words))

    def remember(self, result: Any) -> None:
        form, parts = _as_words(result)
        if form != self._form:
            self._form, self._copies = None, []
            self._copies = [self._room(part.size) for part in parts]
        for copy, part in zip(self._copies, parts, strict=True):
            copy.data.copy_from_device(part.data, part.nbytes)
        self._form = form

    def recognises(self, result: Any) -> bool:
        form, parts = _as_words(result)
        if form is None or form != self._form:
            return False
        self._differs.data.memset(0, _WORD)
        for copy, part in zip(self._copies, parts, strict=True):
            _comparison(part.data.ptr, copy.data.ptr, part.size, self._differs.data.ptr)()
        return not self._differs.get()[0]


@lru_cache(16)
def _comparison(ours: int, theirs: int, words: int, differs: int) -> Callable[[], None]:
    """By address, so that it keeps no memory alive. Results often lie where the last one did."""

    def at(address: int, count: int) -> Any:
        memory = cupy.cuda.UnownedMemory(address, _WORD * count, None)
        return cupy.ndarray(count, "uint32", cupy.cuda.MemoryPointer(memory, 0))

    arrays = at(ours, words), at(theirs, words), at(differs, 1)
    return probes.COMPARE.bind(-(-words // probes.BLOCK), probes.BLOCK, *arrays)


def _as_words(result: Any) -> tuple[Any, list[Any]]:
    """What the result is besides its bits, and those. None, unless it is small, dense and on the device."""
    if not all(map(on_device, leaves(result))):
        return None, []
    arrays = list(map(as_cupy, leaves(result)))
    dense = all(a.flags.forc and a.size and not (a.nbytes | a.data.ptr) % _WORD for a in arrays)
    if not dense or sum(array.nbytes for array in arrays) > MOST_BYTES:
        return None, []
    form = repr(map_leaves(type_name, result)), [(array.shape, array.strides) for array in arrays]
    return form, [cupy.ndarray(array.nbytes // _WORD, "uint32", array.data) for array in arrays]
