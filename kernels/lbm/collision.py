"""One cell's mathematics: from populations to moments, the collision, and back.

`f` is a thread's array of 19 populations and `m` its array of 10 moments. `rolled` says how to loop.
"""

from typing import Any

import numpy as np

from kernelsweep.device.unrolling import for_each, inlined, like, local

from .lattice import (
    ALL,
    CC,
    COMPONENTS,
    DENSITY,
    LENGTH_SQUARED,
    MOMENTS,
    MOMENTUM,
    PAIRS,
    STRESS,
    C,
    Q,
    X,
    directions,
)
from .rates import Rates

# Exact in float32, so they suit either precision. A plain literal would turn float32 into float64.
HALF, ONE, TWO = np.float32(0.5), np.float32(1), np.float32(2)
# The compilers may drop an added -0.0, but not an added 0.0.
NOTHING = np.float32(-0.0)
# A density this far from one is no longer a slow flow.
MOST_DEVIATION = np.float32(0.5)
_FORWARD = directions(np.arange(Q) % 2 == 1)


@inlined
def plus(total: Any, sign: int, term: Any) -> Any:
    """total + sign * term. With a constant sign, this is one addition or none."""
    return total + term if sign > 0 else total - term if sign < 0 else total


@for_each(PAIRS)
def _sum_pairs(p: int, present: int, sign: int, f: Any, sums: Any) -> None:
    i = 2 * p + 1
    forward, backward = present >> i & 1, present >> (i + 1) & 1
    if forward or backward:
        first = plus(like(f, NOTHING), forward, f[i])
        even, odd = plus(first, backward, f[i + 1]), plus(first, -sign * backward, f[i + 1])
        sums[DENSITY] += even
        for a in range(3):
            sums[MOMENTUM + a] = plus(sums[MOMENTUM + a], C[i, a], odd)
        for k in range(6):
            sums[STRESS + k] = plus(sums[STRESS + k], CC[i, k], even)


@inlined
def add_moments(rolled: bool, present: int, f: Any, m: Any) -> None:
    """Adds the sums of f, c f and c c f over a set of directions."""
    sums = local(MOMENTS, like(f, NOTHING))
    # A set with no forward direction is summed as its mirror image, in which several sums are the same.
    sign = 1 if present & _FORWARD else -1
    _sum_pairs(rolled, present, sign, f, sums)
    sums[DENSITY] = plus(sums[DENSITY], present & 1, f[0])
    for k in range(MOMENTS):
        m[k] = plus(m[k], sign if MOMENTUM <= k < STRESS else 1, sums[k])


@for_each(PAIRS)
def _rebuild_pairs(p: int, rates: Rates, isotropic: Any, m: Any, f: Any) -> None:
    i = 2 * p + 1
    along, normal, shear = like(m, NOTHING), like(m, NOTHING), like(m, NOTHING)
    for a in range(3):
        along = plus(along, C[i, a], m[MOMENTUM + a])
        normal = plus(normal, CC[i, a], m[STRESS + a])
        shear = plus(shear, CC[i, 3 + a], m[STRESS + 3 + a])
    if LENGTH_SQUARED[i] == 1:
        even, share = TWO * isotropic + like(m, 4.5 / 18) * normal, rates.straight
    else:
        even, share = isotropic + like(m, 4.5 / 36) * normal + like(m, 9 / 36) * shear, rates.diagonal
    f[i], f[i + 1] = even + share * along, even - share * along


@inlined
def rebuild(rolled: bool, rates: Rates, m: Any, f: Any) -> None:
    """f = w (density + 3 c·j + 9/2 (c c - I/3) : P), which has these moments and no others."""
    trace = m[STRESS] + m[STRESS + 1] + m[STRESS + 2]
    isotropic = like(m, 1 / 36) * (m[DENSITY] - like(m, 1.5) * trace)
    f[0] = like(m, 12) * isotropic
    _rebuild_pairs(rolled, rates, isotropic, m, f)


@for_each(len(COMPONENTS))
def _relax_stress(k: int, regularised: bool, omega: Any, excess: Any, j: Any, gain: Any, m: Any) -> None:
    a, b = COMPONENTS[k, 0], COMPONENTS[k, 1]
    kept = like(m, NOTHING)
    if regularised:
        kept = (ONE - omega) * m[STRESS + k] - (excess if a == b else like(m, 0))
    m[STRESS + k] = kept + j[a] * (j[b] * gain)


@inlined
def relax(regularised: bool, forced: bool, rates: Rates, m: Any) -> None:
    """From the sums of `add_moments` to the moments after a regularised collision, with Guo's force along x.

    The stress's trace relaxes fully. At the rate ω, a moving wall would start a ripple that takes over the
    flow. BGK keeps 1 - ω of each population, and this then gives the moments of what it adds to that.
    """
    omega, force = rates.omega, rates.force
    j, volume = local(3, like(m, 0)), ONE / (ONE + m[DENSITY])
    for a in range(3):
        j[a] = m[MOMENTUM + a] + HALF * force if forced and a == X else m[MOMENTUM + a]
    carried = j[0] * (j[0] - force if forced else j[0]) + j[1] * j[1] + j[2] * j[2]
    trace = m[STRESS] + m[STRESS + 1] + m[STRESS + 2] - carried * volume
    _relax_stress(False, regularised, omega, (ONE - omega) * like(m, 1 / 3) * trace, j, omega * volume, m)
    if not regularised:
        m[DENSITY] *= omega
        for a in range(3):
            m[MOMENTUM + a] *= omega
    if forced:
        push = (ONE - HALF * omega) * force * volume
        m[MOMENTUM + X] += force
        m[STRESS] += TWO * push * j[0]
        m[STRESS + 3] += push * j[1]
        m[STRESS + 5] += push * j[2]


@for_each(Q)
def blend(i: int, kept: Any, added: Any, f: Any) -> None:
    f[i] = kept * f[i] + added[i]


@inlined
def collide(rolled: bool, regularised: bool, forced: bool, rates: Rates, f: Any) -> Any:
    """Collides the populations in place. Gives the density less one."""
    m = local(MOMENTS, like(f, NOTHING))
    add_moments(rolled, ALL, f, m)
    deviation = m[DENSITY]
    relax(regularised, forced, rates, m)
    if regularised:
        rebuild(rolled, rates, m, f)
    else:
        added = local(Q, like(f, 0))
        rebuild(rolled, rates, m, added)
        blend(rolled, ONE - rates.omega, added, f)
    return deviation


@inlined
def has_blown_up(deviation: Any) -> bool:
    return not abs(deviation) < MOST_DEVIATION
