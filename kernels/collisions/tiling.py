"""Chooses the grid for a set of discs."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .axes import Variant
from .grid import MOST_TILES, Grid
from .records import RADIUS, X, Y

_SLACK = 2e-6  # More than float32 can move a coordinate of the box.
_FEWEST_IN_CELL = 0.5  # On average. Emptier cells cost more than they save.
_SPARE_TILES = 8  # Times those that the discs would fill.
_SAMPLE, _NEIGHBOURS, _PACKED = 8192, 16, 0.9
# For each disc, the giants' passes cost about as much as so many candidates, and each giant as much as this.
_GIANTS_COST, _GIANT_COST, _MOST_GIANTS = 20, 0.3, 4096


class Tiling(NamedTuple):
    grid: Grid
    fullest: float  # The discs that one tile is expected to hold at most.
    giants: int


def _density(some: np.ndarray, radius: np.ndarray) -> float:
    """Discs in a unit of area: where a typical disc is, or in a pile if there is one."""
    if len(some) <= 2 * _NEIGHBOURS:
        return len(radius) / 4
    reach = np.maximum(KDTree(some).query(some, [_NEIGHBOURS + 1])[0], _SLACK)
    densities = len(radius) / len(some) * (_NEIGHBOURS - 1 / 3) / (math.pi * reach**2)
    typical = max(len(radius) / 4, float(np.median(densities)))
    if densities.mean() < 2 * typical:
        return typical
    return max(typical, min(densities.max(), _PACKED / (math.pi * float(np.median(radius)) ** 2)))


def _largest(radius: np.ndarray, density: float) -> float:
    """Of the discs that the cells are to suit."""
    if radius.min() == radius.max():
        return float(radius[0]) + _SLACK
    most = min(_MOST_GIANTS, len(radius) - 1)
    ranked = -np.sort(np.partition(-radius, most)[: most + 1]).astype(float)
    giants = np.arange(len(ranked))
    costs = 9 * density * (2 * ranked) ** 2 + _GIANTS_COST * (giants > 0) + _GIANT_COST * giants
    return float(ranked[costs.argmin()]) + _SLACK


def _heap(some: np.ndarray, size: int, per_tile: float, tiles: int) -> float:
    """The discs in the fullest tile, if the sample has enough of them to tell."""
    column, row = (((some + 1) * per_tile).astype(int) % tiles).T
    count = np.unique(row * tiles + column, return_counts=True)[1].max()
    return float(count * size / len(some)) if count > 2 * _NEIGHBOURS else 0.0


def _grid(counts: tuple[int, ...], lengths: tuple[float, ...]) -> Grid:
    return Grid._make([*np.array(counts, np.int32), *np.array(lengths, np.float32)])


def tiling(records: np.ndarray, variant: Variant, room: int) -> Tiling:
    """Its tiles nearly fill a `room` of discs, ghosts included."""
    size, radius = len(records), np.ascontiguousarray(records[:, RADIUS])
    if variant.search == "pairs":  # All are in the middle cell of one tile.
        return Tiling(_grid((size, 2, 3), (0, 0.5, radius.max() + _SLACK)), size, 0)
    some = records[np.random.default_rng(0).choice(size, min(size, _SAMPLE), replace=False), X : Y + 1]
    density = _density(some, radius)
    largest = _largest(radius, density)
    edge = max(2 * largest * variant.cell_size, math.sqrt(_FEWEST_IN_CELL / density))
    in_cell = density * edge**2
    side = max(math.floor(math.sqrt((room - 3.5 * math.sqrt(room)) / in_cell)) - 2, 2)
    per_tile, held = 1 / (side * edge), min(in_cell * side**2, size)
    worth = math.ceil(math.sqrt(_SPARE_TILES * size / held))
    tiles = max(min(math.floor(2 * per_tile) + 1, worth, MOST_TILES), 2)
    grid, heap = _grid((size, tiles, side), (per_tile, per_tile, largest)), _heap(some, size, per_tile, tiles)
    return Tiling(grid, max(held, heap * (heap > 4 * room)), int((radius > grid.largest).sum()))
