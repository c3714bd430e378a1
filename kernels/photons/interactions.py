"""What a collision does: photoelectric absorption, Rayleigh scattering, and Compton scattering."""

import math
from typing import Any

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from kernelsweep.device.intrinsics import atomic_add, narrow, value_of
from kernelsweep.device.unrolling import inlined, like, pointer

from . import ledger
from .energies import ANGLE_ROWS
from .limits import ELECTRON_EV, LOWEST_EV, MOST_ELECTRONS
from .lookup import find_interval
from .photon import ABSORBED, AUDITED, COMPTON, FLYING, RAYLEIGH, SCATTERED, STOPPED
from .randomness import fraction, invert, quad, slot_and_rest, uniform, word
from .tally import carry, open_site

_ROW_SHIFT, _FIRST_ROW = u32(ANGLE_ROWS.shift), u32(ANGLE_ROWS.first)


@inlined
def interact(photon: Any, world: Any, kind: Any) -> None:
    before, u, v, w = photon.energy, photon.u, photon.v, photon.w
    left = line = like(before, 0)
    receipt = open_site(photon, world, kind != RAYLEIGH)
    if kind != ABSORBED:
        composition = world.tables.compositions[photon.material]
        versine = scatter(photon, world, composition, kind)
        left, line = (
            compton_energy(photon, world, composition, versine) if kind == COMPTON else (before, before)
        )
    if photon.marks & AUDITED:
        audit(photon, world, ledger.EVENTS + kind - ABSORBED, 1)
        if kind != ABSORBED:
            turned = abs(f32(1) - (u * photon.u + v * photon.v + w * photon.w))
            audit(photon, world, ledger.TURNS + kind - RAYLEIGH, turned * f32(1 / ledger.TURN))
            audit(photon, world, ledger.SHIFTS, abs(left - line) + f32(0.5))
    photon.marks |= SCATTERED
    photon.status = STOPPED if left < f32(LOWEST_EV) else FLYING
    whole = u32(0) if left < f32(LOWEST_EV) else u32(left + f32(0.5))
    if whole:
        photon.energy = whole
        find_interval(photon, world)
    photon.held += u32(before) - whole
    carry(world, receipt)


@inlined
def audit(photon: Any, world: Any, entry: Any, amount: Any) -> None:
    copy = photon.s0 % u32(ledger.COPIES)
    atomic_add(pointer(world.ledger, u32(copy * u32(ledger.WIDTH) + u32(entry))), u64(u32(amount)))


@inlined
def scatter(photon: Any, world: Any, composition: Any, kind: Any) -> Any:
    """Turns the photon, and gives 1 - cos θ."""
    # Random bits below the row's choose between two rows, which interpolates in energy.
    bits = word(photon)
    row = u32(u32(f32(photon.energy).view(u32) + (bits & u32((1 << _ROW_SHIFT) - 1))) >> _ROW_SHIFT)
    first = u32(u32(2) * composition + kind - RAYLEIGH) * value_of(world.scalars.angle_rows)
    versine = invert(world.tables.angles, first + row - _FIRST_ROW, uniform(photon))
    turn(photon, versine, like(versine, i32(bits)) * like(versine, math.pi * 2.0**-31))
    return versine


@inlined
def turn(photon: Any, versine: Any, azimuth: Any) -> None:
    """About a frame that is smooth within each hemisphere, and so needs no branch at the poles."""
    u, v, w = photon.u, photon.v, photon.w
    sine, cosine = math.sqrt(abs(versine * (f32(2) - versine))), f32(1) - versine
    a, b = sine * math.cos(azimuth), sine * math.sin(azimuth)
    along = a * u + b * v
    scale = cosine - along / (f32(1) + abs(w))
    photon.u, photon.v = a + u * scale, b + v * scale
    photon.w = w * cosine - (along if w >= f32(0) else -along)


@inlined
def compton_energy(photon: Any, world: Any, composition: Any, versine: Any) -> Any:
    """What the photon keeps, and the Compton line. Electrons are drawn until one gets its binding energy."""
    tables, energy = world.tables, photon.energy
    kept = f32(1) / (f32(1) + energy * like(energy, 1 / ELECTRON_EV) * versine)
    left = line = energy * kept
    tries = u32(MOST_ELECTRONS)
    while tries:
        slots = value_of(world.scalars.shell_slots)
        slot, rest = slot_and_rest(photon, slots)
        share, own_binding, other_binding, other = quad(tables.shells, composition * slots + slot)
        shell, binding = (slot, own_binding) if rest < share else (u32(other), other_binding)
        bits = word(photon)
        momentum = invert(tables.momenta, composition * slots + shell, fraction(photon, bits << u32(1)))
        shifted = line * _doppler_factor(kept, versine, momentum if i32(bits) < i32(0) else -momentum)
        if shifted < energy - binding:
            left = shifted
            break
        tries = narrow(tries - u32(1))
    return left, line


@inlined
def _doppler_factor(kept: Any, versine: Any, momentum: Any) -> Any:
    """The energy over the Compton line's, for an electron's momentum along the transfer, in units of mc."""
    lost, squared = f32(1) - kept, momentum * momentum * kept
    transfer = lost * lost + versine * kept * (f32(2) - squared * (f32(2) - versine))
    return (f32(1) - squared * (f32(1) - versine) + momentum * math.sqrt(transfer)) / (
        f32(1) - squared * kept
    )
