"""The angles of scattering: Thomson with form factors, and Klein-Nishina with scattering functions."""

from functools import cache

import numpy as np
import xraylib
import xraylib_np

from .distributions import inverse_table
from .limits import ELECTRON_EV, EV_ANGSTROMS
from .materials import Composition

_TRANSFERS = np.geomspace(1e-3, 70, 1500)  # sin(θ/2)/λ, in 1/Å. xraylib has nothing below.
_VERSINES = np.concatenate([[0], np.geomspace(1e-8, 0.1, 500)[:-1], np.linspace(0.1, 2, 250)])  # 1 - cos θ


@cache
def _of_element(element: int) -> np.ndarray:
    """The squared form factor and the incoherent scattering function, for a gram."""
    z = np.array([element])
    both = [xraylib_np.FF_Rayl(z, _TRANSFERS)[0] ** 2, xraylib_np.SF_Compt(z, _TRANSFERS)[0]]
    return np.array(both) / xraylib.AtomicWeight(element)


def table(composition: Composition, energies: np.ndarray) -> np.ndarray:
    """Inverse tables of 1 - cos θ, on (Rayleigh or Compton, energy, quantile, 2)."""
    form, incoherent = np.sum([fraction * _of_element(z) for z, fraction in composition], axis=0)
    transfer = energies[:, None] / EV_ANGSTROMS * np.sqrt(_VERSINES / 2)
    sine_squared = _VERSINES * (2 - _VERSINES)
    rayleigh = (2 - sine_squared) * np.interp(transfer, _TRANSFERS, form)
    kept = 1 / (1 + energies[:, None] / ELECTRON_EV * _VERSINES)
    compton = kept**2 * (kept + 1 / kept - sine_squared) * np.interp(transfer, _TRANSFERS, incoherent)
    return np.array([[inverse_table(_VERSINES, row) for row in each] for each in (rayleigh, compton)])
