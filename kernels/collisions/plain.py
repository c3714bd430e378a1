"""The reference: contacts from SciPy's KD-tree, in float64. It shares no code with the solver."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .axes import Law
from .law import COINCIDENT

BORDERLINE = 1e-6  # Of the sum of two radii: a pair so close to touching may count either way in float32.


class State(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    contacts: np.ndarray
    doubts: np.ndarray  # Each disc's borderline pairs.


def touching(position: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs i < j that overlap; and each disc's borderline pairs."""
    position, radius = position.astype(float), radius.astype(float)
    # Discs of about one size share a tree, so that the small are not searched as widely as the large.
    octaves = np.log2(radius.max(initial=0) / radius).astype(int)
    classes = [
        (rows, KDTree(position[rows])) for rows in (np.flatnonzero(octaves == k) for k in np.unique(octaves))
    ]
    found = [np.empty((0, 2), int)]
    for (a, tree), (b, other) in combinations_with_replacement(classes, 2):
        reach = (radius[a].max() + radius[b].max()) * (1 + BORDERLINE)
        if a is b:
            found.append(a[tree.query_pairs(reach, output_type="ndarray")])
        else:
            pairs = tree.sparse_distance_matrix(other, reach, output_type="ndarray")
            found.append(np.column_stack([a[pairs["i"]], b[pairs["j"]]]))
    pairs = np.sort(np.concatenate(found), axis=1)
    i, j = pairs.T
    gap = np.linalg.norm(position[j] - position[i], axis=1) / (radius[i] + radius[j]) - 1
    return i[gap < 0], j[gap < 0], per_disc(len(radius), *pairs[np.abs(gap) < BORDERLINE].T)


def per_disc(size: int, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    return np.bincount(i, minlength=size) + np.bincount(j, minlength=size)


def moved(position: np.ndarray, velocity: np.ndarray, radius: np.ndarray, law: Law) -> tuple[Any, Any]:
    """Positions are float32 by definition: rounding one moves a disc further than any error in a contact."""
    free = (position + float(law.time_step) * velocity.astype(float)).astype(np.float32)
    wall = (np.float32(1) - radius)[:, None]
    return np.clip(free, -wall, wall), np.where(np.abs(free) > wall, -float(law.bounce), 1) * velocity


def step(position: np.ndarray, velocity: np.ndarray, radius: np.ndarray, mass: np.ndarray, law: Law) -> State:
    position, velocity = moved(position, velocity, radius, law)
    return collided(position, velocity, radius, mass, law)


def collided(
    position: np.ndarray, velocity: np.ndarray, radius: np.ndarray, mass: np.ndarray, law: Law
) -> State:
    i, j, doubts = touching(position, radius)
    offset, u = position[j].astype(float) - position[i], velocity[j].astype(float) - velocity[i]
    distance = np.linalg.norm(offset, axis=1, keepdims=True)
    apart = distance**2 >= COINCIDENT
    normal = np.where(apart, offset / np.where(apart, distance, 1), [1, 0])
    overlap = (radius[i].astype(float) + radius[j])[:, None] - distance
    sliding = u - (u * normal).sum(axis=1, keepdims=True) * normal
    impulse = -law.spring * overlap * normal + law.damping * u + law.shear * sliding
    gained = [np.bincount(i, part, len(mass)) - np.bincount(j, part, len(mass)) for part in impulse.T]
    return State(
        position, velocity + np.column_stack(gained) / mass[:, None], per_disc(len(mass), i, j), doubts
    )
