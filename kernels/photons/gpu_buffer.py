"""The programs of a round over a buffer: kill and refill, then step each photon to its next collision.

Each block takes every so many stretches of the buffer. With `events`, the step only queues the collisions,
and each kind has a program of its own.
"""

from collections.abc import Callable
from typing import Any

from numba import cuda
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from kernelsweep.device.unrolling import inlined, local, pointer

from .emission import emit, retire
from .flight import fly
from .gpu_ledger import book
from .gpu_slots import access, take
from .interactions import interact
from .ledger import SUMS
from .photon import ABSORBED, COMPTON, EMPTY, FLYING, RAYLEIGH, new_photon
from .tally import close, flush
from .variant import Variant

KINDS = ABSORBED, RAYLEIGH, COMPTON


@inlined
def _stretches(slots: Any) -> Any:
    return range(cuda.blockIdx.x * cuda.blockDim.x, slots, cuda.gridsize(1))


def kernels(open_world: Any, example: Any, variant: Variant) -> list[Callable[..., None]]:
    status_of, load, store = access(variant.layout, variant.precision)
    queues_events = variant.schedule == "events"

    def refill(given: Any, started: Any, buffer: Any, queues: Any, lengths: Any) -> None:
        world, sums, shared = open_world(given), local(SUMS, u64(0)), cuda.shared.array(3, u32)
        more = cuda.syncthreads_or(i32(started[0] < world.plan.histories))
        if cuda.grid(1) < len(KINDS):
            lengths[cuda.grid(1)] = 0
        for start in _stretches(buffer[1]):
            slot = start + cuda.threadIdx.x
            status = status_of(buffer, slot) if slot < buffer[1] else FLYING
            history = take(started, status < FLYING, shared) if more else world.plan.histories
            if status < FLYING and (status != EMPTY or history < world.plan.histories):
                photon, words = new_photon(example)
                if status != EMPTY:
                    load(buffer, slot, words)
                    retire(photon, sums)
                    close(photon)
                    flush(photon, world)
                if history < world.plan.histories:
                    emit(photon, world, history, sums)
                store(buffer, slot, words)
        book(world, sums)

    def step(given: Any, started: Any, buffer: Any, queues: Any, lengths: Any) -> None:
        world, shared = open_world(given), cuda.shared.array(3, u32)
        for start in _stretches(buffer[1]):
            slot, (photon, words) = start + cuda.threadIdx.x, new_photon(example)
            if slot < buffer[1] and status_of(buffer, slot) == FLYING:
                load(buffer, slot, words)
                while photon.status == FLYING:
                    fly(photon, world)
                if not queues_events and photon.status > FLYING:
                    interact(photon, world, photon.status)
                store(buffer, slot, words)
            for queue in range(len(KINDS) * queues_events):
                waits = photon.status == ABSORBED + u32(queue)
                place = take(pointer(lengths, queue), waits, shared)
                if waits:
                    queues[u64(queue * buffer[1]) + place] = slot

    def for_kind(queue: int, name: str) -> Callable[..., None]:
        kind = KINDS[queue]

        def collide(given: Any, started: Any, buffer: Any, queues: Any, lengths: Any) -> None:
            world = open_world(given)
            for place in range(cuda.grid(1), u32(lengths[queue]), cuda.gridsize(1)):
                slot, (photon, words) = queues[queue * buffer[1] + place], new_photon(example)
                load(buffer, slot, words)
                photon.material = world.tables.voxels[photon.voxel]
                interact(photon, world, kind)
                store(buffer, slot, words)

        collide.__name__ = collide.__qualname__ = name
        return collide

    names = ("absorb", "rayleigh", "compton") if queues_events else ()
    return [refill, step, *(for_kind(*numbered) for numbered in enumerate(names))]
