"""The variants of one problem on one device: the only points that are ranked against each other."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import is_tie
from kernelsweep.study.axes import Value
from kernelsweep.study.question import Question
from kernelsweep.variables import USABLE

SET_UP_NOISE = 0.25


class Contrast(NamedTuple):
    slow: Row
    fast: Row

    @property
    def ratio(self) -> float:
        return self.slow.time / self.fast.time


@dataclass(frozen=True, eq=False)
class Contest:
    problem: dict[str, Value]
    target: str
    device: str
    measured: list[Row]  # The usable points, the fastest first.
    planned: list[Row]  # Every point of the problem on the target, whatever became of it.
    question: Question

    @cached_property
    def rows(self) -> list[Row]:
        """Those that may win, as they are within `max_error`."""
        return [row for row in self.measured if self.question.admits(row["error"])]

    @property
    def best(self) -> Row:
        return self.rows[0]

    @cached_property
    def ties(self) -> list[Row]:
        """The other variants that the measurements cannot tell from the best."""
        return [row for row in self.rows[1:] if is_tie(self.best, row)]

    @cached_property
    def baseline(self) -> Row | None:
        """The variant that gains refer to, if the grid has it. It may have failed."""
        named = self.question.named_baseline(self.target)
        shared = [
            name
            for name in self.question.allocating
            if name in self.question.defaults.get(self.target, {}).keys() - named.keys()
        ]
        alike = [
            row
            for row in (self.planned[i] for i in self.question.baselines(self.target, self.planned))
            if row["device"] in (self.device, "") and all(row.get(n) == self.best.get(n) for n in shared)
        ]
        return min(alike, key=lambda row: row.time if row["status"] in USABLE else math.inf, default=None)

    @property
    def timed_baseline(self) -> Row | None:
        return self.baseline if self.baseline and self.baseline["status"] in USABLE else None

    @property
    def gain(self) -> float | None:
        return self.timed_baseline.time / self.best.time if self.timed_baseline else None

    @cached_property
    def best_end_to_end(self) -> Row:
        """Set-up is timed once, so among totals that its noise cannot tell apart, the fastest kernel."""
        least = min(map(end_to_end, self.rows))
        return next(row for row in self.rows if not end_to_end(row) > least * (1 + SET_UP_NOISE))

    @property
    def on_gpu(self) -> bool:
        return bool(self.measured[0]["backend"] == "cuda")


def end_to_end(row: Row) -> float:
    """From inputs on the host to the result on the host, in a process that has run the kernel before.

    NaN for a program, whose set-up is not timed apart.
    """
    return float(row["setup_seconds"] + row["seconds"] + row["fetch_seconds"])


def from_cold_start(row: Row) -> float:
    """The same in a new process, without compilation."""
    context = 0 if math.isnan(row["context_seconds"]) else row["context_seconds"]
    return float(context + row["setup_seconds"] + row["first_call_seconds"] + row["fetch_seconds"])
