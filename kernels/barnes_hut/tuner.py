"""Finds the cheapest opening rule that keeps a sample's errors within bounds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .layout import Rule

# The ladder of itolsq.
_LOWEST, _STEP = 1.2, 1.1
# A reach of 1 is about this many gaps at a force tolerance of 1e-3. A force's error falls as this power.
_REACH, _REACH_POWER, _REACHES = 3.6, -1 / 9, (1.0, 1.25, 0.75)


class Trial(NamedTuple):
    rule: Rule
    errors: np.ndarray
    excess: float  # The worst ratio of an error to its bound.
    cost: float  # In pair interactions for each particle.


def costs(order: int) -> np.ndarray:
    """Of each of a walk's tallies, in pair interactions: from the instructions of the GPU's programs."""
    return np.array([1, 1.5 + 0.15 * order**2, 0.1 + 0.035 * order**2, 0.2])


def first_guess(bounds: np.ndarray, order: int, epssq: float | None, reach: float | None) -> Rule:
    itolsq = max(_LOWEST, (bounds[1] / 0.02) ** (-2 / (order + 1)) * 0.9)
    usual = _REACH * (bounds[0] / 1e-3) ** _REACH_POWER if epssq is None else 0.0
    return Rule(float(itolsq), epssq or 0.0, float(usual if reach is None else reach))


def search(attempt: Callable[[Rule], Trial], guess: Rule, order: int, highest: float, vary_reach: bool) -> Trial:
    """The cheapest trial that passed, or else the one that came closest."""
    trials: list[Trial] = []
    top = math.floor(math.log(highest / _LOWEST, _STEP))
    rung, cheapest = round(math.log(guess.itolsq / _LOWEST, _STEP)), math.inf
    for factor in _REACHES if vary_reach else (1.0,):
        failed, passed = -1, top + 1
        while passed - failed > 1:
            rung = min(max(rung, failed + 1), passed - 1)
            trial = attempt(guess._replace(itolsq=_LOWEST * _STEP**rung, reach=guess.reach * factor))
            trials.append(trial)
            if trial.excess <= 1:
                passed, cheapest = rung, min(cheapest, trial.cost)
            elif trial.cost >= cheapest or trial.excess == math.inf:
                break
            else:
                failed = rung
            # An error falls about as this power of itolsq.
            rung += round(np.clip(math.log(max(trial.excess, 1e-9), _STEP) / (order / 2 + 0.5), -8, 8))
        if cheapest == math.inf:
            break
    return min(trials, key=lambda trial: (max(trial.excess, 1), trial.cost))
