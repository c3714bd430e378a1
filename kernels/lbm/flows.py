"""The four flows: their faces, their viscosity and force, and how they start."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kernelsweep import Refused

from . import limits
from .lattice import COMPONENTS, DENSITY, MOMENTS, MOMENTUM, STRESS, X, Y, Z
from .obstacles import Obstacle

Name = Literal["taylor_green", "shear_wave", "cavity", "channel"]
Collision = Literal["regularised", "bgk"]
Boundary = Literal["periodic", "open", "inflow"]
# A `moving` face has the flow's speed along x. On a y face that is a lid, and on an x face an inflow.
Face = Literal["periodic", "wall", "moving", "outflow", "open"]
Size = tuple[int, int, int]

TERMS = 2


@dataclass(frozen=True)
class Flow:
    """One problem, in lattice units.

    faces: low x, high x, low y, high y, low z, high z.
    start: density less one, velocity and viscous stress, in the order of the moments. Each is a sum of
        `TERMS` products of a profile along x, one along y and one along z, which lie end to end.
    """

    name: Name
    size: Size
    steps: int
    collision: Collision
    speed: float
    viscosity: float
    force: float
    faces: tuple[Face, ...]
    obstacle: Obstacle | None
    start: np.ndarray

    @property
    def omega(self) -> float:
        return _omega(self.viscosity)

    @property
    def cells(self) -> int:
        return math.prod(self.size)

    @property
    def keeps_mass(self) -> bool:
        return not {"outflow", "open"} & set(self.faces)

    def profiles(self) -> list[np.ndarray]:
        """`start`, cut into its three axes."""
        return np.split(self.start, np.cumsum(self.size[:2]), axis=-1)


def _omega(viscosity: float) -> float:
    return 1 / (3 * viscosity + 0.5)


def faces_of(name: Name, boundary: Boundary, depth: int) -> tuple[Face, ...]:
    if depth == 1:  # A flow in two dimensions.
        return (*faces_of(name, boundary, 2)[:4], "periodic", "periodic")
    if name == "channel":
        ends: dict[Boundary, tuple[Face, Face]] = {
            "periodic": ("periodic", "periodic"),
            "inflow": ("moving", "outflow"),
            "open": ("moving", "open"),
        }
        return (*ends[boundary], "wall", "wall", "periodic", "periodic")
    if boundary == "inflow":
        raise Refused(f"boundary=inflow needs flow=channel, not {name}")
    if name != "cavity":
        return (boundary,) * 6
    if boundary == "open":
        raise Refused("a cavity has a wall on every face, so it cannot have boundary=open")
    return ("wall", "wall", "wall", "moving", "wall", "wall")


def is_bounded(faces: tuple[Face, ...], obstacle: bool) -> bool:
    return obstacle or any(face != "periodic" for face in faces)


def is_forced(name: Name, boundary: Boundary) -> bool:
    return (name, boundary) == ("channel", "periodic")


def make(
    name: Name,
    size: Size,
    reynolds: float,
    steps: int,
    collision: Collision,
    obstacle: Obstacle | None,
    boundary: Boundary,
    speed: float | None,
) -> Flow:
    faces = faces_of(name, boundary, size[Z])
    length = {"taylor_green": size[X] / (2 * math.pi), "cavity": size[X]}.get(name, size[Y])
    pumped = size[X] / size[Y] if faces[0] == "moving" else 0
    speed = speed or limits.default_speed(reynolds, length, pumped)
    viscosity = speed * length / reynolds
    free = collision == "regularised" and not is_bounded(faces, obstacle is not None)
    limits.require_stable(reynolds, length, viscosity, free, faces[0] == "open")
    limits.require_fluid(speed, viscosity, size[X] if name in ("taylor_green", "cavity") else size[Y])
    force = 12 * viscosity * speed / size[Y] ** 2 if is_forced(name, boundary) else 0.0
    start = _start(name, size, speed, viscosity)
    return Flow(name, size, steps, collision, speed, viscosity, force, faces, obstacle, start)


def _start(name: Name, size: Size, speed: float, viscosity: float) -> np.ndarray:
    x, y, z = (2 * np.pi * np.arange(n) / n for n in size)
    terms: list[list[tuple[np.ndarray | float, ...]]] = [[] for _ in range(MOMENTS)]
    if name == "taylor_green":
        u, v = (speed * n / max(size[:2]) for n in size[:2])  # Free of divergence on any box.
        terms[MOMENTUM + X] = [(u * np.sin(x), np.cos(y), np.cos(z))]
        terms[MOMENTUM + Y] = [(-v * np.cos(x), np.sin(y), np.cos(z))]
        # Three times the pressure that balances it. Without it, sound would ring through the box.
        for axis, amplitude in ((X, u), (Y, v)):
            steepness = size[axis] / size[Z] if size[Z] > 1 else 0
            depth = 3 / 8 * amplitude**2 * (1 + np.cos(2 * z) / (1 + steepness**2))
            terms[DENSITY] += [(np.cos(2 * x), 1, depth) if axis == X else (1, np.cos(2 * y), depth)]
    elif name != "cavity":
        terms[MOMENTUM + X] = [(speed, np.sin(y) if name == "shear_wave" else 1, 1)]

    # The viscous stress, as it is after a collision. Without it, the first steps would decay too fast.
    stiffness = (1 - 1 / _omega(viscosity)) / 3
    for k, pair in enumerate(COMPONENTS):
        for a, b in (pair, pair[::-1]):
            for term in terms[MOMENTUM + a]:
                profile = np.broadcast_to(term[b], size[b])
                slope = (np.roll(profile, -1) - np.roll(profile, 1)) / 2
                terms[STRESS + k] += [(*term[:b], stiffness * slope, *term[b + 1 :])]

    start = np.zeros((MOMENTS, TERMS, sum(size)))
    for k, own in enumerate(terms):
        for i, term in enumerate(own):
            start[k, i] = np.concatenate([np.broadcast_to(*pair) for pair in zip(term, size, strict=True)])
    return start
