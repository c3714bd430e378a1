"""How targets and sources reach a group, and its results leave it.

A group works in a frame of its own: its centre is the origin, and its closest neighbours are about 1 apart.
float32 is then as good in a dense cluster as in its halo, in any unit of length.
"""

import math
from typing import Any, NamedTuple

from kernelsweep.device.tracing import Memory, traced
from kernelsweep.device.unrolling import inlined, like, pointer

from .harmonics import Vector
from .interactions import moment_words, prepare_near
from .layout import COLUMNS, SIZE, SPHERE

# A group that spans more of its smallest gaps walks in several parts, each with its own frame.
SPAN = 128.0


class Frame(NamedTuple):
    origin: tuple[float, float, float]
    scale: float


@inlined
def offset_of(point: Any, origin: Any, scale: float, kind: Any) -> Any:
    """The difference is taken in float64, so that it does not matter where the system lies."""
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    return like(kind, x * scale), like(kind, y * scale), like(kind, z * scale)


@inlined
def dipole_of(row: Any, units: Any, kind: Any) -> Any:
    return offset_of(pointer(row, 3), (0.0, 0.0, 0.0), units.per_dipole, kind)


@inlined
def separation(a: Any, b: Any) -> float:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2]))


@inlined
def gap(rows: Any, i: int, size: int) -> float:
    """To the nearer of a particle's neighbours along the curve."""
    own = pointer(rows, COLUMNS * i)
    before = separation(own, pointer(own, -COLUMNS)) if i > 0 else math.inf
    after = separation(own, pointer(own, COLUMNS)) if i + 1 < size else math.inf
    return min(before, after) if size > 1 else 1.0


@inlined
def body_of(row: Any, frame: Frame, units: Any, label: int, kind: Any) -> Any:
    (x, y, z), (mx, my, mz) = offset_of(row, frame.origin, frame.scale, kind), dipole_of(row, units, kind)
    return x, y, z, mx, my, mz, like(kind, label)


@inlined
def unplaced_body(row: Any, units: Any, label: int, kind: Any) -> Any:
    """For the direct sum, which has no frames. It keeps positions apart, in float64."""
    return body_of(row, Frame((0.0, 0.0, 0.0), 0.0), units, label, kind)


@inlined
def scaled_position(row: Any, scale: float) -> Any:
    return offset_of(row, (0.0, 0.0, 0.0), scale, 0.0)


@traced
def put(slot: Memory, numbers: Vector) -> None:
    slot.write(numbers)


@inlined
def sphere_of(tree: Any, cell: int, frame: Frame, kind: Any) -> Any:
    sphere = pointer(tree.spheres, SPHERE * cell)
    return offset_of(sphere, frame.origin, frame.scale, kind), like(kind, sphere[SIZE] * frame.scale)


@inlined
def stage_near(slot: Any, tree: Any, cell: int, frame: Frame, kind: Any) -> None:
    centre, size = sphere_of(tree, cell, frame, kind)
    prepare_near(
        slot, centre, like(kind, 1) / size, pointer(tree.moments, moment_words(len(kind)) * cell), kind
    )


@inlined
def finish(outcome: Any, totals: Any, row: Any, scale: float, units: Any, met: int) -> None:
    """From the field and force in a frame's units, to the force, torque and energy in the user's."""
    x, y, z = dipole_of(row, units, 0.0)
    unit, strongest = units.strength * scale * scale * scale, 0.0
    for entry in range(6):
        strongest += abs(totals[entry])
    if strongest < units.faintest and (x or y or z):
        unit = math.nan  # As with an overflow, the solver then takes a higher precision.
    bx, by, bz = unit * totals[0], unit * totals[1], unit * totals[2]
    force = unit * scale * totals[3], unit * scale * totals[4], unit * scale * totals[5]
    torque = y * bz - z * by, z * bx - x * bz, x * by - y * bx
    put(outcome, force + torque + (-0.5 * (x * bx + y * by + z * bz), float(met)))
