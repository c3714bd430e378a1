"""The records that the stages hand to each other."""

from collections.abc import Callable
from typing import Any, NamedTuple

COLUMNS = 6  # Of a particle: x, y, z, mx, my, mz.
GROUP = 32  # Particles that walk the tree together.
HIGHEST_ORDER, DEEPEST = 6, 48
MOST_MOMENTS = HIGHEST_ORDER * (HIGHEST_ORDER + 2)

# A cell's links: its particles, and its children. Its sphere: the centroid, and a radius that holds it all.
LINKS, START, END, CHILD, CHILD_END = 4, 0, 1, 2, 3
SPHERE, SIZE = 4, 3
# A particle's outcome: force, torque, its share of the energy, and how many it met, itself included.
OUTCOME, FORCE, TORQUE, ENERGY, MET = 8, slice(0, 3), slice(3, 6), 6, 7
# What a group's walk did: particles summed, near and far cells summed, and cells looked at.
TALLIES, PAIRS, NEAR, FAR, VISITS = 4, 0, 1, 2, 3

Steps = list[Callable[[], object]]


class Shape(NamedTuple):
    size: int
    depth: int
    leaf_size: int


class Units(NamedTuple):
    """Dipoles are scaled to at most 1, so that float32 holds their products in any unit."""

    per_dipole: float
    strength: float  # The prefactor, over the square of that scale.
    faintest: float  # In a frame's units, a weaker field and force may have lost terms to underflow.


class Tree(NamedTuple):
    rows: Any  # The particles in the order of the curve.
    links: Any
    spheres: Any
    moments: Any  # Those of degree n are divided by size^(n - 1).
    cells: int


class Rule(NamedTuple):
    """A cell of edge s at a distance d from the nearest target is accepted where d² >= itolsq s² + epssq.

    `reach` adds to the root of `epssq` in quadrature, and is in the gaps between the targets themselves.
    """

    itolsq: float
    epssq: float
    reach: float


class Buffers(NamedTuple):
    """What a tree is built in."""

    shape: Shape
    rows: Any  # As given.
    box: Any
    digits: Any  # Of the keys.
    orders: Any  # Two, for the sort to go to and fro.
    sorted_rows: Any
    levels: (
        Any  # For each particle: the first at which a cell could start at it, the crowded ones, its leaf's.
    )
    counts: Any  # Of the cells of each level.

    @property
    def order(self) -> Any:
        """For each place along the curve, the row that is there."""
        return self.orders[len(self.digits) % 2]
