"""Chooses the grid for a set of discs."""

import math

import numpy as np
from scipy.spatial import KDTree

from .axes import Variant
from .grid import MOST_TILES, Grid
from .records import RADIUS, X, Y

_SLACK = 2e-6  # More than float32 can move a coordinate of the box.
_FEWEST_IN_CELL = 0.5  # On average. Emptier cells cost more than they save.
_SPARE_TILES = 8  # Times those that the discs would fill.
_SAMPLE, _NEIGHBOURS = 2048, 32


def _density(position: np.ndarray) -> float:
    """Discs in a unit of area, where a typical disc is."""
    if (size := len(position)) <= _SAMPLE:
        return size / 4
    some = position[np.random.default_rng(0).choice(size, _SAMPLE, replace=False)]
    radius = np.median(KDTree(some).query(some, [_NEIGHBOURS + 1])[0])
    return max(size / 4, size / _SAMPLE * _NEIGHBOURS / (math.pi * max(radius, _SLACK) ** 2))


def tiling(records: np.ndarray, variant: Variant, room: int) -> tuple[Grid, float]:
    """A grid whose tiles nearly fill a `room` of discs, ghosts included; and the discs expected in one."""
    size, largest = len(records), float(records[:, RADIUS].max()) + _SLACK
    side, per_tile, origin, held, tiles = 3, 0.0, 0.5, float(size), 2  # All pairs: all are in one cell.
    if variant.search == "grid":
        density = _density(records[:, X : Y + 1])
        edge = max(2 * largest * variant.cell_size, math.sqrt(_FEWEST_IN_CELL / density))
        in_cell = density * edge**2
        side = max(math.floor(math.sqrt((room - 3.5 * math.sqrt(room)) / in_cell)) - 2, 2)
        per_tile = origin = 1 / (side * edge)
        held = min(in_cell * side**2, size)
        tiles = max(
            min(math.floor(2 * per_tile) + 1, math.ceil(math.sqrt(_SPARE_TILES * size / held)), MOST_TILES), 2
        )
    counts, lengths = (
        np.array([size, tiles, side], np.int32),
        np.array([per_tile, origin, largest], np.float32),
    )
    return Grid._make([*counts, *lengths]), held
