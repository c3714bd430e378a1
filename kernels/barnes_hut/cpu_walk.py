"""The walk on a CPU: one cell at a time, for a group whose targets fill two vectors."""

import math
from typing import Any

from kernelsweep.device.tracing import CPU_LANES
from kernelsweep.device.unrolling import inlined, like, local, pointer

from .cpu_tree import compiled, pointers
from .groups import SPAN, Frame, body_of, finish, gap, put, separation, sphere_of, stage_near
from .interactions import (
    BODY,
    SUMS,
    add_far,
    add_near,
    add_particle,
    add_unless_same,
    collect,
    local_words,
    moment_words,
    near_words,
    translate_far,
)
from .layout import (
    CHILD,
    CHILD_END,
    COLUMNS,
    DEEPEST,
    END,
    FAR,
    GROUP,
    HIGHEST_ORDER,
    LINKS,
    NEAR,
    OUTCOME,
    PAIRS,
    SPHERE,
    START,
    TALLIES,
    VISITS,
)
from .opening import OPEN, SUM_NEAR, SUM_PARTICLES, distances, limits_of, verdict

VECTORS = GROUP // CPU_LANES
TARGETS, GROUP_SUMS = GROUP * BODY, GROUP * SUMS
_STACK = 7 * DEEPEST + 1
_WIDEST = near_words.py_func(HIGHEST_ORDER)
_FAR_WORDS = CPU_LANES * _WIDEST


