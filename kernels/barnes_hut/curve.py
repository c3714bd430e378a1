"""The root cube, and the Hilbert curve through it."""

from itertools import product
from typing import Any

import numpy as np

from kernelsweep.device.unrolling import inlined

DIGIT_LEVELS = 2  # The sort takes two levels of the tree at a time.
DIGITS = 8**DIGIT_LEVELS
_SMALLEST_EDGE = 1e-200  # Of a lone particle's cube.


def _turns() -> np.ndarray:
    """For 8 × orientation + octant: 8 × the orientation within that octant + its place along the curve.

    An orientation is a corner of entry and an axis, as in Hamilton's construction.
    """

    def rotated(bits: int, by: int) -> int:
        return (bits << by % 3 | bits >> -by % 3) & 7

    gray = [place ^ place >> 1 for place in range(8)]
    table = np.empty((3, 8, 8), np.uint8)
    for axis, corner, place in product(range(3), range(8), range(8)):
        entry, turn = gray[max(place - 1, 0) & ~1], (0, 1, 1, 2, 2, 1, 1, 0)[place]
        inner = 8 * ((axis + turn + 1) % 3) + (corner ^ rotated(entry, axis + 1))
        table[axis, corner, corner ^ rotated(gray[place], axis + 1)] = 8 * inner + place
    return table.reshape(-1)


TURNS = _turns()


@inlined
def root_edge(box: Any) -> float:
    """`box` holds the least x, y and z, and then the greatest."""
    return max(box[3] - box[0], box[4] - box[1], box[5] - box[2], _SMALLEST_EDGE)


@inlined
def grid_of(box: Any, shape: Any) -> Any:
    """Of the cells of the deepest level: its corner, its cells per length, and its last cell."""
    cells = 1 << shape.depth
    return box[0], box[1], box[2], cells / root_edge(box), cells - 1.0


@inlined
def cell_of(row: Any, grid: Any) -> Any:
    x, y, z, scale, last = grid
    return (
        np.int64(min(max((row[0] - x) * scale, 0.0), last)),
        np.int64(min(max((row[1] - y) * scale, 0.0), last)),
        np.int64(min(max((row[2] - z) * scale, 0.0), last)),
    )


@inlined
def write_key(digits: Any, row: Any, grid: Any, turns: Any, shape: Any) -> None:
    """A particle's place along the curve. Its digits lie `shape.size` apart, the lowest first."""
    x, y, z = cell_of(row, grid)
    orientation, digit = 0, 0
    for bit in range(shape.depth - 1, -1, -1):
        step = int(turns[orientation | x >> bit & 1 | (y >> bit & 1) << 1 | (z >> bit & 1) << 2])
        orientation, digit = step & ~7, digit << 3 | step & 7
        if bit % DIGIT_LEVELS == 0:
            digits[bit // DIGIT_LEVELS * shape.size], digit = digit, 0
