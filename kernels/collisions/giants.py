"""A few discs that are far larger than the rest. Cells that suited them would hold too many of the others.

The tiles leave out their contacts. Before those are solved, every disc is tested against every giant.
"""

from numpy import float32 as f32

from kernelsweep.device.intrinsics import atomic_add
from kernelsweep.device.unrolling import inlined, pointer

from .law import impulse
from .passes import SUMS, World, fetch, is_giant
from .records import WORDS, Store, load, save


@inlined
def _copies(w: World) -> Store:
    return Store(w.giants.copies, WORDS, 1, False)


@inlined
def find_giants(place: int, w: World) -> None:
    """The first of their `places` counts them."""
    for entry in range(SUMS):
        w.giants.sums[SUMS * place + entry] = 0
    disc = fetch(place, w)
    if is_giant(disc, w):
        own = atomic_add(w.giants.places, 1)
        w.giants.places[1 + own] = place
        save(_copies(w), own, disc)


@inlined
def _add(place: int, x: f32, y: f32, w: World) -> None:
    sums = pointer(w.giants.sums, SUMS * place)
    atomic_add(sums, x)
    atomic_add(pointer(sums, 1), y)
    atomic_add(pointer(sums, 2), 1)


@inlined
def meet_giants(place: int, w: World) -> None:
    own = fetch(place, w)
    for i in range(w.giants.places[0]):
        other = load(_copies(w), i)
        x, y, reach = other.x - own.x, other.y - own.y, own.radius + other.radius
        if max(abs(x), abs(y)) <= reach and w.giants.places[1 + i] != place:
            touches, x, y = impulse(own, other, w.law)
            if touches:
                _add(place, x, y, w)
                if not is_giant(own, w):
                    _add(w.giants.places[1 + i], -x, -y, w)
