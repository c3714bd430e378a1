"""The relative L2 errors of force, torque and energy, from a sample of the particles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .layout import ENERGY, FORCE, TORQUE

_SAMPLE, _SEED = 1024, 1
_STANDARD_ERRORS = 3
_TYPICAL = 0.98
# Where symmetry cancels all forces or torques, errors are relative to this share of what would be there.
_CANCELLED = 1e-6


def squares(outcomes: np.ndarray) -> np.ndarray:
    """Of each particle's force, its torque, and twice its energy, which is the dipole times the field."""
    force, torque = outcomes[:, FORCE], outcomes[:, TORQUE]
    return np.stack([np.einsum("ij,ij->i", force, force), np.einsum("ij,ij->i", torque, torque), 4 * outcomes[:, ENERGY] ** 2])


def relative(wrong: np.ndarray, right: np.ndarray, scale: float) -> np.ndarray:
    """From the sums of `squares`. An energy is relative to |m||B|, since their sum may nearly cancel."""
    whole = right[1] + right[2]
    norms = np.maximum([right[0], right[1], whole], _CANCELLED**2 * whole * np.array([scale**2, 1, 1]))
    with np.errstate(all="ignore"):
        return np.where(wrong == 0, 0.0, np.nan_to_num(np.sqrt(wrong / norms), nan=np.inf, posinf=np.inf))


@dataclass(frozen=True)
class Sample:
    """Rows drawn with known chances. The few particles that hold most of a norm are all but certain.

    The errors are estimated twice: over all particles as they are, and with the strongest 2% capped. Else
    one close pair would excuse any error in the rest.
    """

    rows: np.ndarray
    chances: np.ndarray
    capped: np.ndarray  # Each row's weight in the second estimate.
    scale: float

    @classmethod
    def draw(cls, rough: np.ndarray, active: np.ndarray, scale: float) -> "Sample":
        """`rough` holds approximate outcomes of all particles."""
        rows = np.flatnonzero(active)
        if len(rows) <= _SAMPLE:
            return cls(rows, np.ones(len(rows)), np.ones(len(rows)), scale)
        with np.errstate(all="ignore"):
            force, torque, energy = squares(rough)
            chances, capped = np.full(len(rough), 0.4 / len(rows)), np.ones(len(rough))
            for size in force, torque + energy:
                np.fmin(capped, np.quantile(size[rows[:: len(rows) // 2**16 + 1]], _TYPICAL) / size, out=capped)
            for size in force, torque, force * capped, torque * capped:
                chances += np.nan_to_num(size * (0.15 / size.sum()))
            chances = np.minimum(chances * (active * _SAMPLE), 1)
        rows = np.flatnonzero(np.random.default_rng(_SEED).random(len(rough)) < chances)
        return cls(rows, chances[rows], capped[rows], scale)

    def errors(self, outcomes: Any, exact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The estimate over all particles, and a bound on both estimates, by Horvitz and Thompson."""
        found = []
        with np.errstate(all="ignore"):
            for weights in 1 / self.chances, self.capped / self.chances:
                wrong, right = squares(outcomes - exact) * weights, squares(exact) @ weights
                total = wrong.sum(axis=1)
                shares = np.nan_to_num(wrong / total[:, None])
                doubt = _STANDARD_ERRORS * np.sqrt(shares**2 @ (1 - self.chances))
                found += [relative(total, right, self.scale), relative(total * (1 + doubt), right, self.scale)]
        return found[0], np.max(found, axis=0)
