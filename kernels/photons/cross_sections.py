"""Attenuation coefficients from xraylib, as straight lines between knots that include the shell edges."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import xraylib_np

from .energies import BUCKETS
from .limits import HIGHEST_EV, LOWEST_EV
from .materials import Material

# A table's entry has four lines, each as its value at zero and its slope. They are read in pairs.
MAJORANT, TOTAL, ABSORBING, NOT_COMPTON = range(4)
LINES = 4

_TOLERANCE = 4e-4
_EDGE_SHELLS = np.arange(9)  # K to M5. No other has an edge above the cut-off.
_EDGE_DOUBT = 2e-3  # How far the jump in xraylib's cross section may be from its edge energy.


def attenuation(material: Material, energies: np.ndarray) -> np.ndarray:
    """Photoelectric, Rayleigh and Compton, in 1/mm, at energies in eV."""
    elements, fractions = map(np.array, zip(*material.composition, strict=True))
    processes = xraylib_np.CS_Photo, xraylib_np.CS_Rayl, xraylib_np.CS_Compt
    return (
        np.array([fractions @ each(elements, energies / 1e3) for each in processes]) * material.density / 10
    )


def _edges(element: int) -> list[int]:
    """The first whole eV above each jump."""
    edges = []
    for edge in 1e3 * xraylib_np.EdgeEnergy(np.array([element]), _EDGE_SHELLS)[0]:
        if edge * (1 + _EDGE_DOUBT) > LOWEST_EV:
            near = np.arange(round(edge * (1 - _EDGE_DOUBT)), edge * (1 + _EDGE_DOUBT))
            edges.append(
                int(near[1 + np.diff(xraylib_np.CS_Photo(np.array([element]), near / 1e3)[0]).argmax()])
            )
    return edges


@cache
def _knots_of(element: int) -> np.ndarray:
    """With its edges, and more where a straight line strays: xraylib's splines swing between close edges."""
    knots, alone = np.union1d(BUCKETS.nodes(HIGHEST_EV), _edges(element)), Material(1, ((element, 1.0),))
    knots = np.unique(knots.clip(LOWEST_EV, HIGHEST_EV + 1))
    while True:
        probes = np.linspace(knots[:-1], knots[1:] - 1, 5).round()
        values = attenuation(alone, probes.ravel()).sum(axis=0).reshape(probes.shape)
        lines = values[0] + (values[-1] - values[0]) * (probes - probes[0]) / np.maximum(
            probes[-1] - probes[0], 1
        )
        strays = (abs(lines / values - 1) > _TOLERANCE).any(axis=0)
        if not strays.any():
            return knots
        knots = np.union1d(knots, probes[2, strays])


def knots_for(materials: Sequence[Material], highest: int) -> np.ndarray:
    """Where the intervals start, and where the last one ends. Photons have whole eV."""
    knots = np.concatenate([_knots_of(z) for material in materials for z, _ in material.composition])
    return np.unique(np.clip(knots, LOWEST_EV, highest + 1))


def buckets_for(knots: np.ndarray) -> np.ndarray:
    """The first interval that each bucket of energies reaches into."""
    return np.searchsorted(knots, np.maximum(BUCKETS.nodes(knots[-1]), LOWEST_EV), side="right") - 1


def table(materials: Sequence[Material], knots: np.ndarray) -> np.ndarray:
    """On (material, interval, line, 2). A material's majorant also covers all those before it."""
    ends = np.stack([knots[:-1], knots[1:] - 1], axis=-1)
    values = np.empty((len(materials), len(ends), LINES, 2))
    for own, material in zip(values, materials, strict=True):
        sums = attenuation(material, ends.ravel()).cumsum(axis=0).reshape(3, *ends.shape)
        own[:, ABSORBING], own[:, NOT_COMPTON], own[:, TOTAL] = sums
    values[:, :, MAJORANT] = np.maximum.accumulate(values[:, :, TOTAL])
    slopes = np.diff(values)[..., 0] / np.maximum(np.diff(ends), 1)
    return np.stack([values[..., 0] - slopes * ends[:, :1], slopes], axis=-1)
