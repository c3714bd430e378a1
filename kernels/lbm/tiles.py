"""Shares out the box. A task is a tile in x and y, and a range of z along which a worker slides it."""

from itertools import pairwise

import numpy as np

from .storage import Grid

_WALL_COST = 1.4  # Of a tile at a closed face, against one inside.


def tasks(grid: Grid, tile: tuple[int, int], workers: int, halo: int) -> np.ndarray:
    """Rows of x, y, first z and last z, in the order in which to run them.

    Whole rounds of tiles go the whole way: they keep step, and so find each other's halos in the cache.
    The rest are cut along z to keep every worker busy, although each cut repeats `halo` planes twice.
    """
    size = np.array([grid.nx, grid.ny])
    corners = np.stack(np.meshgrid(*map(np.arange, (0, 0), size, tile)), -1).reshape(-1, 2)
    closed = np.array([grid.closed & 0b0011, grid.closed & 0b1100]) > 0
    slow = (closed & ((corners == 0) | (corners + tile >= size))).any(axis=1)
    corners = corners[np.argsort(~slow, kind="stable")]
    # Slow tiles go first, and the last round is kept short, so that the others make up for them.
    uneven = slow.any() and not slow.all()
    whole, rest = np.split(corners, [max(len(corners) // workers - int(uneven), 0) * workers])
    counts = np.arange(1, min(grid.nz, 4 * workers) + 1)
    rounds = len(rest) * counts / workers
    rounds = np.maximum(rounds + 0.5, _WALL_COST) if uneven else np.ceil(rounds)
    cuts = np.linspace(0, grid.nz, counts[np.argmin(rounds * (np.ceil(grid.nz / counts) + 2 * halo + 1))] + 1)
    parts = [(whole, (0, grid.nz)), *((rest, ends) for ends in pairwise(cuts.round()))]
    return np.concatenate([np.c_[own, np.tile(ends, (len(own), 1))] for own, ends in parts]).astype(np.int32)
