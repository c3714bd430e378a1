"""Moves a cell's stored values between the GPU's memory and a thread, in accesses of up to 16 bytes."""

from typing import Any

from kernelsweep.device.intrinsics import load_lanes, store_lanes
from kernelsweep.device.unrolling import for_each, inlined, pointer

from .lattice import Q
from .storage import Grid, group, place, values
from .variant import AOS, Scheme


@inlined
def _lanes(scheme: Scheme, k: int) -> int:
    """How many values move in the access that starts at value k. Zero inside a vector."""
    first, width = group(scheme, k)
    return 0 if k >= values(scheme) else 1 if scheme.layout == AOS else width if k == first else 0


@for_each(Q)
def load(k: int, scheme: Scheme, grid: Grid, state: Any, cell: int, stored: Any) -> None:
    load_lanes(place(scheme, grid, state, cell, k), _lanes(scheme, k), pointer(stored, k))


@for_each(Q)
def store(k: int, scheme: Scheme, grid: Grid, stored: Any, state: Any, cell: int) -> None:
    store_lanes(pointer(stored, k), _lanes(scheme, k), place(scheme, grid, state, cell, k))
