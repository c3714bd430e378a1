"""Threads that keep a photon in registers, and take the next history when it ends.

A warp runs each phase for the lanes that wait for it, and puts off a phase that too few wait for. It emits
with all its lanes at once, into a stock in shared memory.
"""

from collections.abc import Callable
from typing import Any

from numba import cuda
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from kernelsweep.device.intrinsics import atomic_add, load_lanes, narrow, store_lanes
from kernelsweep.device.unrolling import for_each, inlined, local, pointer
from kernelsweep.device.warps import ALL, LANES, count, lanes_with, rank

from .emission import emit, retire
from .flight import fly
from .gpu_ledger import book
from .interactions import interact
from .ledger import SUMS
from .photon import FLYING, VECTOR, kept_words, new_photon
from .tally import close, flush
from .variant import Precision

_FEWEST_FLYING = u32(LANES // 2)  # With fewer, the collisions that wait go first.


def stocked_words(precision: Precision) -> int:
    """The first vector stays with the thread: it holds the last history's last deposit."""
    return kept_words(precision) - VECTOR


def kernel(open_world: Any, example: Any, precision: Precision) -> Callable[..., None]:
    size = stocked_words(precision)

    @for_each(size // VECTOR)
    def put(i: int, words: Any, place: Any) -> None:
        store_lanes(pointer(words, (i + 1) * VECTOR), VECTOR, pointer(place, i * VECTOR * LANES))

    @for_each(size // VECTOR)
    def get(i: int, words: Any, place: Any) -> None:
        load_lanes(pointer(place, i * VECTOR * LANES), VECTOR, pointer(words, (i + 1) * VECTOR))

    @inlined
    def restock(world: Any, stock: Any, history: Any, sums: Any) -> Any:
        """Gives the count of photons that reach the grid."""
        photon, words = new_photon(example)
        if history < world.plan.histories:
            emit(photon, world, history, sums)
        entered = lanes_with(photon.status == FLYING)
        cuda.syncwarp()
        if photon.status == FLYING:
            put(False, words, pointer(stock, narrow(rank(entered) * u32(VECTOR))))
        else:
            retire(photon, sums)
        cuda.syncwarp()
        return count(entered)

    def persistent(given: Any, started: Any, chunk: Any) -> None:
        world, (photon, words), sums = open_world(given), new_photon(example), local(SUMS, u64(0))
        shared = cuda.shared.array(0, u32, alignment=16)
        stock = pointer(shared, narrow(u32(cuda.threadIdx.x) // u32(LANES) * u32(LANES * size)))
        following, stocked = u64(0), u32(0)  # The warp's next history, and its photons in stock.
        while True:
            idle = lanes_with(photon.status < FLYING)
            if idle:
                while not stocked and following < world.plan.histories:
                    if not following & u64(chunk - u32(1)):
                        if cuda.laneid == 0:
                            following = atomic_add(started, chunk)
                        following = u64(cuda.shfl_sync(ALL, i64(following), 0))
                    stocked = restock(world, stock, following + u64(cuda.laneid), sums)
                    following += u64(LANES)
                if not stocked and idle == u32(ALL):
                    break
                if photon.status < FLYING and rank(idle) < stocked:
                    retire(photon, sums)
                    close(photon)
                    get(False, words, pointer(stock, narrow((stocked - u32(1) - rank(idle)) * u32(VECTOR))))
                stocked = u32(stocked - min(count(idle), stocked))
            while True:
                if photon.status == FLYING:
                    fly(photon, world)
                if count(lanes_with(photon.status == FLYING)) < _FEWEST_FLYING:
                    break
            if photon.status > FLYING:
                interact(photon, world, photon.status)
        retire(photon, sums)
        flush(photon, world)
        book(world, sums)

    return persistent
