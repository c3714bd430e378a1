"""Where a cell's values lie in memory, and how they are rounded to get there."""

from typing import Any, NamedTuple

import numpy as np

from kernelsweep.device.intrinsics import VECTOR_BYTES
from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer

from .lattice import LENGTH_SQUARED, MOMENTS, Q
from .variant import AOS, SOA, Scheme

# In int16, a lighter population gets finer steps. Powers of two scale exactly.
_STEPS = np.array([1, 1 / 4, 1 / 8], np.float32)[LENGTH_SQUARED]
_LARGEST = np.float32(2**15 - 1)
_FRACTION_BITS = 16
_ODD_NUMBERS = np.random.default_rng(0).integers(2**31, 2**32, Q) | 1


class Grid(NamedTuple):
    """Cell (x, y, z) has the number (z ny + y) pitch + x. An array of one value a cell has `slots` places."""

    nx: int
    ny: int
    nz: int
    pitch: int
    slots: int
    closed: int  # The set of faces that are not periodic.


@inlined
def cell_at(grid: Grid, x: int, y: int, z: int) -> int:
    return (z * grid.ny + y) * grid.pitch + x


@inlined
def values(scheme: Scheme) -> int:
    return MOMENTS if scheme.moments else Q


@inlined
def group(scheme: Scheme, k: int) -> tuple[int, int]:
    """Value k lies in an array that has `width` values for each cell, from value `first` on."""
    if scheme.layout == SOA:
        return k, 1
    count = values(scheme)
    if scheme.layout == AOS:
        return 0, count
    # Whole vectors, and then halves of that for what is left: 4 + 4 + 2 moments in float32.
    width = VECTOR_BYTES // scheme.word
    if k | (width - 1) >= count:
        width = 2 if k | 1 < count else 1
    return k & -width, width


@inlined
def place(scheme: Scheme, grid: Grid, state: Any, cell: int, k: int) -> Any:
    """A pointer to a cell's value k."""
    first, width = group(scheme, k)
    return pointer(pointer(state, first * grid.slots), np.int64(cell) * width + (k - first))


@inlined
def _step(unit: Any, moments: bool, k: int) -> Any:
    return unit if moments else unit * _STEPS[k]


@inlined
def _is_fixed_point(example: Any) -> bool:
    return like(example, 0.5) == 0


@inlined
def decode(unit: Any, moments: bool, k: int, stored: Any) -> Any:
    return like(unit, stored) * _step(unit, moments, k) if _is_fixed_point(stored) else like(unit, stored)


@inlined
def noise_of(cell: int, step: int) -> Any:
    """32 bits that look random."""
    bits = np.uint32(cell * 0x9E3779B1 + step * 0x632BE5AB)
    bits = np.uint32((bits ^ bits >> 16) * 0x85EBCA6B)
    bits = np.uint32((bits ^ bits >> 13) * 0xC2B2AE35)
    return np.uint32(bits ^ bits >> 16)


@inlined
def encode(unit: Any, moments: bool, k: int, value: Any, noise: int, example: Any) -> Any:
    """`value` in the type of `example`.

    int16 rounds up or down at random, by the fraction. Rounding to the nearest would undo every change of
    less than half a step, and so freeze a slow decay.
    """
    if not _is_fixed_point(example):
        return like(example, value)
    fine = np.int32(value * (like(unit, 1 << _FRACTION_BITS) / _step(unit, moments, k)))
    dither = np.uint32(noise * _ODD_NUMBERS[k]) >> 32 - _FRACTION_BITS
    return like(example, np.int32(fine + dither) >> _FRACTION_BITS)


@inlined
def overflows(unit: Any, moments: bool, k: int, value: Any, example: Any) -> bool:
    return _is_fixed_point(example) and not abs(value) < _LARGEST * _step(unit, moments, k)


@for_each(Q)
def _decode_each(k: int, scheme: Scheme, unit: Any, stored: Any, held: Any) -> None:
    if k < values(scheme):
        held[k] = decode(unit, scheme.moments, k, stored[k])


@inlined
def decode_cell(scheme: Scheme, unit: Any, stored: Any, held: Any) -> None:
    _decode_each(scheme.rolled, scheme, unit, stored, held)


@for_each(Q)
def _encode_each(k: int, scheme: Scheme, unit: Any, held: Any, noise: int, stored: Any, lost: Any) -> None:
    if k < values(scheme):
        stored[k] = encode(unit, scheme.moments, k, held[k], noise, stored)
        lost[0] |= overflows(unit, scheme.moments, k, held[k], stored)


@inlined
def encode_cell(scheme: Scheme, unit: Any, held: Any, cell: int, step: int, stored: Any) -> bool:
    """Says whether a value did not fit."""
    lost = local(1, 0)
    _encode_each(scheme.rolled, scheme, unit, held, noise_of(cell, step), stored, lost)
    return bool(lost[0])


@for_each(Q)
def _read(k: int, scheme: Scheme, grid: Grid, unit: Any, state: Any, cell: int, held: Any) -> None:
    if k < values(scheme):
        held[k] = decode(unit, scheme.moments, k, place(scheme, grid, state, cell, k)[0])


@inlined
def read(scheme: Scheme, grid: Grid, unit: Any, state: Any, cell: int, held: Any) -> None:
    """A cell's moments or populations, whichever the state has, one by one."""
    _read(scheme.rolled, scheme, grid, unit, state, cell, held)


@for_each(Q)
def _write(
    k: int, scheme: Scheme, grid: Grid, unit: Any, held: Any, noise: int, state: Any, cell: int, lost: Any
) -> None:
    if k < values(scheme):
        place(scheme, grid, state, cell, k)[0] = encode(unit, scheme.moments, k, held[k], noise, state)
        lost[0] |= overflows(unit, scheme.moments, k, held[k], state)


@inlined
def write(scheme: Scheme, grid: Grid, unit: Any, held: Any, step: int, state: Any, cell: int) -> bool:
    """The reverse of `read`. Says whether a value did not fit."""
    lost = local(1, 0)
    _write(scheme.rolled, scheme, grid, unit, held, noise_of(cell, step), state, cell, lost)
    return bool(lost[0])
