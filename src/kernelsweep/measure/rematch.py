"""Times a problem's leaders again, taking turns, and says which of them can be told apart.

Samples from one set-up share its luck: where its memory lies, and what the clocks did just then. So
every turn sets the variant up afresh, and the rounds are the samples.
"""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kernelsweep.study.leaders import FEWEST_ROUNDS

MOST_ROUNDS = 20
BUDGET_SECONDS = 1.0
SMALLEST_GAP = 0.005  # Less than this is a tie, however often it repeats.

_FALSE_ALARMS = 0.02  # How often some pair among identical variants is told apart.
_TRIMMED = 0.2  # At each end: a round in which the machine stalled must not decide.


@dataclass(frozen=True)
class Outcome:
    """In logarithms of time. Two leaders tie unless their `levels` are more than `reach` apart."""

    levels: list[float]
    reach: float
    noise: float  # The standard deviation of one set-up's time.


def judge(rounds: ArrayLike) -> Outcome:
    """`rounds` holds seconds, a row for each leader.

    Yuen's test on trimmed means, with each round's common level taken out and Bonferroni's bound.
    """
    from scipy.special import stdtrit

    logs = np.log(np.asarray(rounds, float))
    leaders, count = logs.shape
    cut = int(_TRIMMED * count)
    kept = count - 2 * cut
    ordered = np.sort(logs - logs.mean(axis=0), axis=1)
    middle = ordered[:, cut : count - cut]
    winsorised = np.clip(ordered, middle[:, :1], middle[:, -1:])
    freedom = (leaders - 1) * (kept - 1)
    variance = count * winsorised.var(axis=1).sum() / (freedom * kept)
    quantile = stdtrit(freedom, 1 - _FALSE_ALARMS / (leaders * (leaders - 1)))
    reach = max(quantile * math.sqrt(2 * variance), SMALLEST_GAP)
    return Outcome(middle.mean(axis=1).tolist(), float(reach), float(np.median(logs.std(axis=1, ddof=1))))


def play(
    turns: Sequence[Callable[[], float]], limit: float, clock: Callable[[], float] = time.monotonic
) -> list[list[float]]:
    """Rounds in shuffled order, until they resolve the smallest gap or the time is spent."""
    rounds: list[list[float]] = [[] for _ in turns]
    shuffler, start = random.Random(0), clock()
    for played in range(1, MOST_ROUNDS + 1):
        for i in shuffler.sample(range(len(turns)), len(turns)):
            rounds[i].append(turns[i]())
        spent = clock() - start
        if played < FEWEST_ROUNDS and spent > limit:
            raise TimeoutError(f"{played} rounds took the whole time limit of {limit:g} s")
        if played >= FEWEST_ROUNDS and (spent > BUDGET_SECONDS or judge(rounds).reach <= SMALLEST_GAP):
            break
    return rounds
