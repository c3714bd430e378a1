"""What each tuning axis is worth: the best time that can still be had with each of its values."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import bound, is_tie
from kernelsweep.study.axes import Value


@dataclass(frozen=True)
class Effect:
    axis: str
    best_with: dict[Value, Row]  # The fastest value first.

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.best_with.values())

    @cached_property
    def losers(self) -> list[Row]:
        """The best variants of those values that are clearly slower."""
        return [row for row in self.rows if not is_tie(self.rows[0], row)]

    @property
    def worst(self) -> Row:
        return (self.losers or self.rows)[-1]

    @property
    def ratio(self) -> float:
        return self.worst.time / self.rows[0].time

    @property
    def margin(self) -> float:
        """For an axis without losers, the largest share of the time that it could hide."""
        return max(bound(self.rows[0], row) for row in self.rows[1:])


def best_with(rows: list[Row], *axes: str) -> dict[tuple[Value, ...], Row]:
    """For each combination of these axes' values, the first of the rows that has it."""
    found: dict[tuple[Value, ...], Row] = {}
    for row in rows:
        found.setdefault(tuple([row[axis] for axis in axes]), row)
    return found


def effects(contest: Contest, axes: list[str]) -> list[Effect]:
    """Of the axes that vary in the contest, the one that matters most first."""
    found = [
        Effect(axis, {key[0]: row for key, row in best_with(contest.rows, axis).items()}) for axis in axes
    ]
    if len(contest.rows) < math.prod(len(effect.rows) for effect in found):
        variants = best_with(contest.rows, *axes)
        found = [_own_losses(effect, variants, axes) for effect in found]
    return sorted(
        (e for e in found if len(e.rows) > 1), key=lambda effect: (not effect.losers, -effect.ratio)
    )


def _own_losses(effect: Effect, variants: dict[tuple[Value, ...], Row], axes: list[str]) -> Effect:
    """Leaves out a value that the grid pairs only with other settings, which cause most of its loss."""
    best = effect.rows[0]

    def changed(row: Row, value: Value) -> Row | None:
        return variants.get(tuple([value if axis == effect.axis else row[axis] for axis in axes]))

    def is_own(value: Value, row: Row) -> bool:
        without = changed(row, best[effect.axis])
        if without is None or changed(best, value) is not None:
            return True
        return without.time / best.time <= row.time / without.time

    return Effect(effect.axis, {value: row for value, row in effect.best_with.items() if is_own(value, row)})


def plainest(contest: Contest, row: Row, axis: str, axes: list[str]) -> Row:
    """Of the variants with the row's value and about its time, the one most like the best."""
    alike = (
        each
        for each in contest.rows
        if each[axis] == row[axis] and is_tie(row, each) and not is_tie(contest.best, each)
    )
    return min(alike, key=lambda each: sum(each[name] != contest.best[name] for name in axes), default=row)


def elsewhere(contest: Contest, axis: str, axes: list[str]) -> float | None:
    """What an axis typically costs among variants that are otherwise equal, if it does in most such sets.

    An axis that makes no difference at the best settings may still make one at the others.
    """
    others = [name for name in axes if name != axis]
    sets = defaultdict(list)
    for row in contest.rows:
        sets[tuple([row[name] for name in others])].append(row)
    ends = [(rows[0], rows[-1]) for rows in sets.values() if len(rows) > 1]
    clear = [slower.time / faster.time for faster, slower in ends if not is_tie(faster, slower)]
    return statistics.median(clear) if clear and 2 * len(clear) >= len(ends) else None
