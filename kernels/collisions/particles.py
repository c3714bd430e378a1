"""The discs, generated or from a file."""

import math
from copy import deepcopy
from typing import Any

import numpy as np

from kernelsweep import Refused
from kernelsweep.study import number_rows

from .axes import MOST_DISCS, Masses, Name
from .records import MASS, PREVIOUS_X, PREVIOUS_Y, RADIUS, VX, VY, WORDS, X, Y

_SMALLEST_RADIUS = 1e-6  # float32 resolves a sixteenth of it at the walls.
_EXTREME = 1e18  # Of a velocity, a mass, or the inverse of one.
_SPEED = 0.1  # In radii.
_CHUNK = 2**13  # Discs that are generated at a time, in the cache.
_HEADINGS = {axis: rf"((pos|position)[_. ]?)?{axis}" for axis in "xy"}
_HEADINGS |= {
    f"v{axis}": rf"(v|vel|velocity)[_. ]?{axis}|{axis}[_. ]?(vel|velocity)|{old}"
    for axis, old in ("xu", "yv")
}
_HEADINGS |= {"r": "r|rad|radius|radii"}


def _records(position: Any, velocity: Any, radius: Any, mass: Any) -> np.ndarray:
    records = np.empty((len(position), WORDS), np.float32)
    records[:, X], records[:, Y] = records[:, PREVIOUS_X], records[:, PREVIOUS_Y] = position.T
    records[:, VX], records[:, VY] = velocity.T
    records[:, RADIUS], records[:, MASS] = radius, mass
    return records


def _masses(radius: Any, masses: Masses) -> Any:
    """The lightest disc has the mass 1, for which the default law is stable."""
    return 1 if masses == "equal" else (radius / np.min(radius, initial=1)) ** 2


def _set_aside(rng: Any, draws: int) -> np.random.Generator:
    """A generator for the next so many draws, which `rng` skips."""
    own: np.random.Generator = deepcopy(rng)
    rng.bit_generator.advance(draws)
    return own


def generate(
    rng: np.random.Generator, name: Name, size: int, fraction: float, spread: float, masses: Masses
) -> np.ndarray:
    """Overlaps are allowed. Radii are uniform between the smallest and `spread` times that."""
    typical = math.sqrt(4 * fraction / (max(size, 1) * math.pi))
    smallest = typical / math.sqrt((spread**2 + spread + 1) / 3)
    if smallest < _SMALLEST_RADIUS or smallest * spread > 1:
        raise Refused(
            f"the radii would be {smallest:.3g} to {smallest * spread:.3g}, and must be from "
            f"{_SMALLEST_RADIUS:g} to 1: change `size`, `area_fraction` or `radius_spread`"
        )
    places, speeds = _set_aside(rng, 2 * size), _set_aside(rng, 2 * size)
    radius = rng.uniform(smallest, smallest * spread, size) if spread > 1 else np.broadcast_to(smallest, size)
    mass, records = np.broadcast_to(_masses(radius, masses), size), np.empty((size, WORDS), np.float32)
    for start in range(0, size, _CHUNK):
        own = radius[some := slice(start, start + _CHUNK)]
        position = places.uniform(-1, 1, (len(own), 2)) * (1 - own[:, None])
        velocity = speeds.uniform(-_SPEED * typical, _SPEED * typical, (len(own), 2))
        records[some] = _records(position, velocity, own, mass[some])
    if name == "random":
        return records
    # By rows of cells, and along x in each. One word holds all that and the index, which sorts fastest.
    row = ((records[:, Y] + 1) / np.float32(2 * smallest * spread)).astype(np.uint64)
    along = ((records[:, X] + 1) * (2**15 - 1)).astype(np.uint64)
    words = np.sort((row << 16 | along) * MOST_DISCS + np.arange(size, dtype=np.uint64))
    return records.take((words % MOST_DISCS).astype(np.intp), axis=0)


def load(given: Any, masses: Masses) -> np.ndarray:
    table = number_rows.read(
        given,
        _HEADINGS,
        "the discs",
        MOST_DISCS,
        optional={"mass": r"m[_. ]?[0-9]?|(.*[_. ])?(mass(es?)?|weight)[0-9]?"},
    )
    position, velocity, radius, mass = np.split(table.values, [2, 4, 5], axis=1)
    if not len(position) and not isinstance(given, np.ndarray):
        raise Refused(f"{table.name} holds no rows of x, y, vx, vy, r")
    if mass.size and masses != "equal":
        raise Refused(f"{table.name} has masses of its own: leave out `masses={masses}`")
    for bad, fault in (
        (np.abs(position) > 1, "the centre is outside the box, which goes from -1 to 1 in x and y"),
        (radius <= 0, "the radius is not positive"),
        (radius < _SMALLEST_RADIUS, f"the radius is under {_SMALLEST_RADIUS:g}, too small for float32"),
        (radius > 1, "the radius is over 1, so the disc does not fit the box"),
        (np.abs(velocity) > _EXTREME, f"the velocity is over the limit of {_EXTREME:g}"),
        (mass <= 0, "the mass is not positive"),
        ((mass < 1 / _EXTREME) | (mass > _EXTREME), f"the mass is not from {1 / _EXTREME:g} to {_EXTREME:g}"),
    ):
        if bad.any():
            raise Refused(f"{table.name}: {table.place(np.flatnonzero(bad.any(axis=1)))}: {fault}")
    return _records(
        position, velocity, radius[:, 0], mass[:, 0] if mass.size else _masses(radius[:, 0], masses)
    )
