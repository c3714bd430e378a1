"""The direct sum on a CPU."""

from typing import Any

from kernelsweep.device.tracing import CPU_LANES
from kernelsweep.device.unrolling import like, local, pointer

from .cpu_tree import compiled
from .cpu_walk import put_lane
from .groups import finish, put, scaled_position, unplaced_body
from .interactions import BODY, LABEL, SUMS, add_unless_same, collect
from .layout import COLUMNS, OUTCOME

_TILE = 256  # Sources between two additions to the float64 totals.
_TARGETS, _SUMS, _TOTALS = CPU_LANES * BODY, CPU_LANES * SUMS, CPU_LANES * 6


@compiled
def direct(
    start: int, end: int, given: Any, chosen: Any, scale: float, units: Any, kind: Any, outcomes: Any
) -> None:
    """An item is a vector of the `chosen` rows."""
    rows, size, zero = pointer(given, 0), len(given), like(kind, 0)
    for first in range(start * CPU_LANES, end * CPU_LANES, CPU_LANES):
        targets, here, sums = local(_TARGETS, zero), local(_TARGETS, 0.0), local(_SUMS, zero)
        source, there, totals, own = (
            local(BODY, zero),
            local(3, 0.0),
            local(_TOTALS, 0.0),
            local(CPU_LANES, 0),
        )
        for lane in range(CPU_LANES):
            own[lane] = chosen[min(first + lane, chosen.size - 1)]
            row = pointer(rows, COLUMNS * own[lane])
            put_lane(pointer(here, lane), scaled_position(row, scale))
            put_lane(pointer(targets, lane), unplaced_body(row, units, 0, kind))
        met = 0
        for tile in range(0, size, _TILE):
            for lane in range(CPU_LANES):
                targets[LABEL * CPU_LANES + lane] = own[lane] - tile
            for i in range(min(_TILE, size - tile)):
                row = pointer(rows, COLUMNS * (tile + i))
                put(there, scaled_position(row, scale))
                put(source, unplaced_body(row, units, i, kind))
                add_unless_same(sums, targets, source, here, there)
                met += 1
            for lane in range(CPU_LANES):
                collect(pointer(totals, 6 * lane), pointer(sums, lane), pointer(targets, lane), CPU_LANES)
        for lane in range(min(CPU_LANES, chosen.size - first)):
            outcome, row = pointer(outcomes, OUTCOME * (first + lane)), pointer(rows, COLUMNS * own[lane])
            finish(outcome, pointer(totals, 6 * lane), row, scale, units, met)
