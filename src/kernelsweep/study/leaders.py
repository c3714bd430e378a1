"""Which variants of a problem are so close to the fastest that they must be timed again, side by side."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from kernelsweep.study.config import Measure
from kernelsweep.study.identity import Point
from kernelsweep.study.question import Question
from kernelsweep.variables import USABLE

FEWEST_ROUNDS = 5

# How far behind the fastest a variant can fall by bad luck alone: a factor, and seconds.
_REACH = {"cuda": (1.1, 0.5e-6), "cpu": (2, 0)}


class Stored(NamedTuple):
    """What planning and rematches need of a point's newest record."""

    moment: int  # When it was measured, in microseconds. An addendum names the record by this.
    status: str
    device: str
    backend: str
    timer: str
    seconds: float
    error: float
    wall_seconds: float
    compile_seconds: float
    versions: str
    rematch_id: str = ""
    rematch_message: str | None = None
    profile: str = ""
    counter_message: str = ""


@cache
def software(backend: str, versions: str) -> tuple[str, ...]:
    """Those of a record's `versions` that bear on its time. Only points that share them compete."""
    unrelated = ("kernelsweep", *(("cupy", "numba-cuda") if backend == "cpu" else ()))
    return tuple(each for each in versions.split(", ") if each and not each.startswith(unrelated))


def rematches_due(
    variants: list[Point],
    stored: Mapping[str, Stored],
    measure: Measure,
    question: Question,
    retry: bool = False,
) -> list[list[Point]]:
    """For each device model and software, the leaders among one problem's variants, unless they have met.

    A rematch that was called off counts as held, unless failures are to be tried again.
    """
    by_device = defaultdict(list)
    for point in variants:
        if (record := stored.get(point.id)) and record.status in USABLE and question.admits(record.error):
            by_device[record.device, software(record.backend, record.versions)].append(point)
    due = []
    for points in by_device.values():
        leaders = _leaders(sorted(points, key=lambda p: stored[p.id].seconds), stored, measure, question)
        records = [stored[point.id] for point in leaders]
        met = {"" if retry and record.rematch_message else record.rematch_id for record in records}
        if len(leaders) > 1 and (len(met) > 1 or "" in met):
            due.append(leaders)
    return due


def _leaders(
    ranked: list[Point], stored: Mapping[str, Stored], measure: Measure, question: Question
) -> list[Point]:
    """As many as are asked for, and as fit in one point's time limit. A close baseline is among them."""
    fastest = stored[ranked[0].id]
    factor, slack = _REACH[fastest.backend]
    close = [point for point in ranked if stored[point.id].seconds <= fastest.seconds * factor + slack]
    if len(close) > measure.leaders > 2:
        for i in question.baselines(ranked[0].target, [point.tuning for point in ranked])[:1]:
            if 2 < i < len(close):
                close.insert(2, close.pop(i))
    leaders, cost = [], 0.0
    for point in close[: measure.leaders]:
        if not (cost := cost + FEWEST_ROUNDS * stored[point.id].wall_seconds) <= measure.timeout:
            break
        leaders.append(point)
    return leaders
