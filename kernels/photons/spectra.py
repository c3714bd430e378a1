"""A spectrum: rows of an energy in keV and a weight, from a file or an array."""

from typing import Any

import numpy as np

from kernelsweep import Refused
from kernelsweep.study import number_rows

from .beam import Spectrum
from .limits import HIGHEST_EV, LOWEST_EV, check_energy

_MOST_ROWS = 2**21
_NEGLIGIBLE = 1e-6  # A tube's computed spectrum starts at 1 keV, with next to no photons there.
_COLUMNS = {
    "energy": r"(photon.?)?(energy|energies|e|kev)",
    "weight": r"(rel(ative|\.)?.)?(weights?|counts?|photons|fluence|flux|intensity|probability)",
}
_ROW = "an energy in keV and a weight"


def load(given: Any) -> Spectrum:
    rows = number_rows.read(given, _COLUMNS, "the spectrum", _MOST_ROWS, row=_ROW, loose=True)
    try:
        return _spectrum(rows)
    except ValueError as error:
        raise Refused(f"{rows.name}: {error}") from None


def _spectrum(rows: number_rows.Rows) -> Spectrum:
    kev, weights = rows.values.T
    if not kev.size:
        raise ValueError(f"expected rows of two numbers: {_ROW}")
    if (bad := np.flatnonzero(weights < 0)).size:
        first = bad[0]
        raise ValueError(
            f"{rows.place(first)}, ({kev[first]:g}, {weights[first]:g}), needs a weight from 0 up"
        )
    if not weights.any():
        raise ValueError("all its weights are zero")
    energies, weights = np.rint(kev * 1e3), weights / weights.max()
    outside = (energies < LOWEST_EV) | (energies > HIGHEST_EV)
    if weights[outside].sum() > _NEGLIGIBLE * weights.sum():
        check_energy(kev[outside][weights[outside].argmax()])
    used = ~outside & (weights > 0)
    lines, which = np.unique(energies[used].astype(np.int64), return_inverse=True)
    return Spectrum(lines, np.bincount(which, weights[used]) / weights[used].sum())
