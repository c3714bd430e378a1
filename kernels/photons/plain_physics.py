"""The reference's collisions: the textbook formulas, sampled by rejection, with none of the fast tables."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
import xraylib_np

from .cross_sections import attenuation
from .limits import ELECTRON_EV, EV_ANGSTROMS, LOWEST_EV, MOST_ELECTRONS
from .scene import Scene
from .shells import ATOMIC_MOMENTUM, MOMENTA, shells_of

_TRANSFERS = np.geomspace(1e-3, 70, 3000)  # sin(θ/2)/λ, in 1/Å.

plain = numba.njit(cache=True, error_model="numpy")


class Matter(NamedTuple):
    """All but the first are on (material, ...)."""

    energies: np.ndarray
    coefficients: np.ndarray  # Photoelectric, Rayleigh and Compton.
    coherent: np.ndarray  # The integral of the squared form factor over the squared transfer.
    incoherent: np.ndarray  # The scattering function, as a share of its limit.
    electrons: np.ndarray  # Cumulative shares of the shells.
    binding: np.ndarray
    momenta: np.ndarray  # Each shell's cumulative profile.


def _integral(values: np.ndarray, over: np.ndarray) -> np.ndarray:
    total = np.concatenate([[0], np.cumsum((values[1:] + values[:-1]) * np.diff(over))])
    return np.asarray(total / total[-1])


def matter_of(scene: Scene) -> Matter:
    lines = scene.beam.spectrum.energies
    energies = np.union1d(np.geomspace(LOWEST_EV, lines[-1], 3000).round(), lines)
    shells = [shells_of(material.composition) for material in scene.materials]
    padded = len(shells), max(map(len, shells))
    electrons, binding, momenta = np.ones(padded), np.zeros(padded), np.zeros((*padded, len(MOMENTA)))
    coherent, incoherent = np.empty((2, len(shells), len(_TRANSFERS)))
    for i, (material, own) in enumerate(zip(scene.materials, shells, strict=True)):
        elements, fractions = map(np.array, zip(*material.composition, strict=True))
        atoms = fractions / xraylib_np.AtomicWeight(elements)
        coherent[i] = _integral(atoms @ xraylib_np.FF_Rayl(elements, _TRANSFERS) ** 2, _TRANSFERS**2)
        incoherent[i] = atoms @ xraylib_np.SF_Compt(elements, _TRANSFERS) / (atoms @ elements)
        counts = np.cumsum([shell.electrons for shell in own])
        electrons[i, : len(own)], binding[i, : len(own)] = (
            counts / counts[-1],
            [shell.binding for shell in own],
        )
        momenta[i, : len(own)] = [_integral(shell.profile, MOMENTA) for shell in own]
    coefficients = np.array([attenuation(material, energies) for material in scene.materials])
    return Matter(energies, coefficients, coherent, incoherent, electrons, binding, momenta)


@plain
def interpolate(x: float, xs: np.ndarray, ys: np.ndarray) -> float:
    i = int(np.searchsorted(xs, x))
    if i == 0 or i == len(xs):
        return float(ys[max(i - 1, 0)])
    return float(ys[i] - (ys[i] - ys[i - 1]) * (xs[i] - x) / (xs[i] - xs[i - 1]))


@plain
def rayleigh_cosine(rng: Any, matter: Matter, material: int, energy: float) -> float:
    most = energy / EV_ANGSTROMS
    reach = interpolate(most, _TRANSFERS, matter.coherent[material])
    while True:
        transfer = interpolate(rng.random() * reach, matter.coherent[material], _TRANSFERS)
        cosine = max(1 - 2 * (transfer / most) ** 2, -1.0)
        if 2 * rng.random() < 1 + cosine**2:
            return float(cosine)


@plain
def compton_line(energy: float, cosine: float) -> float:
    return energy / (1 + energy / ELECTRON_EV * (1 - cosine))


@plain
def compton_cosine(rng: Any, matter: Matter, material: int, energy: float) -> float:
    while True:
        cosine = 2 * rng.random() - 1
        kept, transfer = (
            compton_line(energy, cosine) / energy,
            energy / EV_ANGSTROMS * math.sqrt(0.5 - cosine / 2),
        )
        klein_nishina = kept**2 * (kept + 1 / kept - 1 + cosine**2)
        if 2 * rng.random() < klein_nishina * interpolate(transfer, _TRANSFERS, matter.incoherent[material]):
            return float(cosine)


@plain
def _momentum(energy: float, left: float, cosine: float) -> float:
    """Ribberfors's p_z, in units of mc. It rises with what the photon keeps."""
    transfer = math.sqrt((energy - left) ** 2 + 2 * energy * left * (1 - cosine))
    return (energy * left * (1 - cosine) / ELECTRON_EV - energy + left) / transfer


@plain
def compton_energy(rng: Any, matter: Matter, material: int, energy: float, cosine: float) -> float:
    for _ in range(MOST_ELECTRONS):
        shell = np.searchsorted(matter.electrons[material], rng.random())
        wanted = interpolate(rng.random(), matter.momenta[material, shell], MOMENTA) * ATOMIC_MOMENTUM
        wanted *= 1 if rng.random() < 0.5 else -1
        low, high = 0.0, energy - matter.binding[material, shell]
        if high > 0 and wanted < _momentum(energy, high, cosine):
            while high - low > 0.1:
                middle = (low + high) / 2
                low, high = (middle, high) if _momentum(energy, middle, cosine) < wanted else (low, middle)
            return float(low + high) / 2
    return float(compton_line(energy, cosine))


@plain
def turn(rng: Any, direction: np.ndarray, cosine: float) -> None:
    across = rng.standard_normal(3)
    across -= (across * direction).sum() * direction
    direction[:] = cosine * direction + math.sqrt((1 - cosine**2) / (across**2).sum()) * across
    direction /= math.sqrt((direction**2).sum())
