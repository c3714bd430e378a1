"""The motion of a disc, the walls, and the contact between two."""

import math
from typing import Any

from numpy import float32 as f32
from numpy import int32 as i32

from kernelsweep.device.intrinsics import fma
from kernelsweep.device.unrolling import inlined

from .axes import Law
from .records import Disc

COINCIDENT = 1e-30  # Centres whose squared distance is under this part along x, the earlier row to the left.


@inlined
def _along(x: Any, v: Any, radius: Any, law: Law) -> Any:
    moved, wall = fma(law.time_step, v, x), f32(1) - radius
    return max(min(moved, wall), -wall), -law.bounce * v if abs(moved) > wall else v


@inlined
def advanced(disc: Disc, law: Law) -> Disc:
    (x, vx), (y, vy) = _along(disc.x, disc.vx, disc.radius, law), _along(disc.y, disc.vy, disc.radius, law)
    return Disc(x, y, disc.row, disc.contacts, vx, vy, disc.radius, disc.mass)


@inlined
def impulse(own: Disc, other: Disc, law: Law) -> Any:
    """Whether they touch, and what `own` then gets. The other gets exactly its opposite."""
    x, y, reach = other.x - own.x, other.y - own.y, own.radius + other.radius
    square = fma(x, x, y * y)
    distance = math.sqrt(square)
    nx, ny = x * (f32(1) / distance), y * (f32(1) / distance)
    if square < f32(COINCIDENT):
        nx, ny = f32(1 if f32(other.row).view(i32) > f32(own.row).view(i32) else -1), f32(0)
    ux, uy = other.vx - own.vx, other.vy - own.vy
    normal = fma(law.shear, fma(ux, nx, uy * ny), law.spring * (reach - distance))
    drag = law.damping + law.shear
    return square < reach * reach, fma(drag, ux, -(normal * nx)), fma(drag, uy, -(normal * ny))
