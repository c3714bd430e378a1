"""The kernels that sort the particles along the curve, and build the tree."""

import operator
from typing import Any

from numba import cuda
from numpy import int32 as i32

from kernelsweep.device import warps
from kernelsweep.device.intrinsics import atomic_add, load_lanes, store_lanes
from kernelsweep.device.unrolling import local, pointer
from kernelsweep.device.warps import ALL, LANES, count, lanes_with, rank

from .cells import leaf_level, mark
from .curve import DIGITS, grid_of, write_key
from .gpu_blocks import own_stretch, read_places, write_counts
from .layout import CHILD, COLUMNS, LINKS, START, Shape, Units
from .summary import summariser

_PIECES = COLUMNS // 2  # Of 16 bytes, in a row.
TEAM = 8  # Threads that summarise one cell.
_summarise = summariser(TEAM, warps.over(TEAM, operator.add), warps.over(TEAM, min))


def write_keys(rows: Any, box: Any, turns: Any, digits: Any, order: Any, given: Any) -> None:
    shape = Shape(*given)
    grid = grid_of(box, shape)
    for i in range(cuda.grid(1), shape.size, cuda.gridsize(1)):
        write_key(pointer(digits, i), pointer(rows, COLUMNS * i), grid, turns, shape)
        order[i] = i


def count_digits(digit: Any, order: Any, size: int, in_order: Any, table: Any) -> None:
    start, end, bins = own_stretch(size)
    for i in range(start + cuda.laneid, end, LANES):
        in_order[i] = own = digit[order[i]]
        atomic_add(pointer(bins, own), 1)
    write_counts(bins, table)


def deal_digits(in_order: Any, order: Any, size: int, table: Any, totals: Any, dealt: Any) -> None:
    start, end, bins = own_stretch(size)
    read_places(bins, table, totals)
    for first in range(start, end, LANES):
        i = min(first + cuda.laneid, end - 1)
        own, row, is_there = in_order[i], order[i], first + cuda.laneid < end
        alike = cuda.match_any_sync(ALL, i32(own if is_there else DIGITS))
        place = bins[own]
        cuda.syncwarp()
        if is_there:
            dealt[place + rank(alike)] = row
            if rank(alike) == 0:
                bins[own] = place + count(alike)
        cuda.syncwarp()


def gather(rows: Any, order: Any, size: int, sorted_rows: Any) -> None:
    piece = local(2, 0.0)
    for i in range(cuda.grid(1), _PIECES * size, cuda.gridsize(1)):
        load_lanes(pointer(rows, COLUMNS * order[i // _PIECES] + 2 * (i % _PIECES)), 2, piece)
        store_lanes(piece, 2, pointer(sorted_rows, 2 * i))


def write_marks(rows: Any, box: Any, levels: Any, given: Any) -> None:
    shape = Shape(*given)
    grid = grid_of(box, shape)
    for i in range(cuda.grid(1), shape.size, cuda.gridsize(1)):
        mark(i, rows, levels, pointer(levels, shape.size), grid, shape)


def count_cells(levels: Any, given: Any, table: Any) -> None:
    shape = Shape(*given)
    start, end, bins = own_stretch(shape.size)
    for i in range(start + cuda.laneid, end, LANES):
        levels[2 * shape.size + i] = last = leaf_level(i, pointer(levels, shape.size), shape)
        for level in range(levels[i], last + 1):
            atomic_add(pointer(bins, level), 1)
    write_counts(bins, table)


def place_cells(levels: Any, given: Any, table: Any, totals: Any, links: Any) -> None:
    shape = Shape(*given)
    start, end, bins = own_stretch(shape.size)
    read_places(bins, table, totals)
    for first in range(start, end, LANES):
        i = min(first + cuda.laneid, end - 1)
        top, bottom = levels[i], levels[2 * shape.size + i]
        child = bins[shape.depth + 1]
        for level in range(shape.depth, -1, -1):
            starts_here = first + cuda.laneid < end and top <= level <= bottom
            lanes, place = lanes_with(starts_here), bins[level]
            cuda.syncwarp()
            if cuda.laneid == 0:
                bins[level] = place + count(lanes)
            place += rank(lanes)
            if starts_here:
                links[LINKS * place + START], links[LINKS * place + CHILD] = i, child
            child = place
        cuda.syncwarp()


def summarise_cells(
    start: int, end: int, level: int, tree: Any, levels: Any, box: Any, shape: Any, units: Any, kind: Any
) -> None:
    for cell in range(start + cuda.grid(1) // TEAM, end, cuda.gridsize(1) // TEAM):
        _summarise(cell, cuda.laneid % TEAM, level, tree, (levels, box, shape[0]), Units(*units), kind)
