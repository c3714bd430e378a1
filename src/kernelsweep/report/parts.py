"""What a topic contributes to a report."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from kernelsweep.report.charts.spec import Spec


class Rank(IntEnum):
    """The order in which findings lead a report."""

    ALARM = 0
    WINNER = 1
    CAVEAT = 2
    RACE = 3
    BREAK_EVEN = 4
    PARALLEL = 5
    AXES = 6
    CAUSE = 7
    ACCURACY = 8
    ROOFLINE = 9
    SCALING = 10
    FURTHER = 11
    DETAIL = 12  # Never leads.


@dataclass(frozen=True)
class Finding:
    text: str
    rank: Rank
    anchor: str  # The name of its figure, or of another part of the page.


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    draw: Callable[[], Spec]  # The findings alone need no chart.


Part = Finding | Figure
