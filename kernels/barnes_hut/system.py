"""The particles, checked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kernelsweep import Refused
from kernelsweep.study import number_rows

from .layout import Units

MOST_PARTICLES = 200_000_000
_LARGEST, _SMALLEST = 1e50, 1e-50
# The field at a distance whose fifth power nearly overflows.
_FAINTEST = {"float32": 1e-18, "float64": 1e-170}
# In spreads of the bulk. Particles beyond it join the outermost cells, and leave the bulk enough levels.
_WINDOW = 2.0**36
_HEADINGS = {axis: rf"((r|pos|position)[_. ]?)?{axis}" for axis in "xyz"}
_HEADINGS |= {f"m{axis}": rf"(m|mu|μ|p|d|dip|dipole|moment)[_. ]?{axis}" for axis in "xyz"}


class Unit(NamedTuple):
    """About what acts between two strong neighbours."""

    force: float
    energy: float


@dataclass(frozen=True)
class System:
    rows: np.ndarray
    prefactor: float
    strongest: float  # Of the dipoles' components.
    scale: float  # A power of two that puts typical neighbours about 1 apart.
    window: tuple[float, ...]  # The corners of a box that the root cube keeps within.

    @classmethod
    def of(cls, rows: np.ndarray, prefactor: float) -> "System":
        strongest = float(np.abs(rows[:, 3:]).max(initial=0)) or 1.0
        centre, spread = _bulk(rows[:, :3])
        scale = float(2.0 ** -np.frexp(spread / max(len(rows), 1) ** (1 / 3))[1])
        return cls(
            rows, prefactor, strongest, scale, (*centre - _WINDOW * spread, *centre + _WINDOW * spread)
        )

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def unit(self) -> Unit:
        energy = (self.prefactor or 1) * self.strongest**2 * self.scale**3
        return Unit(energy * self.scale, energy)

    def units(self, precision: str) -> Units:
        faintest = _FAINTEST[precision] if np.count_nonzero(self.active) > 1 else 0.0
        return Units(1 / self.strongest, self.prefactor * self.strongest**2, faintest)

    @cached_property
    def active(self) -> np.ndarray:
        """Whether each particle has a dipole. The others feel nothing."""
        return np.asarray((self.rows[:, 3] != 0) | (self.rows[:, 4] != 0) | (self.rows[:, 5] != 0))


def _bulk(positions: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and the spread, from quartiles, which take no notice of outliers."""
    if len(positions) < 2:
        return positions.sum(axis=0), 1.0
    some = positions[:: len(positions) // 4096 + 1]
    low, centre, high = np.quantile(some, [0.25, 0.5, 0.75], axis=0, method="nearest")
    return centre, float((high - low).max() or np.ptp(some, axis=0).max())


def load(given: Any) -> np.ndarray:
    table = number_rows.read(given, _HEADINGS, "the particles", MOST_PARTICLES)
    rows = table.values
    if not len(rows) and not isinstance(given, np.ndarray):
        raise Refused(f"{table.name} holds no rows of x, y, z, mx, my, mz")
    if (huge := np.flatnonzero(np.abs(rows) > _LARGEST)).size:
        place = table.place(np.unique(huge // rows.shape[1]))
        raise Refused(f"{table.name}: {place}: a number is over the limit of {_LARGEST:g}")
    if 0 < np.abs(rows[:, 3:]).max(initial=0) < _SMALLEST:
        raise Refused(f"{table.name}: the strongest dipole is under the limit of {_SMALLEST:g}")
    if groups := _coincident(rows[:, :3]):
        more = f" (in all, {len(groups)} positions occur more than once)" if len(groups) > 1 else ""
        raise Refused(
            f"{table.name}: the particles of {table.place(groups[0])} are at the same position{more}. "
            "The force between them is infinite: remove or move them"
        )
    return rows


def _coincident(positions: np.ndarray) -> list[np.ndarray]:
    """The rows of each position that occurs more than once. Only rows whose hashes repeat are compared."""
    hashes = np.zeros(len(positions), np.uint64)
    for column in positions.T:
        hashes = (hashes ^ hashes >> 32) * np.uint64(0x9E3779B97F4A7C15) + (column + 0.0).view(np.uint64)
    ordered = np.sort(hashes)
    suspects = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    suspects = suspects[np.lexsort(positions[suspects].T)]
    runs = np.split(suspects, np.flatnonzero(np.diff(positions[suspects], axis=0).any(axis=1)) + 1)
    return sorted((run for run in runs if len(run) > 1), key=lambda run: run[0])
