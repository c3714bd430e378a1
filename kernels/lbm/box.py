"""A run's memory and numbers, on either back end."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from kernelsweep import Refused

from .flows import Flow
from .rates import Fluid
from .storage import Grid
from .variant import Variant, face_set

# The status: the first step that failed, then how many steps each of the two states has behind it.
FAILED_AT, CLOCKS = 0, 1

_MOST_CELLS = 2**32  # The GPU numbers them in 32 bits, and their values in 64.
_SECTOR_BYTES = 32
_SKEW = 5 * 64  # Slots. Arrays a power of two apart would all fall into one set of a cache.
_SLAB_CELLS = 2**22


class Box:
    """Two states, between which the passes go back and forth. The idle one also holds the answer."""

    def __init__(self, xp: ModuleType, flow: Flow, variant: Variant, free_bytes: int) -> None:
        self.xp, self.flow, self.variant = xp, flow, variant
        self.scheme = variant.scheme(flow.collision, flow.faces, flow.force != 0, flow.obstacle is not None)
        self.grid, self.fluid = _grid(flow, variant), _fluid(flow, variant, self.scheme.bounded)
        words, codes = variant.values * self.grid.slots, self.grid.slots * self.scheme.bounded
        solid = flow.cells if flow.obstacle else 0
        if (needed := 2 * words * variant.word + 4 * codes + solid) > free_bytes:
            raise Refused(
                f"{' x '.join(map(str, flow.size))} cells need {needed / 1e9:,.1f} GB as {variant.precision} "
                f"{variant.storage}, and {free_bytes / 1e9:,.1f} GB are free"
            )
        if self.grid.slots >= _MOST_CELLS:
            raise Refused(f"a box has fewer than {_MOST_CELLS:,} cells, with the padding of its rows")
        self.states = [xp.empty(words, variant.precision) for _ in range(2)]
        self.codes = xp.empty(codes, "int32")
        self.solid = xp.empty(solid, "bool")
        self.start = xp.asarray(flow.start.ravel().copy())
        self.status = xp.empty(CLOCKS + 2, "int64")
        self._mark_obstacle()

    def _mark_obstacle(self) -> None:
        if obstacle := self.flow.obstacle:
            nx, ny, nz = self.flow.size
            for z in np.array_split(np.arange(nz), min(nz, self.flow.cells // _SLAB_CELLS + 1)):
                slab = obstacle.at(z, np.arange(ny), np.arange(nx)).ravel()
                self.solid[z[0] * ny * nx :][: slab.size] = self.xp.asarray(slab)

    def fields_over(self, side: int) -> tuple[Any, Any]:
        """Room for the density and the velocity, in the memory of one state."""
        cells, shape = self.flow.cells, self.flow.size[::-1]
        room = self.states[side].view(self.variant.real)
        return room[:cells].reshape(shape), room[cells : 4 * cells].reshape(*shape, 3)


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def _grid(flow: Flow, variant: Variant) -> Grid:
    nx, ny, nz = flow.size
    pitch = _round_up(nx, _SECTOR_BYTES // variant.word) if variant.pitch == "padded" else nx
    closed = 0b111111 ^ face_set(flow.faces, "periodic")
    return Grid(nx, ny, nz, pitch, _round_up(pitch * ny * nz, 64) + _SKEW, closed)


def _fluid(flow: Flow, variant: Variant, bounded: bool) -> Fluid:
    real = np.dtype(variant.real).type
    # BGK conserves only if ω and 1 - ω are both exact.
    omega = 1 - real(1 - real(flow.omega))
    # What int16 must span. Flows speed up around an obstacle, and build up pressure against a wall.
    span = 2.0 ** math.ceil(math.log2(min(flow.speed * (10 if bounded else 2.5), 1)))
    quantum = float(np.spacing(real(span / 2)))
    whole, fraction = divmod(flow.force / quantum, 1)
    parts = real(whole * quantum), real(quantum), np.uint32(fraction * 2**32)
    return Fluid(omega, real(flow.speed), *parts, real(span / 2**15))
