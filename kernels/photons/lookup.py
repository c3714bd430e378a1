"""Three ways to find the interval of the cross sections that holds a photon's energy."""

from typing import Any

from numpy import float32 as f32
from numpy import uint32 as u32

from kernelsweep.device.intrinsics import narrow, value_of
from kernelsweep.device.unrolling import inlined, pointer

from .cross_sections import LINES
from .energies import BUCKETS
from .randomness import four
from .variant import BINARY, DIRECT

_SHIFT, _FIRST = u32(BUCKETS.shift), u32(BUCKETS.first)


@inlined
def find_interval(photon: Any, world: Any) -> None:
    knots, energy, low = world.tables.knots, f32(photon.energy), u32(0)
    if world.lookup == BINARY:
        high = value_of(world.scalars.intervals)
        while u32(high - low) > u32(1):
            middle = u32(u32(low + high) >> u32(1))
            low, high = (middle, high) if knots[middle] <= energy else (low, middle)
    else:
        if world.lookup == DIRECT:  # Only a bucket with a shell edge leaves anything to scan.
            low = world.tables.buckets[u32((f32(energy).view(u32) >> _SHIFT) - _FIRST)]
        while knots[u32(low + u32(1))] <= energy:
            low = u32(low + u32(1))
    photon.interval = low


@inlined
def entry_of(photon: Any, world: Any, material: Any) -> Any:
    entry = narrow(material * value_of(world.scalars.intervals) + photon.interval)
    return pointer(world.tables.cross_sections, entry * u32(2 * LINES))


@inlined
def coefficients(photon: Any, entry: Any, half: Any) -> Any:
    """Two of an entry's four, in 1/mm."""
    first, first_slope, second, second_slope = four(pointer(entry, 4 * half))
    return first + first_slope * photon.energy, second + second_slope * photon.energy
