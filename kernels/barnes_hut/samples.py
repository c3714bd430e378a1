"""Estimates of the errors over all particles, from a few that are drawn with known chances.

Each error is estimated twice: over the particles as they are, and with the strongest 2% capped. Else one
close pair would excuse any error in the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .errors import relative, squares
from .layout import GROUP
from .system import System, Unit

CHECKED = 2000  # Rows that the reference draws evenly. Its estimate should agree that a bound is kept.
_DRAWN, _SEED = 512, 1
_STANDARD_ERRORS = 3
_TYPICAL, _QUANTILE_ROWS = 0.98, 2**16
_EVENLY = 0.4  # Of the draws. The rest follow the squares, so the few rows that hold a norm are certain.


class Estimate(NamedTuple):
    errors: np.ndarray
    bounds: np.ndarray


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    draws: np.ndarray  # For each row, the draw that it came with.
    chances: np.ndarray  # Of each draw.
    capped: np.ndarray  # Each row's weight in the second estimate.
    unit: Unit

    def estimate(self, outcomes: np.ndarray, better: np.ndarray) -> Estimate:
        """Of the distance between the rows' two outcomes, by Horvitz and Thompson's weights."""
        stands_for, errors, bounds = 1 / self.chances[self.draws], [], []
        unchecked = max(stands_for.sum() / CHECKED - 1, 0)
        with np.errstate(all="ignore"):
            for weights, skipped in (stands_for, 0), (self.capped * stands_for, unchecked):
                wrong, right = (squares(each, self.unit) * weights for each in (outcomes - better, better))
                total, norm = wrong.sum(axis=1), right.sum(axis=1)
                pulls = np.nan_to_num(wrong / total[:, None]) - np.nan_to_num(right / norm[:, None])
                own = [
                    np.bincount(self.draws, pull, len(self.chances)) ** 2 @ (1 - self.chances)
                    for pull in pulls
                ]
                doubt = _STANDARD_ERRORS * np.sqrt(own + pulls**2 @ (skipped / stands_for))
                errors.append(relative(total, norm))
                bounds.append(relative(total * (1 + doubt), norm))
        return Estimate(errors[0], np.max(bounds, axis=0))


class Lottery:
    """Draws rows by their `rough` outcomes."""

    def __init__(self, rough: np.ndarray, system: System) -> None:
        active, self._unit = system.active, system.unit
        self._chances, self._capped = active.astype(float), np.ones(system.size)
        if (count := np.count_nonzero(active)) > _DRAWN:
            some = np.flatnonzero(active)[:: count // _QUANTILE_ROWS + 1]
            self._chances *= _EVENLY * _DRAWN / count
            with np.errstate(all="ignore"):
                force, torque, energy = squares(rough, self._unit)
                for size in force, torque + energy:
                    np.fmin(self._capped, np.quantile(size[some], _TYPICAL) / size, out=self._capped)
                for size in force, torque, force * self._capped, torque * self._capped:
                    if total := size.sum():
                        self._chances += size * ((1 - _EVENLY) / 4 * _DRAWN / total)
            np.minimum(self._chances, 1, out=self._chances)
        rows = np.flatnonzero(np.random.default_rng(_SEED).random(system.size) < self._chances)
        self.drawn = Sample(rows, np.arange(len(rows)), self._chances[rows], self._capped[rows], self._unit)

    def with_groups(self, order: np.ndarray) -> tuple[np.ndarray, Sample]:
        """The groups that the drawn rows walk in, and the sample of all the rows in those."""
        is_drawn = np.zeros(len(order), bool)
        is_drawn[self.drawn.rows] = True
        groups = np.unique(np.flatnonzero(is_drawn[order]) // GROUP)
        places = (GROUP * groups[:, None] + np.arange(GROUP)).ravel()
        rows = order[places[places < len(order)]]
        draws, missed = np.arange(len(rows)) // GROUP, np.ones(len(groups))
        np.multiply.at(missed, draws, 1 - self._chances[rows])
        return groups, Sample(rows, draws, 1 - missed, self._capped[rows], self._unit)
