"""A disc's eight words, wherever they lie: in records or in an array each, in global or in shared memory."""

from typing import Any, NamedTuple

from numpy import float32 as f32

from kernelsweep.device.intrinsics import load_lanes, store_lanes
from kernelsweep.device.unrolling import for_each, inlined, local, pointer

WORDS = 8
X, Y, PREVIOUS_X, PREVIOUS_Y, VX, VY, RADIUS, MASS = range(WORDS)
# A step has no use for the previous position. So the solver's copies keep two integers there: the disc's row
# in the input, and its contacts in the last step. That spares a second scattered write for each disc.
ROW, CONTACTS = PREVIOUS_X, PREVIOUS_Y
_HALF = WORDS // 2


class Disc(NamedTuple):
    x: Any
    y: Any
    row: Any  # This and the next are the bits of an int32.
    contacts: Any
    vx: Any
    vy: Any
    radius: Any
    mass: Any


class Store(NamedTuple):
    """Word w of disc i is at `i * stride + w * pitch`. A `wide` store moves 16 bytes at a time."""

    words: Any
    stride: int
    pitch: Any
    wide: bool


@for_each(WORDS)
def _copy(word: int, source: Any, source_pitch: int, target: Any, target_pitch: int) -> None:
    target[word * target_pitch] = source[word * source_pitch]


@inlined
def load(store: Store, i: int) -> Disc:
    """The compiler leaves out the loads of words that are not used."""
    first, own = pointer(store.words, i * store.stride), local(WORDS, f32(0))
    if store.wide:
        load_lanes(first, _HALF, own)
        load_lanes(pointer(first, _HALF), _HALF, pointer(own, _HALF))
    else:
        _copy(False, first, store.pitch, own, 1)
    return Disc(own[X], own[Y], own[ROW], own[CONTACTS], own[VX], own[VY], own[RADIUS], own[MASS])


@inlined
def save(store: Store, i: int, disc: Disc) -> None:
    first, own = pointer(store.words, i * store.stride), local(WORDS, f32(0))
    own[X], own[Y], own[ROW], own[CONTACTS], own[VX], own[VY], own[RADIUS], own[MASS] = disc
    if store.wide:
        store_lanes(own, _HALF, first)
        store_lanes(pointer(own, _HALF), _HALF, pointer(first, _HALF))
    else:
        _copy(False, own, 1, first, store.pitch)
