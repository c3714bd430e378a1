"""How a warp sums up to 32 sources: each lane fetches one into a tile of shared memory, and all read them."""

from typing import Any

from numba import cuda
from numpy import int32 as i32

from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer
from kernelsweep.device.warps import LANES

from .groups import body_of, put, sphere_of, stage_near
from .interactions import (
    BODY,
    add_near,
    add_particle,
    add_unless_same,
    local_words,
    moment_words,
    near_words,
    translate_far,
)
from .layout import COLUMNS, END, LINKS, SPHERE, START, Units

_TOGETHER = 4  # Particles in one turn of a loop. The tile is filled up with copies that have no dipole.


@inlined
def blank_beyond(count: int, units: Any) -> Any:
    """Which of the sources a lane fetches, and the units that blank it if it is a copy."""
    is_copy = cuda.laneid >= count
    return 0 if is_copy else cuda.laneid, Units(
        0.0 if is_copy else units.per_dipole, units.strength, units.faintest
    )


@for_each(_TOGETHER)
def _add_particles(i: int, sums: Any, target: Any, tile: Any) -> None:
    add_particle(sums, target, pointer(tile, BODY * i))


@for_each(_TOGETHER)
def _add_others(i: int, sums: Any, target: Any, tile: Any, here: Any, there: Any) -> None:
    add_unless_same(sums, target, pointer(tile, BODY * i), here, pointer(there, BODY * i))


@inlined
def sum_labelled(sums: Any, target: Any, tile: Any, here: Any, there: Any, count: int) -> None:
    cuda.syncwarp()
    i = i32(0)
    while i < i32(count):
        _add_others(False, sums, target, pointer(tile, BODY * i), here, pointer(there, BODY * i))
        i = i32(i + _TOGETHER)
    cuda.syncwarp()


@inlined
def sum_particles(queue: Any, count: int, job: Any) -> int:
    """This and the next two give the number of particles that the lane fetched."""
    sums, target, tile, tree, frame, units, kind = job
    own, blanking = blank_beyond(count, units)
    put(
        pointer(tile, BODY * cuda.laneid),
        body_of(pointer(tree.rows, COLUMNS * queue[own]), frame, blanking, 0, kind),
    )
    cuda.syncwarp()
    i = i32(0)
    while i < i32(BODY * count):
        _add_particles(False, sums, target, pointer(tile, i))
        i = i32(i + BODY * _TOGETHER)
    cuda.syncwarp()
    return cuda.laneid < count


@inlined
def _held(tree: Any, cell: int) -> int:
    return tree.links[LINKS * cell + END] - tree.links[LINKS * cell + START]


@inlined
def sum_near(queue: Any, count: int, job: Any) -> int:
    sums, target, tile, tree, frame, _, kind = job
    words, met = near_words(len(kind)), 0
    if cuda.laneid < count:
        stage_near(pointer(tile, words * cuda.laneid), tree, queue[cuda.laneid], frame, kind)
        met = _held(tree, queue[cuda.laneid])
    cuda.syncwarp()
    i = i32(0)
    while i < i32(words * count):
        add_near(sums, target, pointer(tile, i), kind)
        i = i32(i + words)
    cuda.syncwarp()
    return met


@for_each(LANES)
def _add_column(i: int, total: Any, column: Any, words: int) -> None:
    total[i % 2] += column[words * i]


@inlined
def sum_far(queue: Any, count: int, job: Any, derivatives: Any) -> int:
    """Each lane translates a cell. Then each adds up one or two of the derivatives over all of them."""
    _, _, tile, tree, frame, _, kind = job
    words, met, zero = near_words(len(kind)), 0, like(kind, 0)
    row = pointer(tile, words * cuda.laneid)
    if cuda.laneid < count:
        cell, sphere = queue[cuda.laneid], local(SPHERE, zero)
        (sphere[0], sphere[1], sphere[2]), sphere[3] = sphere_of(tree, cell, frame, kind)
        translate_far(row, sphere, pointer(tree.moments, moment_words(len(kind)) * cell), kind)
        met = _held(tree, cell)
    else:
        for i in range(0, local_words(len(kind)), 4):
            put(pointer(row, i), (zero, zero, zero, zero))
    cuda.syncwarp()
    entry = cuda.laneid
    while entry < local_words(len(kind)):
        total = local(2, zero)
        _add_column(False, total, pointer(tile, entry), words)
        derivatives[entry] += total[0] + total[1]
        entry = i32(entry + LANES)
    cuda.syncwarp()
    return met
