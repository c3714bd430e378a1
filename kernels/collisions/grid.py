"""The uniform grid: square tiles of square cells.

A tile is solved by itself, from its own discs and its *ghosts*: those in the ring of cells around it. A
sparse box has more tiles than are worth keeping. They then wrap around, and distant ones are solved as one.
"""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from kernelsweep.device.intrinsics import fma, narrow
from kernelsweep.device.unrolling import inlined

from .records import Disc

# A key has a half for each axis: the tile, and two bits for the tile's first and last cells.
_HALF, _FIRST, _LAST = 16, 1, 2
MOST_TILES = 2 ** (_HALF - 2)
COPIES = 4  # A disc is in the list of its own tile, and may be a ghost across x, across y, and across both.


class Grid(NamedTuple):
    size: Any  # Of the discs.
    tiles: Any  # That are kept along each axis: at least two.
    side: Any  # A tile's cells along each axis: at least two.
    per_tile: Any  # x is in the tile x * per_tile + origin.
    origin: Any
    largest: Any  # Of the radii but the giants', and a little more.


@inlined
def _along(x: Any, grid: Grid) -> Any:
    """The tile, and the cell in it. They are within bounds even for NaN."""
    place = fma(x, grid.per_tile, grid.origin)
    place = place if place > f32(0) else f32(0)
    tile = i32(place)
    cell = min(i32((place - f32(tile)) * f32(grid.side)), i32(grid.side - 1))
    return tile if tile < grid.tiles else i32(narrow(tile) % u32(grid.tiles)), cell


@inlined
def _half_key(x: Any, grid: Grid) -> Any:
    tile, cell = _along(x, grid)
    return tile << 2 | (_FIRST if cell == 0 else _LAST if cell == grid.side - 1 else 0)


@inlined
def key_of(disc: Disc, grid: Grid) -> Any:
    return i32(_half_key(disc.y, grid) << _HALF | _half_key(disc.x, grid))


@inlined
def _tile_in(half: Any, across: bool, grid: Grid) -> Any:
    tile = i32(half >> 2 & MOST_TILES - 1)
    if not across:
        return tile
    tile = i32(tile - 1 if half & _FIRST else tile + 1)
    return i32(grid.tiles - 1 if tile < 0 else 0 if tile == grid.tiles else tile)


@inlined
def has_copy(key: Any, copy: int) -> bool:
    return (not copy & 1 or key & 3 != 0) and (not copy & 2 or key >> _HALF & 3 != 0)


@inlined
def list_of(key: Any, copy: int, grid: Grid) -> Any:
    """The tiles' own lists come first, and then their lists of ghosts."""
    row = _tile_in(key >> _HALF, copy & 2 != 0, grid) + (grid.tiles if copy else i32(0))
    return i32(row * grid.tiles + _tile_in(key, copy & 1 != 0, grid))


@inlined
def _in_ring(x: Any, own_tile: Any, grid: Grid) -> Any:
    tile, cell = _along(x, grid)
    return i32(cell + 1 if tile == own_tile else 0 if cell else grid.side + 1)


@inlined
def cell_in(tile: Any, disc: Disc, grid: Grid) -> Any:
    """A tile's cells and its ring are numbered row by row. `tile` is its column and row."""
    return i32(_in_ring(disc.y, tile[1], grid) * (grid.side + 2) + _in_ring(disc.x, tile[0], grid))


@inlined
def cells_of_tile(side: int) -> int:
    """With one more, whose start is the last one's end."""
    return (side + 2) * (side + 2) + 1
