"""The start and the end of a history."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from kernelsweep.device.intrinsics import value_of
from kernelsweep.device.unrolling import inlined, like

from . import ledger
from .flight import below, locate
from .interactions import audit
from .job import PATCH_BITS, PATCHES
from .lookup import find_interval
from .photon import AUDITED, EMPTY, ESCAPED, FLYING, SCATTERED
from .randomness import quad, slot_and_rest, start_stream, uniform

_SIDE = 1 << PATCH_BITS
_SINC = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(6))


@inlined
def emit(photon: Any, world: Any, history: Any, sums: Any) -> None:
    """Leaves the photon where it enters the grid, or escaped if it misses."""
    start_stream(photon, world.plan.key, history)
    photon.marks = 0
    if not history & world.plan.audit_mask:
        photon.marks = AUDITED
        audit(photon, world, ledger.AUDITS, 1)
    _choose_energy(photon, world)
    sums[ledger.EMITTED] += u64(u32(photon.energy))
    parts = _aim(photon, world.scalars, _patch(world, history))
    photon.status = ESCAPED
    if _enter(photon, world.scalars, parts):
        photon.status = FLYING
        locate(photon, world)
        find_interval(photon, world)


@inlined
def retire(photon: Any, sums: Any) -> None:
    if photon.status == ESCAPED:
        sums[ledger.ESCAPED_ENERGY] += u64(u32(photon.energy))
        sums[ledger.UNSCATTERED] += u64(not photon.marks & SCATTERED)
    sums[ledger.HISTORIES] += u64(photon.status != EMPTY)
    photon.status = EMPTY


@inlined
def _choose_energy(photon: Any, world: Any) -> None:
    lines = value_of(world.scalars.lines)
    if lines == u32(1):
        photon.energy = world.tables.spectrum[1]
    else:
        slot, rest = slot_and_rest(photon, lines)
        share, own, other, _ = quad(world.tables.spectrum, slot)
        photon.energy = own if rest < share else other


@inlined
def _patch(world: Any, history: Any) -> Any:
    patch = min(u32(f32(history) * world.plan.patches_per_history), u32(PATCHES - 1))
    while history < world.patches[patch]:
        patch = u32(patch - u32(1))
    while history >= world.patches[u32(patch + u32(1))]:
        patch = u32(patch + u32(1))
    return patch


@inlined
def _sinc(angle: Any) -> Any:
    """sin(x) / x up to a right angle. A GPU's sine has no relative accuracy near zero."""
    s = angle * angle
    tail = f32(_SINC[3]) + s * (f32(_SINC[4]) + s * f32(_SINC[5]))
    return f32(1) + s * (f32(_SINC[1]) + s * (f32(_SINC[2]) + s * tail))


@inlined
def _aim(photon: Any, scalars: Any, patch: Any) -> Any:
    """A direction in the beam's frame. Equal areas of the patches' square have equal solid angles."""
    across = (like(photon.x, u32(patch % u32(_SIDE))) + uniform(photon)) * f32(2 / _SIDE) - f32(1)
    above = (like(photon.x, u32(patch // u32(_SIDE))) + uniform(photon)) * f32(2 / _SIDE) - f32(1)
    sine = across * value_of(scalars.side_scale) * _sinc(across * value_of(scalars.quarter_solid_angle))
    cosine = math.sqrt(abs(f32(1) - sine * sine))
    tangent = cosine * value_of(scalars.up_tangent)
    up = above * tangent / math.sqrt(f32(1) + tangent * tangent)
    level = math.sqrt(abs(f32(1) - up * up))
    return sine * level, cosine * level, up


class _Ray(NamedTuple):
    """Along one axis."""

    direction: Any
    start: Any
    rate: Any  # Voxels for each mm.
    size: Any
    enters: Any  # The paths to the grid's two faces.
    leaves: Any


@inlined
def _ray(scalars: Any, axis: Any, parts: Any) -> Any:
    aside = parts[0] * value_of(scalars.sideways[axis]) + parts[2] * value_of(scalars.upwards[axis])
    direction, per_mm = (
        aside + parts[1] * value_of(scalars.forwards[axis]),
        value_of(scalars.voxels_per_mm[axis]),
    )
    flown = value_of(scalars.start_distance) / (parts[1] + f32(1e-20))
    start, rate = value_of(scalars.start[axis]) + flown * aside * per_mm, direction * per_mm
    size = like(start, value_of(scalars.size[axis]))
    slowness = f32(1) / (rate if abs(rate) > f32(1e-20) else like(rate, 1e-20))
    first, second = -start * slowness, (size - start) * slowness
    return _Ray(direction, start, rate, size, min(first, second), max(first, second))


@inlined
def _placed(ray: Any, path: Any) -> Any:
    return min(max(ray.start + path * ray.rate, like(path, 0)), below(ray.size))


@inlined
def _enter(photon: Any, scalars: Any, parts: Any) -> Any:
    x, y, z = _ray(scalars, 0, parts), _ray(scalars, 1, parts), _ray(scalars, 2, parts)
    path = max(x.enters, y.enters, z.enters, like(photon.x, 0))
    photon.x, photon.y, photon.z = _placed(x, path), _placed(y, path), _placed(z, path)
    photon.u, photon.v, photon.w = x.direction, y.direction, z.direction
    return path < min(x.leaves, y.leaves, z.leaves)
