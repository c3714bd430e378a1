"""The relative L2 errors of force, torque and energy."""

import numpy as np

from .layout import ENERGY, FORCE, TORQUE
from .system import Unit

# Where symmetry cancels all forces or torques, errors are relative to this share of what would be there.
_CANCELLED = 1e-6
_ROUNDING = 1e-14  # Of the same. Two float64 sums differ by this.


def squares(outcomes: np.ndarray, unit: Unit) -> np.ndarray:
    """Of each particle's force, its torque, and twice its energy, which is the dipole times the field.

    They are in the system's own units, in which they neither overflow nor vanish.
    """
    parts = (FORCE, unit.force), (TORQUE, unit.energy), (slice(ENERGY, ENERGY + 1), unit.energy / 2)
    vectors = (outcomes[:, columns] / own for columns, own in parts)
    return np.stack([np.einsum("ij,ij->i", vector, vector) for vector in vectors])


def relative(wrong: np.ndarray, right: np.ndarray) -> np.ndarray:
    """From the sums of `squares`. An energy is relative to |m||B|, since their sum may nearly cancel."""
    whole = right[1] + right[2]
    norms = np.maximum([right[0], right[1], whole], _CANCELLED**2 * whole)
    wrong = np.maximum(wrong - _ROUNDING**2 * whole, 0)
    with np.errstate(all="ignore"):
        return np.where(wrong == 0, 0.0, np.nan_to_num(np.sqrt(wrong / norms), nan=np.inf, posinf=np.inf))
