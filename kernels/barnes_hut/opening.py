"""What a group of targets does with a cell."""

import math
from typing import Any, NamedTuple

from kernelsweep.device.unrolling import inlined, like

from .interactions import near_words
from .layout import CHILD, CHILD_END, END, GROUP, START

OPEN, SUM_PARTICLES, SUM_NEAR, SUM_FAR = range(4)

_EDGE_SQUARED = 4 / 3  # Of the cube that fits a sphere of radius 1.
# The reach ends at this many of a cell's sizes, or a sparse group would sum a whole dense cluster in pairs.
_LONGEST_REACH = 4
# A far cell keeps this many times the distance at which the group would be accepted, and this much of its
# own size. They gave the least work for a given error on random dipoles.
_CLEARANCE, _OWN_SHARE = 1.4, 0.45
_ROUNDING = 1e-6


class Limits(NamedTuple):
    """The rule in a group's frame."""

    per_size: float
    exact: float
    reach: float
    radius: float  # The group's.
    clearance: float


@inlined
def limits_of(rule: Any, scale: float, gap: float, radius: Any) -> Limits:
    """`gap` is the group's mean one, in the user's unit."""
    per_size, exact = like(radius, _EDGE_SQUARED * rule.itolsq), like(radius, rule.epssq * scale * scale)
    reach = like(radius, rule.reach * gap * scale)
    clearance = like(radius, _CLEARANCE) * math.sqrt(per_size * radius * radius + exact + reach * reach)
    return Limits(per_size, exact, reach, radius, clearance)


@inlined
def distances(centre: Any, size: Any, limits: Limits) -> Any:
    """Whether a cell is far, and the least t·t - 2 t·centre of a target t that may accept it.

    A far cell is accepted all over the group's sphere, and a Taylor series about its centre converges fast.
    """
    square = centre[0] * centre[0] + centre[1] * centre[1] + centre[2] * centre[2]
    reach = min(limits.reach, like(size, _LONGEST_REACH) * size)
    needed = limits.per_size * size * size + limits.exact + reach * reach
    least = max(math.sqrt(needed) + limits.radius, limits.clearance + like(size, _OWN_SHARE) * size)
    return square > least * least, needed + like(size, _ROUNDING) * square - square


@inlined
def verdict(links: Any, first: int, is_far: bool, is_clear: bool, kind: Any) -> int:
    """`first` is the group's first particle. A cell that holds any of the group is never accepted."""
    apart = links[END] <= first or links[START] >= first + GROUP
    if apart and is_far:
        return SUM_FAR
    if links[END] - links[START] <= 1 + near_words(len(kind)) // 14:  # They cost less than its moments.
        return SUM_PARTICLES
    if apart and is_clear:
        return SUM_NEAR
    return SUM_PARTICLES if links[CHILD] == links[CHILD_END] else OPEN
