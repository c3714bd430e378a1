"""The reference: photons traced voxel by voxel in float64, with no majorant, and a score for each history."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import plain_physics as physics
from .limits import LOWEST_EV
from .plain_physics import Matter, plain
from .scene import Scene
from .scores import (
    ABSORPTIONS,
    COMPTONS,
    NAMES,
    RAYLEIGHS,
    SHIFTS,
    SLAB,
    SLABS,
    SQUARES,
    TOTAL,
    TURNS,
    UNSCATTERED,
)

HISTORIES = 2**18
_SCORES = len(NAMES)


class Sample(NamedTuple):
    """Of each score, over the histories."""

    mean: np.ndarray
    variance: np.ndarray
    largest: np.ndarray


def simulate(scene: Scene) -> Sample:
    rng, beam = np.random.default_rng(0), scene.beam
    energies = rng.choice(beam.spectrum.energies, HISTORIES, p=beam.spectrum.weights).astype(np.float64)
    grid = scene.voxels, np.array(scene.voxel_size, np.float64), scene.extent.astype(np.float64)
    source = np.array(beam.position, np.float64), beam.frame, np.arctan(beam.half_tangents)
    scores = _scores(rng, physics.matter_of(scene), *grid, *source, energies)
    return Sample(scores.mean(axis=0), scores.var(axis=0), scores.max(axis=0))


@plain
def _direction(rng: Any, frame: np.ndarray, half_angles: np.ndarray) -> np.ndarray:
    """Evenly over a rectangle of longitude and latitude, until it lies within the pyramid."""
    while True:
        longitude, up = half_angles[0] * rng.uniform(-1, 1), math.sin(half_angles[1]) * rng.uniform(-1, 1)
        aside, along = math.sqrt(1 - up**2) * math.sin(longitude), math.sqrt(1 - up**2) * math.cos(longitude)
        if abs(up) <= along * math.tan(half_angles[1]):
            return aside * frame[0] + along * frame[1] + up * frame[2]


@plain
def _enter(position: np.ndarray, direction: np.ndarray, extent: np.ndarray) -> bool:
    near, far = 0.0, math.inf
    for axis in range(3):
        if direction[axis] != 0:
            first, second = (
                -position[axis] / direction[axis],
                (extent[axis] - position[axis]) / direction[axis],
            )
            near, far = max(near, min(first, second)), min(far, max(first, second))
        elif not 0 <= position[axis] < extent[axis]:
            return False
    position += near * direction
    return near < far


@plain
def _trace(
    depth: float,
    totals: np.ndarray,
    voxels: np.ndarray,
    size: np.ndarray,
    index: np.ndarray,
    position: np.ndarray,
    direction: np.ndarray,
) -> bool:
    """Moves through an optical depth. False if the photon leaves the grid first."""
    faces, path = ((index + (direction >= 0)) * size - position) / direction, 0.0
    for axis in range(3):
        faces[axis] = math.inf if direction[axis] == 0 else faces[axis]
    while True:
        axis = 0 if faces[0] < min(faces[1], faces[2]) else 1 if faces[1] < faces[2] else 2
        total = totals[voxels[index[2], index[1], index[0]]]
        if depth < total * (faces[axis] - path):
            position += (path + depth / total) * direction
            return True
        depth, path = depth - total * (faces[axis] - path), faces[axis]
        faces[axis] += size[axis] / abs(direction[axis])
        index[axis] += 1 if direction[axis] > 0 else -1
        if not 0 <= index[axis] < voxels.shape[2 - axis]:
            return False


@plain
def _collide(
    rng: Any, matter: Matter, material: int, energy: float, direction: np.ndarray, score: np.ndarray
) -> float:
    """Gives the energy that is left."""
    photo = physics.interpolate(energy, matter.energies, matter.coefficients[material, 0])
    rayleigh = physics.interpolate(energy, matter.energies, matter.coefficients[material, 1])
    compton = physics.interpolate(energy, matter.energies, matter.coefficients[material, 2])
    choice = rng.random() * (photo + rayleigh + compton)
    if choice < photo:
        score[ABSORPTIONS] += 1
        return 0.0
    if choice < photo + rayleigh:
        cosine, left = physics.rayleigh_cosine(rng, matter, material, energy), energy
        score[RAYLEIGHS] += 1
        score[TURNS] += 1 - cosine
    else:
        cosine = physics.compton_cosine(rng, matter, material, energy)
        left = physics.compton_energy(rng, matter, material, energy, cosine)
        score[COMPTONS] += 1
        score[TURNS + 1] += 1 - cosine
        score[SHIFTS] += abs(left - physics.compton_line(energy, cosine))
    physics.turn(rng, direction, cosine)
    return left if left >= LOWEST_EV else 0.0


@plain
def _scores(
    rng: Any,
    matter: Matter,
    voxels: np.ndarray,
    size: np.ndarray,
    extent: np.ndarray,
    source: np.ndarray,
    frame: np.ndarray,
    half_angles: np.ndarray,
    energies: np.ndarray,
) -> np.ndarray:
    scores, all_totals = np.zeros((len(energies), _SCORES)), matter.coefficients.sum(axis=1)
    totals, index = np.empty(len(all_totals)), np.empty(3, np.int64)
    deposits = {(0, 0, 0): 0.0}  # Of one history, by voxel.
    for score, energy in zip(scores, energies):  # noqa: B905 (numba's zip is never strict)
        position, direction = source.copy(), _direction(rng, frame, half_angles)
        deposits.clear()
        score[UNSCATTERED], inside = 1, _enter(position, direction, extent)
        for axis in range(3):
            index[axis] = min(max(math.floor(position[axis] / size[axis]), 0), voxels.shape[2 - axis] - 1)
        while inside and energy:
            for material in range(len(totals)):
                totals[material] = physics.interpolate(energy, matter.energies, all_totals[material])
            if not _trace(rng.standard_exponential(), totals, voxels, size, index, position, direction):
                break
            here = index[2], index[1], index[0]
            lost = energy - _collide(rng, matter, voxels[here], energy, direction, score)
            energy, score[UNSCATTERED] = energy - lost, 0
            if lost:
                before = deposits.get(here, 0.0)
                deposits[here] = before + lost
                score[SQUARES] += (before + lost) ** 2 - before**2
                score[TOTAL] += lost
                for axis in range(3):
                    score[SLAB + SLABS * axis + here[axis] * SLABS // voxels.shape[axis]] += lost
    return scores
