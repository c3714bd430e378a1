"""The means over histories by which a run is compared with the reference."""

import numpy as np

from . import ledger
from .result import Result

SLABS = 8
ABSORPTIONS, RAYLEIGHS, COMPTONS, TURNS, _, SHIFTS, UNSCATTERED, SQUARES, TOTAL, SLAB = range(10)
AUDITED = slice(ABSORPTIONS, SHIFTS + 1)
NAMES = (
    "count of photoelectric absorptions",
    "count of Rayleigh scatterings",
    "count of Compton scatterings",
    "deflection by Rayleigh scattering",
    "deflection by Compton scattering",
    "Doppler shift in eV",
    "unscattered fraction",
    "sum of squared deposits in eV²",
    "energy deposited in eV",
    *(f"energy in eV in slab {i + 1} of {SLABS} along {axis}" for axis in "zyx" for i in range(SLABS)),
)


def scales(highest: float) -> np.ndarray:
    """What one rare history may add to each."""
    return np.array([1, 1, 1, 2, 2, highest / 10, 1, highest**2, *[highest] * (len(NAMES) - TOTAL)])


def of_run(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """The means, and the count of histories behind each."""
    totals, energy = ledger.total(result.ledger), result.energy
    squares = 0.0
    for own, uncertainty in zip(energy, result.uncertainty, strict=True):  # A layer fits the cache.
        squares += np.sum(own**2 * (1 + uncertainty**2 * (totals.histories - 1)))
    flat = energy.sum(axis=0)
    profiles = energy.sum(axis=(1, 2)), flat.sum(axis=1), flat.sum(axis=0)
    slabs = [np.bincount(np.arange(len(each)) * SLABS // len(each), each, SLABS) for each in profiles]
    turns = totals.rayleigh_turns * ledger.TURN, totals.compton_turns * ledger.TURN
    audit = np.array([totals.absorptions, totals.rayleighs, totals.comptons, *turns, totals.doppler_shifts])
    counts = np.full(len(NAMES), totals.histories)
    counts[AUDITED] = totals.audited
    whole = [totals.unscattered / totals.histories, squares, flat.sum()]
    return np.concatenate([audit / totals.audited, whole, *slabs]), counts
