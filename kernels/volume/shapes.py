"""Generated meshes of any size."""

import math

import numpy as np

from kernelsweep import Refused

from .mesh import Mesh


def random_triangles(rng: np.random.Generator, count: int) -> Mesh:
    """Corners uniform in [-1, 1). They enclose nothing: the answer is just the sum's size."""
    return Mesh(rng.uniform(-1, 1, (3 * count, 3)))


def sphere(count: int) -> Mesh:
    """A closed surface of exactly `count` triangles, with its vertices on the unit sphere."""
    if count < 6:
        raise Refused(f"a sphere needs at least 6 triangles, not {count}")
    rings = max(1, math.isqrt(count // 4))
    columns = count // (2 * rings)
    polar = np.pi * np.arange(1, rings + 1)[:, None] / (rings + 1)
    azimuth = 2 * np.pi * np.arange(columns) / columns
    xyz = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
    vertices = np.vstack([np.stack(np.broadcast_arrays(*xyz), -1).reshape(-1, 3), [0, 0, 1], [0, 0, -1]])

    west = np.arange(rings * columns, dtype=np.uint32).reshape(rings, columns)
    east = np.roll(west, -1, axis=1)
    north, south = (np.full(columns, rings * columns + pole, np.uint32) for pole in (0, 1))
    bands = [west[:-1], west[1:], east[1:], west[:-1], east[1:], east[:-1]]
    parts = [[north, west[0], east[0]], bands, [south, east[-1], west[-1]]]
    faces = np.vstack([np.stack(part, -1).reshape(-1, 3) for part in parts])
    return _grown(vertices, faces, count)


def _grown(vertices: np.ndarray, faces: np.ndarray, count: int) -> Mesh:
    """Splitting a triangle in three adds two. A closed surface's count is even, so an odd one has a point."""
    splits, odd = divmod(count - len(faces), 2)
    centres = vertices[faces[:splits]].mean(axis=1)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    a, b, c = faces[:splits].T
    middle = np.arange(len(vertices), len(vertices) + splits, dtype=np.uint32)
    thirds = np.stack([a, b, middle, b, c, middle, c, a, middle], -1).reshape(-1, 3)
    return Mesh(
        np.vstack([vertices, centres]), np.vstack([thirds, faces[splits:], np.zeros((odd, 3), np.uint32)])
    )
