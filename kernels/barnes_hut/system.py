"""The particles, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelsweep import Refused
from kernelsweep.study import number_rows

from .layout import Units

MOST_PARTICLES = 200_000_000
_LARGEST, _SMALLEST = 1e50, 1e-50
_HEADINGS = {axis: rf"((r|pos|position)[_. ]?)?{axis}" for axis in "xyz"}
_HEADINGS |= {f"m{axis}": rf"(m|mu|μ|p|d|dip|dipole|moment)[_. ]?{axis}" for axis in "xyz"}


@dataclass(frozen=True)
class System:
    rows: np.ndarray
    prefactor: float
    units: Units
    scale: float  # A power of two that puts typical neighbours about 1 apart.

    @classmethod
    def of(cls, rows: np.ndarray, prefactor: float) -> "System":
        strongest = float(np.abs(rows[:, 3:]).max(initial=0)) or 1.0
        some = rows[:: len(rows) // 4096 + 1, :3]
        spread = np.ptp(np.quantile(some, [0.25, 0.75], axis=0, method="nearest"), axis=0).max() if len(some) else 0
        spacing = (spread or np.ptp(rows[:, :3], axis=0).max()) / len(rows) ** (1 / 3) if len(rows) > 1 else 1
        units = Units(1 / strongest, prefactor * strongest**2)
        return cls(rows, prefactor, units, float(2.0 ** -np.frexp(spacing)[1]))

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def active(self) -> np.ndarray:
        """Whether each particle has a dipole. The others feel nothing."""
        return np.asarray((self.rows[:, 3] != 0) | (self.rows[:, 4] != 0) | (self.rows[:, 5] != 0))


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
        more = f", as are those of {len(groups) - 1} more places" if len(groups) > 1 else ""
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
