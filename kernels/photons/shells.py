"""The electrons that Compton scattering meets: their shells, binding energies and Biggs profiles."""

from functools import cache
from typing import NamedTuple

import numpy as np
import xraylib
import xraylib_np

from .distributions import alias_table, inverse_table
from .materials import Composition

MOMENTA = np.concatenate([[0], np.geomspace(0.005, 100, 600)])  # In atomic units, as far as Biggs goes.
ATOMIC_MOMENTUM = 1 / 137.035999  # In units of mc.
_SHELLS = np.arange(xraylib.Q3_SHELL + 1)


class Shell(NamedTuple):
    electrons: float
    binding: float  # eV
    profile: np.ndarray  # At MOMENTA.


@cache
def _of_element(element: int) -> list[Shell]:
    """xraylib gives zero for what it lacks. A shell with no profile takes its partner's, which is next."""
    z = np.array([element])
    electrons, edges = xraylib_np.ElectronConfig(z, _SHELLS)[0], xraylib_np.EdgeEnergy(z, _SHELLS)[0]
    profiles = xraylib_np.ComptonProfile_Partial(z, _SHELLS, MOMENTA)[0]
    known = np.flatnonzero(profiles[:, 0])
    return [
        Shell(electrons[i], 1e3 * edges[i], profiles[known[np.abs(known - i - 0.25).argmin()]])
        for i in np.flatnonzero(electrons)
    ]


def shells_of(composition: Composition) -> list[Shell]:
    """With the electrons of each in moles a gram."""
    return [
        shell._replace(electrons=shell.electrons * fraction / xraylib.AtomicWeight(z))
        for z, fraction in composition
        for shell in _of_element(z)
    ]


def tables(shells: list[Shell], slots: int) -> tuple[np.ndarray, np.ndarray]:
    """An alias table of (share kept, binding, the other's binding, the other), and tables of |p_z|."""
    padded = shells + [shells[0]._replace(electrons=0)] * (slots - len(shells))
    kept, other = alias_table(np.array([shell.electrons for shell in padded]))
    binding = np.array([shell.binding for shell in padded])
    momenta = [inverse_table(MOMENTA * ATOMIC_MOMENTUM, shell.profile) for shell in padded]
    return np.stack([kept, binding, binding[other], other], axis=1), np.array(momenta)
