"""The field and the force on a target from a particle, from a near cell, and from all far cells.

Each is written once. On a GPU a thread is one target, and on a CPU a vector holds 16. `kind` is a tuple of
as many numbers as the expansion's order, of the precision in use: its type selects the code.
"""

from math import factorial, prod
from typing import Any

from kernelsweep.device.tracing import Memory, traced
from kernelsweep.device.unrolling import inlined, like

from .harmonics import (
    Powers,
    Vector,
    completed,
    derivatives_on_sphere,
    dot,
    evaluated,
    inverted,
    power_series,
    terms,
)

# A target or a source is a position, a dipole, and a label by which a particle knows itself.
BODY, LABEL = 8, 6
# A target's sums. The field is 3 RADIAL - AGAINST, and the force is 3 (FORCE + ALONG times its dipole).
SUMS, RADIAL, AGAINST, FORCE, ALONG = 10, 0, 3, 6, 9
# A far cell's terms are kept up to these degrees beyond the order: in the target's position, and in all.
_LOCAL_DEGREES, _TOTAL_DEGREES = 1, 2


@inlined
def moment_words(order: int) -> int:
    return (order * (order + 2) + 3) // 4 * 4


@inlined
def near_words(order: int) -> int:
    """Room for the local words too. An odd number of 16-byte pieces spares shared memory bank conflicts."""
    return (order + 1) * (order + 2) * (order + 3) // 6 + 6 & ~3 | 4


@inlined
def local_words(order: int) -> int:
    return (order + _LOCAL_DEGREES) * (order + _LOCAL_DEGREES + 2)


def _add(sums: Memory, start: int, factor: Any, vector: Vector) -> None:
    for axis, part in enumerate(vector):
        sums.lanes[start + axis] += factor * part


def _add_pair(sums: Memory, r: Vector, inverse: Any, own: Vector, other: Vector) -> None:
    inverse2 = inverse * inverse
    inverse3 = inverse * inverse2
    inverse5 = inverse3 * inverse2
    own_r, other_r = dot(own, r), dot(other, r) * inverse2
    _add(sums, RADIAL, other_r * inverse3, r)
    _add(sums, AGAINST, inverse3, other)
    _add(sums, ALONG, other_r, [inverse3])
    _add(sums, FORCE, inverse5 * (dot(own, other) - 5 * own_r * other_r), r)
    _add(sums, FORCE, inverse5 * own_r, other)


@traced
def add_particle(sums: Memory, target: Memory, source: Memory) -> None:
    own, other = target.lanes[:6], source.read(6)
    r = [own[axis] - other[axis] for axis in range(3)]
    _add_pair(sums, r, dot(r, r).rsqrt(), own[3:], other[3:])


@traced
def add_unless_same(sums: Memory, target: Memory, source: Memory, here: Memory, there: Memory) -> None:
    """The positions come apart from the rest, and may be in a higher precision."""
    own, other = target.lanes[: LABEL + 1], source.read(LABEL + 1)
    r = [(a - b).like(own[0]) for a, b in zip(here.lanes[:3], there.read(3), strict=True)]
    inverse = dot(r, r).rsqrt().zero_where_equal(own[LABEL], other[LABEL])
    _add_pair(sums, r, inverse, own[3:6], other[3:6])


@traced
def prepare_near(slot: Memory, centre: Vector, per_size: Any, moments: Memory, kind: Vector) -> None:
    """Writes a cell in the form that is cheapest to evaluate, in units of its own size."""
    powers, scale = terms(len(kind)), per_size * per_size * per_size
    harmonic = inverted({p: scale * m for p, m in zip(powers, moments.read(len(powers)), strict=True)})
    coefficients = [harmonic[powers] for powers in terms(len(kind), len(kind))]
    slot.write([*(x * per_size for x in centre), per_size, *coefficients])


@traced
def add_near(sums: Memory, target: Memory, slot: Memory, kind: Vector) -> None:
    """The potential is H(u) / r, with u = r / r². The rest is the chain rule."""
    powers, own = terms(len(kind), len(kind)), target.lanes[:6]
    words = slot.read(4 + len(powers))
    per_size, dipole = words[3], own[3:]
    r = [own[axis] * per_size - words[axis] for axis in range(3)]
    inverse = dot(r, r).rsqrt()
    inverse2 = inverse * inverse
    u = [x * inverse2 for x in r]
    a = dot(u, dipole)
    du = [inverse2 * m - 2 * a * x for m, x in zip(dipole, u, strict=True)]
    h, g, dg = evaluated(dict(zip(powers, words[4:], strict=True)), u, du)
    s = h + 2 * dot(u, g)
    ds = 3 * dot(g, du) + 2 * dot(u, dg)
    _add(sums, AGAINST, inverse * inverse2, g)
    _add(sums, AGAINST, -(inverse * s), u)
    change = [inverse2 * (3 * a * g[i] - dg[i]) + (ds - a * s) * u[i] + s * du[i] for i in range(3)]
    _add(sums, FORCE, inverse * per_size * (1 / 3), change)


@traced
def translate_far(derivatives: Memory, sphere: Memory, cell: Memory, kind: Vector) -> None:
    """The derivatives at the origin of a cell's potential. Here each lane has a cell of its own."""
    order, sources = len(kind), terms(len(kind))
    *centre, size = sphere.lanes[:4]
    inverse = dot(centre, centre).rsqrt()
    kernel = derivatives_on_sphere([-(x * inverse) for x in centre])
    ratios, inverses = power_series(size * inverse, order), power_series(inverse, order + _LOCAL_DEGREES + 2)
    moments = {p: m * ratios[sum(p) - 1] for p, m in zip(sources, cell.lanes.read(len(sources)), strict=True)}

    def derivative(wanted: Powers) -> Any:
        joined = {p: tuple(map(sum, zip(p, wanted, strict=True))) for p in sources}
        total = sum(moments[p] * kernel(q) for p, q in joined.items() if sum(q) <= order + _TOTAL_DEGREES)
        return total * inverses[sum(wanted) + 2]

    derivatives.lanes.write([derivative(wanted) for wanted in terms(order + _LOCAL_DEGREES)])


@traced
def add_far(sums: Memory, target: Memory, derivatives: Memory, kind: Vector) -> None:
    """By Taylor's series, from the sum of what `translate_far` gave."""
    degree, own = len(kind) + _LOCAL_DEGREES, target.lanes[:6]
    derivative = completed(lambda powers: derivatives[terms(degree).index(powers)])
    series = {p: derivative(p) * (1 / prod(map(factorial, p))) for p in terms(degree, degree)}
    _, gradient, curvature = evaluated(series, own[:3], own[3:])
    _add(sums, AGAINST, 1, gradient)
    _add(sums, FORCE, -1 / 3, curvature)


@inlined
def collect(totals: Any, sums: Any, target: Any, stride: int) -> None:
    """Adds one lane's field and force to its six float64 `totals`, and clears its sums."""
    three = like(sums, 3)
    for axis in range(3):
        along = sums[ALONG * stride] * target[(3 + axis) * stride]
        totals[axis] += three * sums[(RADIAL + axis) * stride] - sums[(AGAINST + axis) * stride]
        totals[3 + axis] += three * (sums[(FORCE + axis) * stride] + along)
    for entry in range(SUMS):
        sums[entry * stride] = 0
