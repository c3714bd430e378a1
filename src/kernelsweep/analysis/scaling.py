"""The best time along the scaling axis, and where a GPU overtakes a CPU on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kernelsweep.analysis.results import Contest, Results, end_to_end
from kernelsweep.study.axes import Value


@dataclass(frozen=True)
class Curve:
    """One device's contests along the scaling axis, with the other problem axes held."""

    held: dict[str, Value]
    contests: dict[float, Contest]  # In rising order.

    @property
    def first(self) -> Contest:
        return next(iter(self.contests.values()))


@dataclass(frozen=True)
class BreakEven:
    """`at` is where the GPU takes the lead for good. None: it leads throughout, or not at the end."""

    at: float | None
    low: float
    high: float
    final_speedup: float


def kernel_alone(contest: Contest) -> float:
    return float(contest.best["seconds"])


def with_transfers(contest: Contest) -> float:
    return end_to_end(contest.best_end_to_end)


def curves(results: Results) -> list[Curve]:
    """Those with more than one point."""
    axis = results.scaling_axis
    groups: dict[tuple[Any, ...], dict[Any, Contest]] = {}
    for contest in results.contests if axis else ():
        held = tuple(item for item in contest.problem.items() if item[0] != axis)
        groups.setdefault((held, contest.target, contest.device), {})[contest.problem[str(axis)]] = contest
    return [
        Curve(dict(key[0]), dict(sorted(group.items()))) for key, group in groups.items() if len(group) > 1
    ]


def break_even(gpu: Curve, cpu: Curve, cost: Callable[[Contest], float]) -> BreakEven | None:
    sizes = [size for size in gpu.contests if size in cpu.contests]
    if len(sizes) < 2:
        return None
    leads = [math.log(cost(cpu.contests[size]) / cost(gpu.contests[size])) for size in sizes]
    behind = [i for i, lead in enumerate(leads) if lead <= 0]
    at = None
    if behind and (i := behind[-1]) < len(sizes) - 1:
        # Between the two sizes around the crossing, both times are taken as powers of the size.
        at = sizes[i] * (sizes[i + 1] / sizes[i]) ** (leads[i] / (leads[i] - leads[i + 1]))
    return BreakEven(at, sizes[0], sizes[-1], math.exp(leads[-1]))
