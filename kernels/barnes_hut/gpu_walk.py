"""The walk on a GPU. A warp takes a group of targets, and looks at 32 cells at a time.

What it accepts waits in three queues until there is work for every lane.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda
from numpy import int32 as i32

from kernelsweep.device import warps
from kernelsweep.device.intrinsics import atomic_add, load_lanes
from kernelsweep.device.tracing import Memory, traced
from kernelsweep.device.unrolling import inlined, like, local, pointer
from kernelsweep.device.warps import ALL, LANES, count, lanes_with, rank, running_sum

from .gpu_sources import blank_beyond, sum_far, sum_labelled, sum_near, sum_particles
from .groups import SPAN, Frame, body_of, finish, gap, put, separation, sphere_of
from .harmonics import Vector
from .interactions import BODY, SUMS, add_far, collect, near_words
from .layout import (
    CHILD,
    CHILD_END,
    COLUMNS,
    END,
    FAR,
    LINKS,
    NEAR,
    OUTCOME,
    PAIRS,
    START,
    TALLIES,
    VISITS,
    Rule,
    Tree,
    Units,
)
from .opening import OPEN, SUM_FAR, SUM_NEAR, SUM_PARTICLES, distances, limits_of, verdict
from .variant import Variant

# A warp's shared memory. In integers: the stack and the queues. In floats: the far field's derivatives, the
# targets' positions, and the tile.
_STACK, _QUEUE, _DERIVATIVES, _POSITIONS = 512, 2 * LANES, 2 * LANES, 4 * LANES
_INTEGERS = _STACK + 3 * _QUEUE
_GROWTH = 7  # Of the stack, when a cell is opened.
_AT_ONCE = 8  # Targets whose distance is taken in one turn of a loop.


def shared_bytes(variant: Variant) -> int:
    """For each warp."""
    floats = _DERIVATIVES + _POSITIONS + LANES * near_words.py_func(variant.order)
    return int(4 * _INTEGERS + floats * np.dtype(variant.precision).itemsize)


@inlined
def _push(queue: Any, length: Any, condition: bool, value: int) -> Any:
    lanes = lanes_with(condition)
    if condition:
        queue[length + rank(lanes)] = value
    return i32(length + count(lanes))


@traced
def _measure(results: Memory, positions: Memory, centre: Vector) -> None:
    words = positions.read(4 * _AT_ONCE)
    for i in range(_AT_ONCE):
        x, y, z, square = words[4 * i : 4 * i + 4]
        results[i] = square + x * centre[0] + y * centre[1] + z * centre[2]


@inlined
def _least_margin(positions: Any, centre: Any) -> Any:
    """Of t·t - 2 t·centre over the targets, whose `positions` are -2 t and t·t."""
    least, results = like(positions, math.inf), local(_AT_ONCE, like(positions, 0))
    for start in range(0, _POSITIONS, 4 * _AT_ONCE):
        _measure(results, pointer(positions, start), centre)
        for i in range(_AT_ONCE):
            least = min(least, results[i])
    return least


@inlined
def _visit(stack: Any, height: Any, room: Any, first: int, positions: Any, limits: Any, job: Any) -> Any:
    """Takes cells from the stack, and puts back the children of those that it opens.

    Above `room`, it takes one at a time. That is depth first, which needs at most `_GROWTH` places a level.
    """
    _, _, _, tree, frame, _, kind = job
    fitting: Any = i32(room - height) // i32(_GROWTH)
    taken = i32(min(height, max(min(fitting, LANES), 1)))
    height, is_there = i32(height - taken), cuda.laneid < taken
    cell, links = stack[height + (cuda.laneid if is_there else i32(0))], local(LINKS, i32(0))
    load_lanes(pointer(tree.links, LINKS * cell), LINKS, links)
    centre, size = sphere_of(tree, cell, frame, kind)
    is_far, margin = distances(centre, size, limits)
    action, if_clear = verdict(links, first, is_far, False, kind), verdict(links, first, is_far, True, kind)
    if lanes_with(action != if_clear) and _least_margin(positions, centre) >= margin:
        action = if_clear
    action = i32(action if is_there else -1)
    children = i32(links[CHILD_END] - links[CHILD] if action == OPEN else 0)
    before, added = running_sum(children)
    cuda.syncwarp()
    for i in range(8):
        if i < children:
            stack[height + before + i] = links[CHILD] + i
    held = i32(links[END] - links[START] if action == SUM_PARTICLES else 0)
    return i32(height + added), taken, action, cell, links[START], held


@inlined
def _particle_at(slot: Any, ends: Any, offsets: Any) -> Any:
    """Each lane has a run of particles. Laid end to end, they fill the slots up to its `ends`."""
    lane = i32(0)
    for step in (16, 8, 4, 2, 1):
        lane = i32(lane + step) if cuda.shfl_sync(ALL, ends, i32(lane + step - 1)) <= slot else lane
    return i32(cuda.shfl_sync(ALL, offsets, lane) + slot)


@inlined
def _walk(stack: Any, derivatives: Any, depth: int, first: int, limits: Any, job: Any, tally: Any) -> int:
    """Gives the number of particles that it met outside the group."""
    positions, room = pointer(derivatives, _DERIVATIVES), i32(_STACK - _GROWTH * (depth + 1))
    particles, near, far = (
        pointer(stack, _STACK),
        pointer(stack, _STACK + _QUEUE),
        pointer(stack, _STACK + 2 * _QUEUE),
    )
    particle_count = near_count = far_count = slot = slots = ends = offsets = met = i32(0)
    stack[cuda.laneid], height = 0, i32(1)
    derivatives[cuda.laneid] = derivatives[LANES + cuda.laneid] = 0
    cuda.syncwarp()
    while True:
        if slot < slots:
            i = _particle_at(i32(slot + cuda.laneid), ends, offsets)
            is_wanted = i32(slot + cuda.laneid) < slots and not first <= i < first + LANES
            particle_count, slot = _push(particles, particle_count, is_wanted, i), i32(slot + LANES)
        elif height:
            height, taken, action, cell, start, held = _visit(
                stack, height, room, first, positions, limits, job
            )
            near_count = _push(near, near_count, action == SUM_NEAR, cell)
            far_count = _push(far, far_count, action == SUM_FAR, cell)
            before, slots = running_sum(held)
            slot, ends, offsets = i32(0), i32(before + held), i32(start - before)
            tally[VISITS] += taken
        cuda.syncwarp()
        is_done = slot >= slots and height == 0
        enough = i32(1 if is_done else LANES)
        if particle_count >= enough:
            taken = min(particle_count, i32(LANES))
            particle_count = i32(particle_count - taken)
            met = i32(met + sum_particles(pointer(particles, particle_count), taken, job))
            tally[PAIRS] += taken
        if near_count >= enough:
            taken = min(near_count, i32(LANES))
            near_count = i32(near_count - taken)
            met = i32(met + sum_near(pointer(near, near_count), taken, job))
            tally[NEAR] += taken
        if far_count >= enough:
            taken = min(far_count, i32(LANES))
            far_count = i32(far_count - taken)
            met = i32(met + sum_far(pointer(far, far_count), taken, job, derivatives))
            tally[FAR] += taken
        if is_done and particle_count | near_count | far_count == 0:
            return running_sum(met)[1]


@inlined
def _middle(x: float) -> float:
    return (warps.least(x) + warps.most(x)) / 2


@inlined
def _next_part(rows: Any, first: int, is_left: bool, size: int) -> Any:
    """Whether a lane is near the anchor, whose gap is smallest; its row or the anchor's; frame; mean gap."""
    own_gap = gap(rows, first + cuda.laneid, size) if is_left else math.inf
    unit = warps.least(own_gap)
    anchor = cuda.ffs(lanes_with(is_left and own_gap == unit)) - 1
    row, anchor_row = (
        pointer(rows, COLUMNS * (first + cuda.laneid)),
        pointer(rows, COLUMNS * (first + anchor)),
    )
    is_member = is_left and separation(row, anchor_row) <= SPAN * unit
    row = row if is_member else anchor_row
    mean_gap = warps.total(min(own_gap, SPAN * unit) if is_member else 0.0) / count(lanes_with(is_member))
    return is_member, row, Frame((_middle(row[0]), _middle(row[1]), _middle(row[2])), 1 / unit), mean_gap


