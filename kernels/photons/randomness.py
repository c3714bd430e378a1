"""Each history's own stream, xoshiro128+ seeded by SplitMix64, and draws from the tables."""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from kernelsweep.device.intrinsics import load_lanes, narrow
from kernelsweep.device.unrolling import inlined, like, local, pointer

from .distributions import QUANTILES

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_PER_WORD = 2.0**-32


@inlined
def _split_mix(state: Any) -> Any:
    state = (state ^ (state >> u64(30))) * _MIXERS[0]
    state = (state ^ (state >> u64(27))) * _MIXERS[1]
    return state ^ (state >> u64(31))


@inlined
def start_stream(photon: Any, key: Any, history: Any) -> None:
    state = key + u64(2) * history * _GOLDEN
    first, second = _split_mix(state), _split_mix(state + _GOLDEN)
    photon.s0, photon.s1, photon.s2, photon.s3 = first, first >> u64(32), second, second >> u64(32)


@inlined
def word(photon: Any) -> Any:
    s0, s1, s2, s3 = photon.s0, photon.s1, photon.s2, photon.s3
    mixed = u32(s3 ^ s1)
    photon.s0, photon.s1, photon.s2 = s0 ^ mixed, s0 ^ s1 ^ s2, s2 ^ s0 ^ u32(s1 << u32(9))
    photon.s3 = u32(mixed << u32(11)) | u32(mixed >> u32(21))
    return u32(s0 + s3)


@inlined
def fraction(photon: Any, bits: Any) -> Any:
    """From 0 to 1, in the photon's precision. Small values keep all their digits."""
    return like(photon.x, u32(bits)) * like(photon.x, _PER_WORD) + like(photon.x, _PER_WORD / 2)


@inlined
def uniform(photon: Any) -> Any:
    return fraction(photon, word(photon))


@inlined
def optical_depth(photon: Any) -> Any:
    """A GPU's logarithm is coarse near 1, which would bias a voxel of air. The series is not."""
    bits = word(photon)
    small = fraction(photon, ~bits)
    series = small * (f32(1) + small * (f32(1 / 2) + small * f32(1 / 3)))
    logarithm = -math.log(fraction(photon, bits))
    return series if small < f32(1 / 256) else logarithm


@inlined
def slot_and_rest(photon: Any, slots: Any) -> Any:
    """One of so many slots, and a uniform number, for an alias table."""
    product = u64(word(photon)) * u64(slots)
    return u32(product >> u64(32)), fraction(photon, u32(product))


@inlined
def pair(table: Any, index: Any) -> Any:
    loaded = local(2, f32(0))
    load_lanes(pointer(table, narrow(index) * u64(2)), 2, loaded)
    return loaded[0], loaded[1]


@inlined
def quad(table: Any, index: Any) -> Any:
    return four(pointer(table, narrow(index) * u64(4)))


@inlined
def four(start: Any) -> Any:
    loaded = local(4, like(start, 0))
    load_lanes(start, 4, loaded)
    return loaded[0], loaded[1], loaded[2], loaded[3]


@inlined
def invert(tables: Any, row: Any, chance: Any) -> Any:
    """The value that one of several inverse tables has for a uniform number."""
    place = math.sqrt(chance) * f32(QUANTILES - 1)
    knot = u32(place)
    value, step = pair(tables, u32(row) * u32(QUANTILES) + knot)
    return value + step * (place - like(place, knot))
