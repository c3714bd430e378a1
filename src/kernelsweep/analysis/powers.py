"""Time as a power of an axis: the exponent, and the knees where it changes."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

_MOST_POINTS = 48
_SMOOTH = 0.02  # A curve may stray from a power by this much, however exact its times are.
_BEND = 0.2  # The least change of exponent that is a knee.
_STEP = math.log(1.2)  # The least jump between two parallel lines that is one.


@dataclass(frozen=True)
class Power:
    """time = exp(offset) · x^exponent, for x from `low` to `high`."""

    low: float
    high: float
    exponent: float
    reach: float  # Half the width of the exponent's 95% interval.
    offset: float

    def __call__(self, x: float) -> float:
        return math.exp(self.offset + self.exponent * math.log(x))


@dataclass(frozen=True)
class Knee:
    at: float
    before: Power
    after: Power

    @property
    def bends(self) -> bool:
        """Else the time steps from one line to a parallel one."""
        return abs(self.after.exponent - self.before.exponent) >= _BEND

    @property
    def step(self) -> float:
        return self.after(self.at) / self.before(self.at)


class Law(NamedTuple):
    power: Power  # That which the largest values follow.
    knees: list[Knee]
    stray: float | None  # The last time over the power's, if that one point leaves it.


def fit(xs: ArrayLike, seconds: ArrayLike, noise: float) -> Law:
    """`xs` rise, and are at least two."""
    x, y = _thinned(np.log(np.asarray(xs, float)), np.log(np.asarray(seconds, float)))
    pieces = _pieces(x, y, max(noise, _SMOOTH))
    # One point off a straight run may be the start of a new power, or a failure or a stall.
    strays = len(pieces) > 1 and pieces[-1][1] - pieces[-1][0] == 1 and pieces[-2][1] - pieces[-2][0] >= 3
    pieces = pieces[:-1] if strays else pieces
    # A short piece between two others is the way from one to the next, or a stray point.
    short = [j - i < 3 or x[j] - x[i] < (x[-1] - x[0]) / 5 for i, j in pieces]
    kept = [piece for n, piece in enumerate(pieces) if not short[n] or n in (0, len(pieces) - 1)]
    powers = [_power(x[i : j + 1], y[i : j + 1], noise) for i, j in kept]
    knees = [knee for pair in pairwise(powers) if (knee := _knee(*pair, noise))]
    return Law(powers[-1], knees, math.exp(y[-1]) / powers[-1](math.exp(x[-1])) if strays else None)


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chosen = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_POINTS)).clip(max=len(x) - 1))
    return (x[chosen], y[chosen]) if len(x) > _MOST_POINTS else (x, y)


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The slope, and the sums of squares of the residuals and of x."""
    dx, dy = x - x.mean(), y - y.mean()
    width = max(float(dx @ dx), 1e-300)
    slope = float(dx @ dy) / width
    return slope, max(float(dy @ dy) - slope * slope * width, 0), width


def _pieces(x: np.ndarray, y: np.ndarray, noise: float) -> list[tuple[int, int]]:
    """The first and last point of each straight piece. A further piece must explain more than noise could."""
    price = noise**2 * (10 + 3 * math.log(len(x)))
    best: list[tuple[float, list[tuple[int, int]]]] = [(0, [])]
    for j in range(1, len(x)):
        costs = [best[i][0] + _line(x[i : j + 1], y[i : j + 1])[1] + price for i in range(j)]
        i = int(np.argmin(costs))
        best.append((costs[i], [*best[i][1], (i, j)]))
    return best[-1][1]


def _power(x: np.ndarray, y: np.ndarray, noise: float) -> Power:
    slope, residuals, width = _line(x, y)
    freedom = len(x) - 2
    scatter = stdtrit(freedom, 0.975) * math.sqrt(residuals / freedom) if freedom else 0
    reach = float(max(scatter, 1.96 * noise)) / math.sqrt(width)
    low, high = (float(f"{math.exp(end):.12g}") for end in (x[0], x[-1]))
    return Power(low, high, slope, reach, float(y.mean() - slope * x.mean()))


def _knee(before: Power, after: Power, noise: float) -> Knee | None:
    middle = Knee(math.sqrt(before.high * after.low), before, after)
    change = after.exponent - before.exponent
    if middle.bends and abs(change) > min(before.reach, after.reach) + noise:
        crossing = (before.offset - after.offset) / change
        low, high = math.log(before.high), math.log(after.low)
        # Pieces that share a point cross somewhere beside it.
        if low == high:
            low, high = math.log(before.low), math.log(after.high)
        return Knee(math.exp(min(max(crossing, low), high)), before, after)
    return middle if not middle.bends and abs(math.log(middle.step)) > max(_STEP, 4 * noise) else None
