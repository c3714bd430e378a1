"""Six times the signed volume between a triangle and the apex. numba compiles this for both back ends."""

from typing import Any

import numba
from numba import int64, uint64

Vector = tuple[float, float, float]
Triangle = tuple[Vector, Vector, Vector]

# Callers pass these as constants, so the compiler keeps one branch.
LAYOUTS = {"aos": 0, "soa": 1, "indexed": 2}
FORMULAS = {"determinant": 0, "factored": 1}
AOS, SOA, INDEXED = LAYOUTS.values()
DETERMINANT, FACTORED = FORMULAS.values()

# No fast mathematics: it would let the compiler turn one formula into the other.
shared = numba.njit(fastmath=False, error_model="numpy", forceinline=True)


@shared
def at(array: Any, index: int) -> Any:
    """An unsigned index spares the test for a negative one."""
    return array[uint64(index)]


@shared
def vector(coordinates: Any, first: int, step: int) -> Vector:
    return at(coordinates, first), at(coordinates, first + step), at(coordinates, first + 2 * step)


@shared
def triangle(layout: int, coordinates: Any, faces: Any, slots: int, i: int) -> Triangle:
    if layout == AOS:
        a, b, c, step = 9 * i, 9 * i + 3, 9 * i + 6, 1
    elif layout == SOA:
        a, b, c, step = i, 3 * slots + i, 6 * slots + i, slots
    else:
        first, second, third = vector(faces, 3 * i, 1)
        a, b, c, step = 3 * int64(first), 3 * int64(second), 3 * int64(third), 1
    return vector(coordinates, a, step), vector(coordinates, b, step), vector(coordinates, c, step)


@shared
def six_volumes(formula: int, corners: Triangle) -> float:
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = corners
    if formula == DETERMINANT:
        return ax * by * cz + ay * bz * cx + az * bx * cy - az * by * cx - ay * bx * cz - ax * bz * cy
    return ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx)


@shared
def volume(total: float) -> float:
    """An inside-out mesh has the same volume."""
    return abs(total) / 6
