"""Finds the cheapest opening rule that keeps the errors within their bounds.

A few particles may hold most of an error, and a direct sum affords too few to find them. So a rule is
compared with a much finer one on thousands, and only the finer one with the direct sum. The two distances
add up to a bound.
"""

import math
from typing import NamedTuple

import numpy as np

from kernelsweep.device.arrays import to_host
from kernelsweep.interface import perform

from .judge import Judge
from .layout import Rule
from .solvers import Octree

ROUGH = Rule(1.2, 0.0, 2.0)
_STEP, _LONGEST_JUMP = 1.1, 8  # Of the ladder of itolsq, which starts at the rough rule's.
# The best reach on random dipoles at a force error of 1e-3, its power of that error, and the multiples tried.
_REACH, _REACH_POWER, _REACHES = 3.6, -1 / 9, (1.0, 1.25, 0.75)
_FINER, _FINE_ENOUGH = 3.0, 0.1  # The step to a finer itolsq, and the share of a bound that it may use up.
_ROUNDED = 0.25  # If it uses up more in float32, it is taken in float64.


class Trial(NamedTuple):
    rule: Rule
    errors: np.ndarray
    excess: float  # The worst ratio of an error to its bound.
    cost: float = 0.0  # In pair interactions for each particle.


def costs(order: int) -> np.ndarray:
    """Of each of a walk's tallies, in pair interactions: from the instructions of the GPU's programs."""
    return np.array([1, 1.5 + 0.15 * order**2, 0.1 + 0.035 * order**2, 0.2])


class Tuner:
    """`epssq` and `reach` stay as given. A given `epssq` stands in for the reach."""

    def __init__(self, tree: Octree, judge: Judge, epssq: float | None, reach: float | None) -> None:
        self._tree, self._judge, self._order = tree, judge, tree.variant.order
        self._groups, self._sample = judge.lottery.with_groups(to_host(tree.buffers.order))
        self._reaches = _REACHES if epssq is None and reach is None else (1.0,)
        usual = _REACH * (judge.bounds[0] / 1e-3) ** _REACH_POWER
        itolsq = max(ROUGH.itolsq, 0.9 * (judge.bounds[1] / 0.02) ** (-2 / (self._order + 1)))
        chosen = reach if reach is not None else usual if epssq is None else 0.0
        self._guess = Rule(float(itolsq), epssq or 0.0, float(chosen))

    def best(self, highest: float) -> Trial:
        """The cheapest trial that passed, or else the one that came closest."""
        if not len(self._groups):  # No particle has a dipole.
            return Trial(self._guess, np.zeros(3), 0)
        fine, variant = self._refine(highest), self._tree.variant
        trials, cheapest = [fine], math.inf
        if fine.excess > _ROUNDED and variant.precision == "float32":  # Its many terms round the worse.
            self._tree.summarise(variant._replace(precision="float64"))
            trials, fine = [], self._refine(highest)
            self._tree.summarise(variant)
        if fine.excess > 1:
            return fine
        rung, top = (round(math.log(rule.itolsq / ROUGH.itolsq, _STEP)) for rule in (self._guess, fine.rule))
        for factor in self._reaches:
            failed, passed = -1, top + 1
            while passed - failed > 1:
                rung = min(max(rung, failed + 1), passed - 1)
                itolsq, reach = ROUGH.itolsq * _STEP**rung, self._guess.reach * factor
                trials.append(trial := self._try(self._guess._replace(itolsq=itolsq, reach=reach)))
                if trial.excess <= 1:
                    passed, cheapest = rung, min(cheapest, trial.cost)
                elif trial.cost >= cheapest:
                    break
                else:
                    failed = rung
                jump = math.log(max(trial.excess, 1e-9), _STEP) / (self._order + 1) * 2  # As errors fall.
                rung += round(np.clip(jump, -_LONGEST_JUMP, _LONGEST_JUMP))
        return min(trials, key=lambda trial: (max(trial.excess, 1), trial.cost))

    def _walk(self, rule: Rule) -> float:
        perform(self._tree.walk(rule, self._groups))
        work = to_host(self._tree.tallies)[self._groups] @ costs(self._order)
        return float(np.average(work, weights=1 / self._sample.chances))

    def _refine(self, highest: float) -> Trial:
        """Makes the rule finer until it is fine enough, or rounding stops its error from falling."""
        itolsq, epssq, reach = self._guess
        rule, before = Rule(max(itolsq, 2 * ROUGH.itolsq), epssq, reach * max(self._reaches) ** 2), math.inf
        while True:
            rule = rule._replace(itolsq=min(rule.itolsq * _FINER, highest))
            cost, self._residual = self._walk(rule), self._judge.estimate()
            excess = self._judge.excess(self._residual.bounds)
            if excess <= _FINE_ENOUGH or not excess < 0.7 * before or rule.itolsq == highest:
                self._fine = self._tree.solver.outcomes_of(self._sample.rows)
                return Trial(rule, self._residual.errors, excess, cost)
            before = excess

    def _try(self, rule: Rule) -> Trial:
        cost = self._walk(rule)
        errors, bounds = self._sample.estimate(self._tree.solver.outcomes_of(self._sample.rows), self._fine)
        excess = self._judge.excess(bounds + self._residual.bounds)
        return Trial(rule, np.hypot(errors, self._residual.errors), excess, cost)
