"""What each tuning axis is worth: the best time that can still be had with each of its values."""

from dataclasses import dataclass

from kernelsweep.analysis.results import Contest, Row, is_tie
from kernelsweep.study.axes import Value


@dataclass(frozen=True)
class Effect:
    axis: str
    best_with: dict[Value, Row]  # The fastest value first.

    @property
    def worst(self) -> Value:
        return list(self.best_with)[-1]

    @property
    def ratio(self) -> float:
        rows = list(self.best_with.values())
        return float(rows[-1]["seconds"] / rows[0]["seconds"])

    @property
    def matters(self) -> bool:
        rows = list(self.best_with.values())
        return not is_tie(rows[0], rows[-1])


def effects(contest: Contest, axes: list[str]) -> list[Effect]:
    """Of the axes that vary in the contest, the one that matters most first."""
    found = []
    for axis in axes:
        best_with: dict[Value, Row] = {}
        for row in contest.rows:
            best_with.setdefault(row[axis], row)
        if len(best_with) > 1:
            found.append(Effect(axis, best_with))
    return sorted(found, key=lambda effect: -effect.ratio)
