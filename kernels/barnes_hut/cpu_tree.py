"""The tree on a CPU. Functions that start with a range of items run on several threads."""

from typing import Any

import numba
import numpy as np

from kernelsweep.device.unrolling import inlined, local, pointer

from .cells import leaf_level, mark
from .curve import DIGITS, TURNS, grid_of, write_key
from .layout import CHILD, COLUMNS, LINKS, START, Tree
from .summary import summariser

compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nsz", "arcp"})
_alone = inlined(lambda number: number)
_summarise = summariser(1, _alone, _alone)


@compiled
def pointers(tree: Tree) -> Tree:
    rows, links, spheres, moments, cells = tree
    return Tree(pointer(rows, 0), pointer(links, 0), pointer(spheres, 0), pointer(moments, 0), cells)


@compiled
def bound(rows: Any, window: Any, box: Any) -> None:
    for axis in range(3):
        box[axis], box[3 + axis] = np.inf, -np.inf
    for row in rows:
        for axis in range(3):
            box[axis], box[3 + axis] = min(box[axis], row[axis]), max(box[3 + axis], row[axis])
    for axis in range(3):
        box[axis], box[3 + axis] = max(box[axis], window[axis]), min(box[3 + axis], window[3 + axis])


@compiled
def write_keys(start: int, end: int, rows: Any, box: Any, digits: Any, order: Any, shape: Any) -> None:
    grid = grid_of(box, shape)
    for i in range(start, end):
        write_key(pointer(digits, i), pointer(rows, COLUMNS * i), grid, pointer(TURNS, 0), shape)
        order[i] = i


@compiled
def sort_by(digit: Any, order: Any, sorted_order: Any) -> None:
    places, total = local(DIGITS, 0), 0
    for value in digit:
        places[value] += 1
    for value in range(DIGITS):
        places[value], total = total, total + places[value]
    for i in order:
        sorted_order[places[digit[i]]] = i
        places[digit[i]] += 1


@compiled
def gather(start: int, end: int, rows: Any, order: Any, sorted_rows: Any) -> None:
    for i in range(start, end):
        for column in range(COLUMNS):
            sorted_rows[i, column] = rows[order[i], column]


@compiled
def write_marks(start: int, end: int, rows: Any, box: Any, levels: Any, shape: Any) -> None:
    grid = grid_of(box, shape)
    for i in range(start, end):
        mark(i, pointer(rows, 0), pointer(levels, 0), pointer(levels, shape.size), grid, shape)


@compiled
def write_leaf_levels(start: int, end: int, levels: Any, shape: Any) -> None:
    for i in range(start, end):
        levels[2, i] = leaf_level(i, pointer(levels, shape.size), shape)


@compiled
def count_cells(levels: Any, counts: Any) -> None:
    for level in range(DIGITS):
        counts[level] = 0
    for i in range(levels.shape[1]):
        for level in range(np.int64(levels[0, i]), np.int64(levels[2, i]) + 1):
            counts[level] += 1


@compiled
def place_cells(levels: Any, counts: Any, links: Any) -> None:
    places = local(DIGITS, 0)
    for level in range(1, DIGITS):
        places[level] = places[level - 1] + counts[level - 1]
    for i in range(levels.shape[1]):
        for level in range(np.int64(levels[0, i]), np.int64(levels[2, i]) + 1):
            own = pointer(links, LINKS * places[level])
            own[START], own[CHILD] = i, places[level + 1]
            places[level] += 1


@compiled
def summarise_cells(
    start: int, end: int, level: int, tree: Tree, levels: Any, box: Any, shape: Any, units: Any, kind: Any
) -> None:
    bare, built = pointers(tree), (pointer(levels, 0), pointer(box, 0), shape.size)
    for cell in range(start, end):
        _summarise(cell, 0, level, bare, built, units, kind)
