"""Systems of unit dipoles, as rows of x, y, z, mx, my, mz in random order."""

import math
from typing import Literal

import numpy as np

Name = Literal["random", "aligned", "clustered", "chains"]

_JITTER = 0.25  # Of the lattice's spacing, so no two particles are closer than half of it.
_CLUSTERS, _CORE, _STRETCH = 8, 0.3, 2.46  # This stretch makes a rim 1e4 times thinner than its core.
_CHAIN, _APART, _WOBBLE, _TWIST = 25, 4, 0.25, 0.6  # Beads; their diameters; and radians, twice.


def generate(rng: np.random.Generator, name: Name, size: int) -> np.ndarray:
    if name == "chains":
        return rng.permutation(_chains(rng, size))
    position = rng.permutation(_clusters(rng, size)) if name == "clustered" else _lattice(rng, size)
    dipole = np.tile([0.0, 0.0, 1.0], (size, 1)) if name == "aligned" else _unit(rng.normal(size=(size, 3)))
    return np.hstack([position, dipole])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _side(size: float) -> int:
    return max(math.ceil(size ** (1 / 3) - 1e-9), 1)


def _lattice(rng: np.random.Generator, size: int, shape: tuple[int, ...] | None = None) -> np.ndarray:
    shape = shape or (_side(size),) * 3
    sites = np.stack(np.unravel_index(rng.permutation(math.prod(shape))[:size], shape), 1)
    return sites + 0.5 + rng.uniform(-_JITTER, _JITTER, (size, 3))


def _clusters(rng: np.random.Generator, size: int) -> np.ndarray:
    """Balls of unequal size, scattered through a still thinner halo that holds a tenth of the particles."""
    shares = np.cumsum(0.7 ** np.arange(_CLUSTERS))
    counts = np.diff((0.9 * size * shares / shares[-1]).astype(int), prepend=0)
    balls, rest = [_ball(rng, count) for count in counts], size - counts.sum()
    pitch = 3 * max(np.abs(ball).max(initial=1) for ball in balls)
    centres, halo = pitch * _lattice(rng, _CLUSTERS, (3, 3, 3)), 3 * pitch / _side(rest) * _lattice(rng, rest)
    return np.vstack([halo, *(ball + centre for ball, centre in zip(balls, centres, strict=True))])


def _ball(rng: np.random.Generator, size: int) -> np.ndarray:
    """A ball of lattice, stretched outside its core so that the density falls smoothly."""
    side = _side(2 * size) + 2
    sites = _lattice(rng, side**3) - side / 2
    radii = np.linalg.norm(sites, axis=1)
    nearest = np.argsort(radii)[:size]
    outside = np.maximum(radii[nearest] / radii[nearest].max(initial=1) - _CORE, 0) / (1 - _CORE)
    return sites[nearest] * np.exp(_STRETCH * outside**1.5)[:, None]


def _chains(rng: np.random.Generator, size: int) -> np.ndarray:
    """Wavy chains of touching beads, head to tail along z, as a ferrofluid forms in a field."""
    count, spacing = -(-size // _CHAIN), np.array([_APART, _APART, _CHAIN + 2])
    across = _side(count * spacing[2] / _APART)
    shape = across, across, max(-(-count // across**2), 1)
    sites = _lattice(rng, count, shape)
    # Each column of chains starts at a height of its own.
    sites[:, 2] = np.floor(sites[:, 2]) + rng.random(shape[:2])[tuple(sites[:, :2].astype(int).T)]
    starts = sites * spacing
    phases = rng.uniform(0, 2 * np.pi, (count, 1, 2)) + np.arange(_CHAIN)[:, None] * _TWIST
    bonds = _unit(np.concatenate([_WOBBLE * np.cos(phases), np.ones((count, _CHAIN, 1))], axis=2))
    position = starts[:, None] + np.cumsum(bonds, axis=1) - bonds / 2
    return np.concatenate([position, bonds], axis=2).reshape(-1, 6)[:size]
