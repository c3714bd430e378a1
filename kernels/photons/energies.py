"""Grids of energy that are even in a float32's bits, so that a shift finds the place of a value."""

from dataclasses import dataclass

import numpy as np

from .limits import LOWEST_EV

_MANTISSA_BITS = 23


@dataclass(frozen=True)
class EnergyGrid:
    shift: int

    @classmethod
    def with_steps(cls, per_octave: int) -> "EnergyGrid":
        return cls(_MANTISSA_BITS - per_octave.bit_length() + 1)

    def place(self, energy: float) -> int:
        return int(np.float32(energy).view(np.uint32)) >> self.shift

    @property
    def first(self) -> int:
        return self.place(LOWEST_EV)

    def nodes(self, highest: int) -> np.ndarray:
        """In eV, from the cut-off or below to beyond `highest`."""
        places = np.arange(self.first, self.place(highest) + 2, dtype=np.uint32)
        return (places << self.shift).view(np.float32).astype(np.float64)


BUCKETS = EnergyGrid.with_steps(64)  # Straight lines then follow a cross section to 0.04%.
ANGLE_ROWS = EnergyGrid.with_steps(16)
