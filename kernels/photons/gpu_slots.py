"""A buffer of photons in device memory: a record for each, or an array for each word of the record."""

from typing import Any, NamedTuple

from numba import cuda
from numpy import int32 as i32
from numpy import uint64 as u64

from kernelsweep.device.intrinsics import atomic_add, load_lanes, store_lanes
from kernelsweep.device.unrolling import for_each, inlined, pointer
from kernelsweep.device.warps import ALL, count, lanes_with, rank

from .photon import VECTOR, kept_words, word_of
from .variant import Layout, Precision

_ALIGNMENT = 32  # Slots.


def pitch_for(slots: int) -> int:
    return -(-slots // _ALIGNMENT) * _ALIGNMENT


class Access(NamedTuple):
    """Functions of the buffer, which is its words, its slots and its pitch, and of a slot."""

    status: Any
    load: Any
    store: Any


def access(layout: Layout, precision: Precision) -> Access:
    size, status_word = kept_words(precision), word_of("status", precision)
    is_aos = layout == "aos"
    width = VECTOR if is_aos else 1

    @inlined
    def place(buffer: Any, slot: Any, word: Any) -> Any:
        words, _, pitch = buffer
        return pointer(
            words, u64(slot) * u64(size) + u64(word) if is_aos else u64(word) * u64(pitch) + u64(slot)
        )

    @for_each(size // width)
    def load(i: int, buffer: Any, slot: Any, words: Any) -> None:
        load_lanes(place(buffer, slot, i * width), width, pointer(words, i * width))

    @for_each(size // width)
    def store(i: int, buffer: Any, slot: Any, words: Any) -> None:
        store_lanes(pointer(words, i * width), width, place(buffer, slot, i * width))

    return Access(
        inlined(lambda buffer, slot: place(buffer, slot, status_word)[0]),
        inlined(lambda buffer, slot, words: load(False, buffer, slot, words)),
        inlined(lambda buffer, slot, words: store(False, buffer, slot, words)),
    )


@inlined
def take(counter: Any, wanted: Any, shared: Any) -> Any:
    """The next number of a counter, for each thread that wants one. A block makes one atomic addition."""
    lanes, before = lanes_with(wanted), u64(0)
    if cuda.threadIdx.x == 0:
        shared[0] = 0
    cuda.syncthreads()
    if cuda.laneid == 0:
        before = u64(cuda.atomic.add(shared, 0, count(lanes)))
    cuda.syncthreads()
    if cuda.threadIdx.x == 0 and shared[0]:
        first = atomic_add(counter, shared[0])
        shared[1], shared[2] = first, first >> u64(32)
    cuda.syncthreads()
    first = u64(shared[2]) << u64(32) | u64(shared[1])
    return first + u64(cuda.shfl_sync(ALL, i32(before), 0)) + u64(rank(lanes))
