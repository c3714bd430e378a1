"""The energy in each voxel and the sum of its squares over histories, in one atomic addition.

A voxel's word has whole eV in its low half and the squares in its high half. Integers make the sums exact
and independent of their order. Whoever makes a half wrap around counts that in the voxel's `carries`,
which are seldom touched, and so take no room in the cache.
"""

import math
from typing import Any

from numpy import float64 as f64
from numpy import uint32 as u32
from numpy import uint64 as u64

from kernelsweep.device.intrinsics import atomic_add, narrow, prefetch, value_of
from kernelsweep.device.unrolling import inlined, like, pointer

_HALF = u64(32)
_CLOSED = u32(1 << 31)  # No voxel has this bit.


@inlined
def open_site(photon: Any, world: Any, deposits: Any) -> Any:
    """Makes ready for a deposit, which is then added to `held`. Gives a receipt for `carry`.

    Deposits that follow each other in one voxel are held back, and sent as one.
    """
    receipt = u32(0), u64(0), u64(0)
    if deposits and photon.site != photon.voxel:
        receipt = _send(photon, world)
        photon.site = photon.voxel
        prefetch(pointer(world.tally, photon.site))
    return receipt


@inlined
def close(photon: Any) -> None:
    """Keeps what is held apart from the next history's deposits."""
    photon.site |= _CLOSED


@inlined
def flush(photon: Any, world: Any) -> None:
    carry(world, _send(photon, world))


@inlined
def _send(photon: Any, world: Any) -> Any:
    """A history that returns to a voxel adds twice the product of its two deposits to the square.

    A photon cannot remember them all. It keeps a witness: the voxel of one earlier deposit, drawn by its
    energy, which stands for all of the `earlier` energy. That is right on average.
    """
    voxel, held, added, found = narrow(photon.site & ~_CLOSED), photon.held, u64(0), u64(0)
    if held:
        before = photon.earlier if voxel == photon.witness else u32(0)
        product = like(photon.x, held) * like(photon.x, u32(held + before + before))
        square = u32(u32(product * value_of(world.scalars.per_square)) + u32(1))
        added = u64(square) << _HALF | u64(held)
        found = atomic_add(pointer(world.tally, voxel), added)
    photon.held, photon.earlier = 0, u32(0) if photon.site & _CLOSED else u32(photon.earlier + held)
    if u32(u64(photon.s1) * u64(photon.earlier) >> _HALF) < held:
        photon.witness = voxel
    return voxel, added, found


@inlined
def carry(world: Any, receipt: Any) -> None:
    """Put off for as long as possible, since it waits for the addition to come back."""
    voxel, added, found = receipt
    low_wrapped, high_wrapped = u32(found + added) < u32(added), found + added < added
    if low_wrapped | high_wrapped:
        atomic_add(pointer(world.carries, voxel), u64(high_wrapped) << _HALF | u64(low_wrapped))


@inlined
def settle(tally: Any, carries: Any, voxel: Any, histories: Any, per_square: Any) -> None:
    """Overwrites a voxel's two words with its estimate, as float64."""
    energy, uncertainty = _estimate(tally[voxel], carries[voxel], f64(histories), f64(per_square))
    tally[voxel], carries[voxel] = f64(energy).view(u64), f64(uncertainty).view(u64)


@inlined
def _estimate(word: Any, carries: Any, histories: Any, per_square: Any) -> Any:
    """A voxel's energy for one history, and its relative standard error. That is 1 with no second deposit."""
    low_wraps, high_wraps = u64(u32(carries)), carries >> _HALF
    energy = f64(low_wraps << _HALF | u64(u32(word)))
    if energy == 0 or histories == 1:
        return energy, 1.0
    squares = f64((high_wraps << _HALF | word >> _HALF) - low_wraps) / per_square
    variance = (squares * histories / (energy * energy) - 1) / (histories - 1)
    return energy / histories, math.sqrt(min(max(variance, 0.0), 1.0))
