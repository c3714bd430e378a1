"""Which cells the octree has.

In the order of the curve, a cell is a run of particles. Each particle can tell from its neighbours which
cells start at it, so the build needs no locks. Cells are stored level by level, and so children lie together.
"""

from typing import Any

from kernelsweep.device.unrolling import inlined, pointer

from .curve import cell_of
from .layout import COLUMNS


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
