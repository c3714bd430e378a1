"""A CPU thread's tile: its working memory, and how a plane gets there from the box and back.

A plane of the tile is flat, so that a neighbour is a constant distance away and narrow boxes vectorise too.
"""

from typing import Any, NamedTuple

import numpy as np

from kernelsweep.device.intrinsics import LINE_BYTES, address, store_line
from kernelsweep.device.unrolling import inlined, pointer

from .boundaries import SOLID, neighbour
from .cpu_chunk import CELLS, STRIDE
from .fields import State
from .lattice import Q, X, Y
from .storage import Grid, cell_at, decode, encode, group, noise_of, overflows, place, values
from .variant import MOST_STEPS

_PLANES = 3
_AGES = MOST_STEPS + 1
_MOST_CACHED_CELLS = 2**20

# A thread's memory, of which a tile touches only as much as it needs.
ROOM_REALS = (2 + _PLANES * MOST_STEPS) * Q * STRIDE
ROOM_INTEGERS = (_AGES + 1 + 3) * STRIDE


class Tile(NamedTuple):
    left: int
    bottom: int
    shape: tuple[int, int]
    width: int  # This and `cells` count the halo.
    cells: int
    corner: int  # Where in a plane the first cell inside the halo is.
    moments: Any  # Of a chunk.
    passing: Any  # A plane's values on their way from the box or to it.
    rings: Any  # For each step, the populations of three planes.
    codes: Any  # Of the last few planes.
    owned: Any  # 1 in the tile, 0 in its halo.
    runs: Any  # Stretches of a row that are whole in the box: place in the plane, column, length.
    run_count: int


@inlined
def ring(tile: Tile, step: int, plane: int, first: int) -> Any:
    return pointer(tile.rings, (step * _PLANES + plane % _PLANES) * Q * STRIDE + first)


@inlined
def codes_of(tile: Tile, plane: int) -> Any:
    return pointer(tile.codes, plane % _AGES * STRIDE)


@inlined
def _find_runs(grid: Grid, left: int, bottom: int, width: int, height: int, runs: Any) -> int:
    count = 0
    for row in range(height):
        y, at = neighbour(bottom + row, grid.ny, grid.closed, Y), 0
        while y >= 0 and at < width:
            x = neighbour(left + at, grid.nx, grid.closed, X)
            length = min(width - at, grid.nx - x) if x >= 0 else 1
            if x >= 0:
                run = pointer(runs, 3 * count)
                run[0], run[1], run[2] = row * width + at, cell_at(grid, x, y, 0), length
                count += 1
            at += length
    return count


@inlined
def open_tile(grid: Grid, left: int, bottom: int, most: tuple[int, int], halo: int, room: Any) -> Tile:
    shape = min(most[X], grid.nx - left), min(most[Y], grid.ny - bottom)
    width, height = shape[X] + 2 * halo, shape[Y] + 2 * halo
    cells, corner = width * height, halo * (width + 1)
    moments, codes = pointer(room[0], 0), pointer(room[1], 0)
    passing, rings = pointer(moments, Q * STRIDE), pointer(moments, 2 * Q * STRIDE)
    owned, runs = pointer(codes, _AGES * STRIDE), pointer(codes, (_AGES + 1) * STRIDE)
    for cell in range(cells + CELLS):
        row, column = divmod(cell - corner, width)
        owned[cell] = 0 <= row < shape[Y] and column < shape[X]
        for age in range(_AGES):
            codes[age * STRIDE + cell] = SOLID  # As those beyond a closed face stay.
    count = _find_runs(grid, left - halo, bottom - halo, width, height, runs)
    return Tile(left, bottom, shape, width, cells, corner, moments, passing, rings, codes, owned, runs, count)


@inlined
def _decode_row(state: State, k: int, stored: Any, apart: int, length: int, held: Any) -> None:
    for cell in range(length):
        held[cell] = decode(state.fluid.unit, state.scheme.moments, k, stored[cell * apart])


@inlined
def _encode_row(state: State, k: int, held: Any, length: int, first: int, step: int, apart: int) -> int:
    unit, moments, lost = state.fluid.unit, state.scheme.moments, 0
    stored = place(state.scheme, state.grid, state.values, first, k)
    for cell in range(length):
        stored[cell * apart] = encode(unit, moments, k, held[cell], noise_of(first + cell, step), stored)
        lost |= overflows(unit, moments, k, held[cell], stored)
    return lost


@inlined
def _write_through(held: Any, length: int, word: int, stored: Any) -> None:
    """An ordinary store would first read each line from memory."""
    line = LINE_BYTES // word
    head = min(-address(stored) % LINE_BYTES // word, length)
    tail = length - (length - head) % line
    for cell in range(head):
        stored[cell] = held[cell]
    for cell in range(head, tail, line):
        store_line(pointer(held, cell), pointer(stored, cell))
    for cell in range(tail, length):
        stored[cell] = held[cell]


@inlined
def load(state: State, tile: Tile, z: int, plane: Any, codes: Any) -> None:
    start = cell_at(state.grid, 0, 0, z)
    for k in range(values(state.scheme)):
        apart = group(state.scheme, k)[1]
        for r in range(tile.run_count):
            at, first, length = (
                tile.runs[3 * r],
                start + np.int64(np.uint32(tile.runs[3 * r + 1])),
                np.int64(tile.runs[3 * r + 2]),
            )
            stored = place(state.scheme, state.grid, state.values, first, k)
            # Only a constant distance makes whole vectors.
            if apart == 1:
                _decode_row(state, k, stored, 1, length, pointer(plane, k * STRIDE + at))
            else:
                _decode_row(state, k, stored, apart, length, pointer(plane, k * STRIDE + at))
            for cell in range(length if state.scheme.bounded and k == 0 else 0):
                codes[at + cell] = state.codes[first + cell]


@inlined
def store(state: State, tile: Tile, z: int, step: int) -> bool:
    """Says whether a value did not fit."""
    lost, bypasses = 0, state.scheme.word > 2 and state.grid.slots > _MOST_CACHED_CELLS
    for k in range(values(state.scheme)):
        apart = group(state.scheme, k)[1]
        for row in range(tile.shape[Y]):
            first = cell_at(state.grid, tile.left, tile.bottom + row, z)
            held = pointer(tile.passing, k * STRIDE + tile.corner + row * tile.width)
            if apart == 1 and bypasses:
                stored = place(state.scheme, state.grid, state.values, first, k)
                _write_through(held, tile.shape[X], state.scheme.word, stored)
            elif apart == 1:
                lost |= _encode_row(state, k, held, tile.shape[X], first, step, 1)
            else:
                lost |= _encode_row(state, k, held, tile.shape[X], first, step, apart)
    return lost != 0
