"""What each cell holds: its centroid, its size and its moments."""

import math
from typing import Any

from kernelsweep.device.tracing import Memory, traced
from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer

from .curve import root_edge
from .groups import dipole_of, offset_of, put
from .harmonics import AXES, Vector, moved, power_series, terms
from .interactions import moment_words
from .layout import CHILD, CHILD_END, COLUMNS, END, LINKS, MOST_MOMENTS, SIZE, SPHERE, START

# A cell's size is the unit of its moments, so it must not vanish. This is in edges of its cube.
_SMALLEST_SIZE = 1 / 64


def _add_moved(moments: Memory, given: dict[Any, Any], offset: Vector, order: int) -> None:
    shifted = moved(given, offset, order)
    for i, powers in enumerate(terms(order)):
        moments[i] += shifted[powers]


@traced
def _add_dipole(moments: Memory, dipole: Vector, offset: Vector, kind: Vector) -> None:
    _add_moved(moments, {axis: -m for axis, m in zip(AXES, dipole, strict=True)}, offset, len(kind))


@traced
def _add_child(moments: Memory, child: Memory, ratio: Any, offset: Vector, kind: Vector) -> None:
    powers, scales = terms(len(kind)), power_series(ratio, len(kind))
    given = {p: m * scales[sum(p) - 1] for p, m in zip(powers, child.read(len(powers)), strict=True)}
    _add_moved(moments, given, offset, len(kind))


@traced
def _store(target: Memory, moments: Memory, kind: Vector) -> None:
    target.write(moments[: len(terms(len(kind)))])


def summariser(team: int, total: Any, least: Any) -> Any:
    """For a team of threads that share a cell's parts. `total` and `least` combine a number over the team."""

    @for_each(MOST_MOMENTS)
    def combine(i: int, sums: Any, words: int) -> None:
        if i < words:
            sums[i] = total(sums[i])

    @inlined
    def leaf_end(i: int, level: int, first_level: Any, size: int) -> int:
        """The team stops together. A member that stepped over the end could go on through a whole cluster."""
        while True:
            end = least(size + 1 if i < size and first_level[i] > level else min(i, size))
            if end <= size:
                return end
            i += team

    @inlined
    def summarise(cell: int, member: int, level: int, tree: Any, built: Any, units: Any, kind: Any) -> None:
        """Its children must be done. Its parts are those, or its particles: both start with a position."""
        (rows, links, spheres, moments, cells), (first_level, box, size) = tree, built
        own, words = pointer(links, LINKS * cell), moment_words(len(kind))
        start, child = own[START], own[CHILD]
        child_end = own[LINKS + CHILD] if cell + 1 < cells else cells
        is_leaf = child == child_end
        end = (
            leaf_end(start + 1 + member, level, first_level, size)
            if is_leaf
            else links[LINKS * (child_end - 1) + END]
        )
        parts = pointer(rows, COLUMNS * start) if is_leaf else pointer(spheres, SPHERE * child)
        count, stride = (end - start, COLUMNS) if is_leaf else (child_end - child, SPHERE)

        centre = local(3, 0.0)
        for i in range(member, count, team):
            held = 1 if is_leaf else links[LINKS * (child + i) + END] - links[LINKS * (child + i) + START]
            for axis in range(3):
                centre[axis] += held * (parts[stride * i + axis] - parts[axis])
        for axis in range(3):
            centre[axis] = parts[axis] + total(centre[axis]) / (end - start)

        radius = root_edge(box) / (1 << level) * _SMALLEST_SIZE
        for i in range(member, count, team):
            x, y, z = offset_of(pointer(parts, stride * i), centre, 1.0, 0.0)
            radius = max(
                radius, math.sqrt(x * x + y * y + z * z) + (0.0 if is_leaf else parts[stride * i + SIZE])
            )
        radius = -least(-radius)

        sums, scale = local(MOST_MOMENTS, like(kind, 0)), 1 / radius
        for i in range(member, count, team):
            part = pointer(parts, stride * i)
            offset = offset_of(part, centre, scale, kind)
            if is_leaf:
                _add_dipole(sums, dipole_of(part, units, kind), offset, kind)
            else:
                _add_child(
                    sums, pointer(moments, words * (child + i)), like(kind, part[SIZE] * scale), offset, kind
                )
        combine(False, sums, words)
        if member == 0:
            own[END], own[CHILD_END] = end, child_end
            put(pointer(spheres, SPHERE * cell), (centre[0], centre[1], centre[2], radius))
            _store(pointer(moments, words * cell), sums, kind)

    return summarise
