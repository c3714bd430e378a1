"""The octree: which cells there are, and what each holds.

In the order of the curve, a cell is a run of particles. Each particle can tell from its neighbours which
cells start at it, so the build needs no locks. Cells are stored level by level, and so children lie together.
"""

import math
from typing import Any

from kernelsweep.device.tracing import Memory, traced
from kernelsweep.device.unrolling import inlined, like, local, pointer

from .curve import cell_of, root_edge
from .harmonics import AXES, Vector, moved, power_series, terms
from .interactions import moment_words
from .layout import CHILD, CHILD_END, COLUMNS, END, LINKS, MOST_MOMENTS, SIZE, SPHERE, START

# A cell's size is the unit of its moments, so it must not vanish. This is in edges of its cube.
_SMALLEST_SIZE = 1 / 64


@inlined
def _levels_shared(rows: Any, i: int, j: int, grid: Any, shape: Any) -> int:
    """How many cells hold both particles, the root included."""
    if i < 0 or j >= shape.size:
        return 0
    a, b = cell_of(pointer(rows, COLUMNS * i), grid), cell_of(pointer(rows, COLUMNS * j), grid)
    differing, levels = a[0] ^ b[0] | a[1] ^ b[1] | a[2] ^ b[2], shape.depth + 1
    while differing:
        differing, levels = differing >> 1, levels - 1
    return levels


@inlined
def mark(i: int, rows: Any, first_level: Any, crowded: Any, grid: Any, shape: Any) -> None:
    """Notes the first level at which a cell could start here, and the levels too crowded for a leaf."""
    first_level[i] = _levels_shared(rows, i - 1, i, grid, shape)
    crowded[i] = _levels_shared(rows, i, i + shape.leaf_size, grid, shape)


@inlined
def leaf_level(i: int, crowded: Any, shape: Any) -> int:
    level = 0
    for j in range(max(i - shape.leaf_size, 0), i + 1):
        level = max(level, crowded[j])
    return min(level, shape.depth)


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


@inlined
def offset_of(point: Any, origin: Any, scale: float, kind: Any) -> Any:
    """The difference is taken in float64, so that it does not matter where the system lies."""
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    return like(kind, x * scale), like(kind, y * scale), like(kind, z * scale)


@inlined
def dipole_of(row: Any, units: Any, kind: Any) -> Any:
    return offset_of(pointer(row, 3), (0.0, 0.0, 0.0), units.per_dipole, kind)


@inlined
def summarise(
    cell: int, level: int, tree: Any, first_level: Any, box: Any, shape: Any, units: Any, kind: Any
) -> None:
    """Finds a cell's ends, its centroid, its size and its moments. Its children must be done."""
    rows, links, spheres, moments, cells = tree
    own, words = pointer(links, LINKS * cell), moment_words(len(kind))
    start, child = own[START], own[CHILD]
    child_end = own[LINKS + CHILD] if cell + 1 < cells else cells
    is_leaf = child == child_end
    end = start + 1 if is_leaf else links[LINKS * (child_end - 1) + END]
    while is_leaf and end < shape.size and first_level[end] > level:
        end += 1
    own[END], own[CHILD_END] = end, child_end

    # Its parts are its particles or its children. Both records start with a position.
    parts = pointer(rows, COLUMNS * start) if is_leaf else pointer(spheres, SPHERE * child)
    count, stride = (end - start, COLUMNS) if is_leaf else (child_end - child, SPHERE)
    centre, radius = local(3, 0.0), root_edge(box) / (1 << level) * _SMALLEST_SIZE
    for i in range(count):
        held = 1 if is_leaf else links[LINKS * (child + i) + END] - links[LINKS * (child + i) + START]
        for axis in range(3):
            centre[axis] += held * (parts[stride * i + axis] - parts[axis])
    for axis in range(3):
        centre[axis] = parts[axis] + centre[axis] / (end - start)
    for i in range(count):
        x, y, z = offset_of(pointer(parts, stride * i), centre, 1.0, 0.0)
        radius = max(radius, math.sqrt(x * x + y * y + z * z) + (0.0 if is_leaf else parts[stride * i + SIZE]))

    sums, scale = local(MOST_MOMENTS, like(kind, 0)), 1 / radius
    for i in range(count):
        part = pointer(parts, stride * i)
        offset = offset_of(part, centre, scale, kind)
        if is_leaf:
            _add_dipole(sums, dipole_of(part, units, kind), offset, kind)
        else:
            _add_child(sums, pointer(moments, words * (child + i)), like(kind, part[SIZE] * scale), offset, kind)
    _store(pointer(moments, words * cell), sums, kind)
    for axis in range(3):
        spheres[SPHERE * cell + axis] = centre[axis]
    spheres[SPHERE * cell + SIZE] = radius
