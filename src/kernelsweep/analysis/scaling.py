"""The best time along a problem axis, and where one device overtakes another on it."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from kernelsweep.analysis.contest import SET_UP_NOISE, Contest, end_to_end
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.ties import is_tie
from kernelsweep.analysis.tracks import Track, is_number
from kernelsweep.study.axes import Value


@dataclass(frozen=True)
class Curve:
    """One device's contests along a problem axis, with the other problem axes held."""

    axis: str
    held: dict[str, Value]
    contests: dict[float, Contest]  # In rising order.

    @property
    def first(self) -> Contest:
        return next(iter(self.contests.values()))

    @cached_property
    def track(self) -> Track:
        return Track(self.axis, {x: contest.best for x, contest in self.contests.items()})

    @cached_property
    def with_transfers(self) -> dict[float, float]:
        """Set-up is timed once and can stall, so a size's is taken as no longer than any larger size's."""
        costs, least = {}, math.inf
        for x, contest in reversed(self.contests.items()):
            row = contest.best_end_to_end
            least = min(least, end_to_end(row) - row["seconds"])
            costs[x] = row["seconds"] + (
                least if self.track.law.power.exponent > 0 else end_to_end(row) - row["seconds"]
            )
        return costs

    def dropouts(self, axes: list[str]) -> list[float]:
        """The values at which a neighbour's winner gave no time, or was too inexact."""

        def lost(winner: Contest, contest: Contest) -> bool:
            same = [row for row in contest.planned if all(row[name] == winner.best[name] for name in axes)]
            return bool(same) and same[0] not in contest.rows

        found = set()
        for (x, here), (after, there) in pairwise(self.contests.items()):
            found |= {at for at, pair in ((after, (here, there)), (x, (there, here))) if lost(*pair)}
        return sorted(found)

    def handover(self, axis: str) -> tuple[float, float] | None:
        """If an axis's best value changes just once: the last clear win of one, and the other's first."""
        clear = [
            (x, contest.best[axis])
            for x, contest in self.contests.items()
            if len({row[axis] for row in contest.rows}) > 1
            and all(row[axis] == contest.best[axis] for row in contest.ties)
        ]
        changes = [(x, after) for (x, one), (after, other) in pairwise(clear) if one != other]
        return changes[0] if len(changes) == 1 else None

    def passes(self, contest: Contest) -> bool:
        return self.contests.get(contest.problem[self.axis]) is contest  # type: ignore[arg-type]


@dataclass(frozen=True)
class BreakEven:
    """`at` is where the last lead is taken for good. None: the other never had one."""

    leader: Curve | None  # None: no size tells the two apart.
    at: float | None
    low: float | None  # Where the lead becomes clear, if the two are level below.
    high: float
    speedup: float  # At `high`, the largest size that tells the two apart.
    level_after: bool  # Whether there are larger sizes.


def curves(results: Results, axis: str) -> list[Curve]:
    """Those with several points. Sizes that were given other allocations are no curve, but weak scaling."""
    sources = results.question.derived_from
    allocating = [name for name in results.question.allocating if name in results.varying]
    held_axes = [name for name in results.problem_axes if name != axis and axis not in sources.get(name, ())]
    groups: dict[tuple[Any, ...], dict[Any, Contest]] = {}
    for contest in results.contests:
        if is_number(x := contest.problem[axis]) and x > 0:  # type: ignore[operator]
            held = tuple([contest.problem[name] for name in held_axes])
            allocations = (
                frozenset(tuple([row[name] for name in allocating]) for row in contest.planned)
                if allocating
                else None
            )
            groups.setdefault((held, contest.target, contest.device, allocations), {})[x] = contest
    return [
        Curve(axis, dict(zip(held_axes, key[0], strict=True)), dict(sorted(group.items())))
        for key, group in groups.items()
        if len(group) > 1
    ]


def break_even(one: Curve, other: Curve, transfers: bool) -> BreakEven | None:
    sizes = [size for size in one.contests if size in other.contests]
    if len(sizes) < 2 or (transfers and math.isnan(end_to_end(one.first.best))):
        return None
    if transfers:
        leads = [math.log(other.with_transfers[size] / one.with_transfers[size]) for size in sizes]
        clear = [i for i, lead in enumerate(leads) if abs(lead) > math.log1p(SET_UP_NOISE)]
    else:
        pairs = [(one.contests[size].best, other.contests[size].best) for size in sizes]
        leads = [math.log(theirs["seconds"] / ours["seconds"]) for ours, theirs in pairs]
        clear = [i for i, pair in enumerate(pairs) if not is_tie(*pair)]
    if not clear:
        return BreakEven(None, None, None, sizes[-1], 1, True)
    last = clear[-1]
    sign, at = math.copysign(1, leads[last]), None
    behind = [i for i in range(last) if sign * leads[i] <= 0]
    if set(behind) & set(clear):
        # Between the two sizes around the crossing, both times are taken as powers of the size.
        i = behind[-1]
        at = sizes[i] * (sizes[i + 1] / sizes[i]) ** (leads[i] / (leads[i] - leads[i + 1]))
    return BreakEven(
        one if sign > 0 else other,
        at,
        sizes[clear[0]] if clear[0] else None,
        sizes[last],
        math.exp(abs(leads[last])),
        last < len(sizes) - 1,
    )