def kernel(variant: Variant) -> Callable[..., None]:
    real, per_warp = np.dtype(variant.precision), shared_bytes(variant)
    example, word = real.type(0), real.itemsize

    def walk(
        chosen: Any, items: int, taken: Any, given: Any, order: Any, shape: Any, terms: Any, out: Any
    ) -> None:
        (size, depth), (rule, units, kind), (outcomes, tallies) = shape, terms, out
        tree, units, own = Tree(*given), Units(*units), cuda.threadIdx.x // LANES * per_warp
        stack = pointer(cuda.shared.array(0, np.int32, alignment=16), own // 4)
        derivatives = pointer(cuda.shared.array(0, real, alignment=16), (own + 4 * _INTEGERS) // word)
        positions, tile = pointer(derivatives, _DERIVATIVES), pointer(derivatives, _DERIVATIVES + _POSITIONS)
        while True:
            item = cuda.shfl_sync(ALL, atomic_add(taken, 1) if cuda.laneid == 0 else i32(0), 0)
            if item >= items:
                return
            first, tally = i32(LANES * chosen[item]), local(TALLIES, i32(0))
            held = i32(min(LANES, size - first))
            is_left = cuda.laneid < held
            lanes_left = lanes_with(is_left)
            while lanes_left:  # With the ballot in this line, the walk spills more.
                is_member, row, frame, mean_gap = _next_part(tree.rows, first, is_left, size)
                is_left = is_left and not is_member
                target, sums = local(BODY, example), local(SUMS, example)
                body = body_of(row, frame, units, cuda.laneid, kind)
                put(target, body)
                x, y, z = body[:3]
                put(pointer(positions, 4 * cuda.laneid), (-x - x, -y - y, -z - z, x * x + y * y + z * z))
                limits = limits_of(
                    Rule(*rule), frame.scale, mean_gap, math.sqrt(warps.most(x * x + y * y + z * z))
                )

                job = sums, target, tile, tree, frame, units, kind
                met = held + _walk(stack, derivatives, depth, first, limits, job, tally)
                add_far(sums, target, derivatives, kind)

                # The group itself comes last, so that the small terms are not lost beside its own.
                i, blanking = blank_beyond(held, units)
                source = body_of(pointer(tree.rows, COLUMNS * (first + i)), frame, blanking, i, kind)
                put(pointer(tile, BODY * cuda.laneid), source)
                sum_labelled(sums, target, tile, target, tile, held)
                tally[PAIRS] += held

                if is_member:
                    totals, i = local(6, 0.0), first + cuda.laneid
                    collect(totals, sums, target, 1)
                    outcome = pointer(outcomes, OUTCOME * order[i])
                    finish(outcome, totals, pointer(tree.rows, COLUMNS * i), frame.scale, units, met)
                cuda.syncwarp()
                lanes_left = lanes_with(is_left)
            if cuda.laneid == 0:
                for entry in range(TALLIES):
                    tallies[TALLIES * (first // LANES) + entry] = tally[entry]

    return walk
