"""Where a GPU variant keeps a thread's data, and what leaving the registers costs."""

from itertools import filterfalse
from typing import Literal

from kernelsweep.analysis.contest import Contest, Contrast
from kernelsweep.analysis.pareto import exactness
from kernelsweep.analysis.rows import Row

Placement = Literal["registers", "local array", "spills"]


def placement(row: Row) -> Placement | None:
    """None without the compiler's report. Spills are part of local memory, so the rest of it is an array."""
    if row["spill_bytes"] > 0:
        return "spills"
    if row["spill_bytes"] == 0:
        return "local array" if row["local_bytes"] > 0 else "registers"
    return None


def departures(contest: Contest, axes: list[str]) -> list[Contrast]:
    """Each variant with local memory, beside its fastest neighbour that has none and is as exact."""

    if not any(row["local_bytes"] > 0 for row in contest.rows):
        return []

    def others(row: Row, axis: str) -> tuple[object, ...]:
        return (axis, *(row[name] for name in axes if name != axis))

    clean = {
        others(row, axis): row for row in contest.rows[::-1] if placement(row) == "registers" for axis in axes
    }
    found = []
    for row in contest.rows:
        if placement(row) in ("local array", "spills"):
            near = [Contrast(row, clean[key]) for axis in axes if (key := others(row, axis)) in clean]
            found += sorted(filterfalse(exactness, near), key=lambda pair: pair.fast.time)[:1]
    return found