@inlined
def lane_of(words: Any, each: int, lane: int) -> Any:
    """One target's words, which lie `CPU_LANES` apart."""
    return pointer(words, lane // CPU_LANES * CPU_LANES * each + lane % CPU_LANES)


@inlined
def put_lane(words: Any, numbers: Any) -> None:
    for i in range(len(numbers)):
        words[i * CPU_LANES] = numbers[i]


@inlined
def _is_clear(targets: Any, centre: Any, margin: Any) -> bool:
    two, inside = like(margin, 2), 0
    for vector in range(VECTORS):
        own = lane_of(targets, BODY, vector * CPU_LANES)
        for i in range(CPU_LANES):
            x, y, z = own[i], own[CPU_LANES + i], own[2 * CPU_LANES + i]
            inside |= (
                x * (x - two * centre[0]) + y * (y - two * centre[1]) + z * (z - two * centre[2]) < margin
            )
    return not inside


@inlined
def _add_far_cells(derivatives: Any, waiting: Any, count: int, kind: Any) -> None:
    each = local(_FAR_WORDS, like(kind, 0))
    translate_far(each, waiting, pointer(waiting, SPHERE * CPU_LANES), kind)
    for entry in range(local_words(len(kind))):
        for lane in range(CPU_LANES):
            if lane < count:
                derivatives[entry * CPU_LANES + lane] += each[entry * CPU_LANES + lane]


@inlined
def _walk(sums: Any, targets: Any, first: int, frame: Frame, limits: Any, job: Any, tally: Any) -> int:
    """Gives the number of particles that it met outside the group."""
    tree, units, kind = job
    zero, words = like(kind, 0), moment_words(len(kind))
    slot, waiting, derivatives = local(_WIDEST, zero), local(_FAR_WORDS, zero), local(_FAR_WORDS, zero)
    stack, height, far, met = local(_STACK, 0), 1, 0, 0
    while height:
        height -= 1
        cell = stack[height]
        links = pointer(tree.links, LINKS * cell)
        centre, size = sphere_of(tree, cell, frame, kind)
        is_far, margin = distances(centre, size, limits)
        action = verdict(links, first, is_far, is_far or _is_clear(targets, centre, margin), kind)
        tally[VISITS] += 1
        if action == OPEN:
            for child in range(links[CHILD], links[CHILD_END]):
                stack[height], height = child, height + 1
        elif action == SUM_PARTICLES:
            for i in range(links[START], links[END]):
                if not first <= i < first + GROUP:
                    put(slot, body_of(pointer(tree.rows, COLUMNS * i), frame, units, 0, kind))
                    for lane in range(0, GROUP, CPU_LANES):
                        add_particle(lane_of(sums, SUMS, lane), lane_of(targets, BODY, lane), slot)
                    met += 1
                    tally[PAIRS] += 1
        elif action == SUM_NEAR:
            stage_near(slot, tree, cell, frame, kind)
            for lane in range(0, GROUP, CPU_LANES):
                add_near(lane_of(sums, SUMS, lane), lane_of(targets, BODY, lane), slot, kind)
            met += links[END] - links[START]
            tally[NEAR] += 1
        else:
            put_lane(pointer(waiting, far), (centre[0], centre[1], centre[2], size))
            for i in range(words):
                waiting[(SPHERE + i) * CPU_LANES + far] = tree.moments[words * cell + i]
            met, far = met + links[END] - links[START], far + 1
            tally[FAR] += 1
        if far == CPU_LANES or (far and not height):
            _add_far_cells(derivatives, waiting, far, kind)
            far = 0
    for entry in range(local_words(len(kind))):
        slot[entry] = 0
        for lane in range(CPU_LANES):
            slot[entry] += derivatives[entry * CPU_LANES + lane]
    for lane in range(0, GROUP, CPU_LANES):
        add_far(lane_of(sums, SUMS, lane), lane_of(targets, BODY, lane), slot, kind)
    return met


@inlined
def _next_part(rows: Any, first: int, left: int, size: int) -> Any:
    """Of the lanes `left`, those near the anchor, whose gap is smallest. Also their frame and mean gap."""
    unit, anchor, members, count, gaps = math.inf, 0, 0, 0, 0.0
    for lane in range(GROUP):
        if left >> lane & 1 and gap(rows, first + lane, size) < unit:
            unit, anchor = gap(rows, first + lane, size), lane
    low, high = local(3, math.inf), local(3, -math.inf)
    for lane in range(GROUP):
        row = pointer(rows, COLUMNS * (first + lane))
        if left >> lane & 1 and separation(row, pointer(rows, COLUMNS * (first + anchor))) <= SPAN * unit:
            members, count = members | 1 << lane, count + 1
            gaps += min(gap(rows, first + lane, size), SPAN * unit)
            for axis in range(3):
                low[axis], high[axis] = min(low[axis], row[axis]), max(high[axis], row[axis])
    origin = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (low[2] + high[2]) / 2
    return members, anchor, Frame(origin, 1 / unit), gaps / count


@compiled
def walk(
    start: int, end: int, chosen: Any, whole: Any, order: Any, rule: Any, units: Any, kind: Any, out: Any
) -> None:
    tree, size, zero = pointers(whole), order.size, like(kind, 0)
    outcomes, tallies = pointer(out[0], 0), pointer(out[1], 0)
    for item in range(start, end):
        first, tally = GROUP * chosen[item], pointer(tallies, TALLIES * chosen[item])
        held = min(GROUP, size - first)
        left = (1 << held) - 1
        tally[PAIRS] = tally[NEAR] = tally[FAR] = tally[VISITS] = 0
        while left:
            members, anchor, frame, mean_gap = _next_part(tree.rows, first, left, size)
            left ^= members
            targets, sums, slot, radius = (
                local(TARGETS, zero),
                local(GROUP_SUMS, zero),
                local(BODY, zero),
                zero,
            )
            for lane in range(GROUP):  # The others stand in for the anchor.
                own = lane if members >> lane & 1 else anchor
                body = body_of(pointer(tree.rows, COLUMNS * (first + own)), frame, units, own, kind)
                put_lane(lane_of(targets, BODY, lane), body)
                radius = max(radius, math.sqrt(body[0] * body[0] + body[1] * body[1] + body[2] * body[2]))
            limits = limits_of(rule, frame.scale, mean_gap, radius)
            met = held + _walk(sums, targets, first, frame, limits, (tree, units, kind), tally)
            for i in range(held):  # Last, so that the small terms are not lost beside these.
                put(slot, body_of(pointer(tree.rows, COLUMNS * (first + i)), frame, units, i, kind))
                for lane in range(0, GROUP, CPU_LANES):
                    target = lane_of(targets, BODY, lane)
                    add_unless_same(lane_of(sums, SUMS, lane), target, slot, target, slot)
            tally[PAIRS] += held
            for lane in range(GROUP):
                if members >> lane & 1:
                    totals, row = local(6, 0.0), pointer(tree.rows, COLUMNS * (first + lane))
                    collect(totals, lane_of(sums, SUMS, lane), lane_of(targets, BODY, lane), CPU_LANES)
                    finish(
                        pointer(outcomes, OUTCOME * order[first + lane]), totals, row, frame.scale, units, met
                    )
