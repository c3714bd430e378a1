"""Writes knot.ply: a tube of 4,096 triangles around a trefoil knot."""

from pathlib import Path

import numpy as np
import trimesh

ALONG, AROUND, RADIUS = 128, 16, 0.4


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


t = np.linspace(0, 2 * np.pi, ALONG, endpoint=False)
curve = np.stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)], -1)
tangent = unit(np.roll(curve, -1, 0) - np.roll(curve, 1, 0))
side = unit(np.cross(tangent, [0, 0, 1]))
angle = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)[:, None]
rings = curve[:, None] + RADIUS * (
    np.cos(angle) * side[:, None] + np.sin(angle) * np.cross(tangent, side)[:, None]
)

a = np.arange(ALONG * AROUND).reshape(ALONG, AROUND)
b, d = np.roll(a, -1, 1), np.roll(a, -1, 0)
c = np.roll(b, -1, 0)
faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
trimesh.Trimesh(rings.reshape(-1, 3), faces).export(Path(__file__).with_suffix(".ply"))
