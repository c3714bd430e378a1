"""Walls, lids, inflow, outflow and open faces. Each needs only the cell's own populations.

A cell's code says whether it is solid (bit 0), which directions have no fluid upstream (bits 1 to 18), and
which of the box's closed faces it touches (the next six). Most cells have the code 0.
"""

from typing import Any

from kernelsweep.device.unrolling import for_each, inlined, like, local

from .collision import plus
from .lattice import ALONG_X, OPPOSITE, WEIGHTS, C, Q, X, Y, Z
from .variant import Scheme

SOLID = 1
_X_FACES = 0b11
# For each direction, the faces through which it comes into the box.
_ENTERS = (((C > 0) + 2 * (C < 0)) << [0, 2, 4]).sum(axis=1)


@inlined
def neighbour(index: int, length: int, closed: int, axis: int) -> int:
    """An index along an axis, wrapped around where that is periodic. -1 beyond a closed face."""
    if 0 <= index < length:
        return index
    return -1 if closed >> 2 * axis & 1 else index % length


@inlined
def classify(grid: Any, solid: Any, x: int, y: int, z: int) -> int:
    """A cell's code. `solid` is the obstacle's mask, or empty."""
    touched = (x == 0) | (x == grid.nx - 1) << 1 | (y == 0) << 2 | (y == grid.ny - 1) << 3
    touched = (touched | (z == 0) << 4 | (z == grid.nz - 1) << 5) & grid.closed
    code = touched << Q
    for i in range(Q if touched or solid.size else 0):
        at_x = neighbour(x - C[i, X], grid.nx, grid.closed, X)
        at_y = neighbour(y - C[i, Y], grid.ny, grid.closed, Y)
        at_z = neighbour(z - C[i, Z], grid.nz, grid.closed, Z)
        if touched & _ENTERS[i] or (solid.size and solid[(at_z * grid.ny + at_y) * grid.nx + at_x]):
            code |= 1 << i
    return SOLID if code & SOLID else code


@for_each(Q)
def _add_up(i: int, f: Any, total: Any) -> None:
    total[0] += f[i]


@for_each(Q)
def _replace(i: int, scheme: Scheme, code: int, speed: Any, deviation: Any, own: Any, f: Any) -> None:
    through = code >> Q & _ENTERS[i]
    value = own[OPPOSITE[i]]
    if through & scheme.moving:
        # Where a lid ends at a wall, the corner is at rest. What one end gains in mass, the other loses.
        if through & scheme.moving & _X_FACES or not code >> ALONG_X[i] & 1:
            value = plus(value, C[i, X], like(f, 6 * WEIGHTS[i]) * speed)
    elif not through & scheme.wall:
        if through & scheme.outflow:
            value = own[i] - like(f, WEIGHTS[i]) * deviation
        elif through & scheme.open:
            value = own[i]
    if i and code >> i & 1:
        f[i] = value


@inlined
def supply(scheme: Scheme, code: int, speed: Any, own: Any, f: Any) -> None:
    """Sets those of `f` that have no fluid upstream, from the populations that the cell last sent out.

    A wall, half a cell away, bounces them back, and a moving one adds its momentum. At an open face a
    population keeps its own value, and an outflow also brings the density back to one.
    """
    deviation = local(1, like(f, 0))
    if scheme.outflow:
        _add_up(scheme.rolled, own, deviation)
    _replace(scheme.rolled, scheme, code, speed, deviation[0], own, f)
