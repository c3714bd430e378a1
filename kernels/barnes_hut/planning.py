"""From what the user asked for to a run: chooses the method and its settings, and confirms them."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kernelsweep import Refused, Run
from kernelsweep.device.arrays import to_host

from . import tuner
from .errors import Sample
from .layout import Rule, Steps
from .result import Result, Settings
from .solvers import Octree, Solver, perform
from .system import System
from .variant import Request, Variant

if TYPE_CHECKING:
    from .on_cpu import Cpu
    from .on_gpu import Gpu

_MARGIN = 0.92  # Of a tolerance. Another sample of the same particles should agree that it is met.
_HIGHEST_ITOLSQ, _LAST_RESORT = 24, 400  # While there is another variant to try, and for the last one.


class Plan(NamedTuple):
    stages: dict[str, Steps]
    tallies: object
    settings: Settings
    excess: float  # The worst ratio of an error to its bound.
    cost: float = 0.0


def set_up(engine: "Cpu | Gpu", system: System, request: Request) -> Run:
    solver = Solver(engine, system)
    plan = _choose(solver, request)
    energy = engine.xp.zeros(())
    if plan.stages:
        plan.stages[list(plan.stages)[-1]] += engine.add_energy(solver.outcomes, energy)
    result = Result(solver.outcomes, energy, plan.tallies, engine.xp.asarray(np.array(plan.settings, float)))

    def run() -> Result:
        perform(*plan.stages.values())
        return result

    return Run(run, stages={name: partial(perform, steps) for name, steps in plan.stages.items()})


def _choose(solver: Solver, request: Request) -> Plan:
    size, is_free = solver.system.size, request.method == "auto"
    if not size:
        return Plan({}, solver.xp.zeros((0, 4), np.int32), Settings(), 0)
    judge, closest = _Judge(solver, request), np.inf
    is_small = size <= solver.engine.largest_direct
    plans = [] if request.method == "direct" or (is_free and is_small) else [_trees(solver, request, judge)]
    if request.method == "direct" or (is_free and (is_small or request.itolsq is None)):
        plans.append(_direct_sums(solver, request, judge))
    for candidates in plans:
        for plan in candidates:
            closest = min(closest, plan.excess)
            if plan.excess <= 1:
                if not is_free or request.itolsq is not None or plan.cost <= size:
                    return plan
                break  # The direct sum is quicker.
    if closest == np.inf:
        raise Refused(
            f"the forces overflow {request.variants[-1].precision}: some particles are far too close for it"
        )
    raise Refused(
        f"the error stays {closest:.2g} times the tolerance with these settings. "
        "Raise `tolerance`, or leave `precision`, `order` and `method` to the solver"
    )


class _Judge:
    """Compares outcomes with a float64 direct sum, on a sample that it draws from the first finite ones."""

    def __init__(self, solver: Solver, request: Request) -> None:
        self.solver, self.request, self.is_ready = solver, request, False

    def prepare(self, steps: Steps) -> bool:
        """Runs a whole solution, and says whether it is finite."""
        solver = self.solver
        perform(steps)
        rough = to_host(solver.outcomes)
        if not np.isfinite(rough.sum()):
            return False
        if not self.is_ready:
            self.sample = Sample.draw(rough, solver.system.active, solver.system.scale)
            self.exact = solver.exact(self.sample.rows) if len(self.sample.rows) else rough[:0]
            self.rows, self.is_ready = solver.upload(self.sample.rows), True
        return True

    def errors(self) -> tuple[np.ndarray, float]:
        errors, bounds = self.sample.errors(to_host(self.solver.outcomes[self.rows]), self.exact)
        return errors, float((bounds / self.request.bounds).max() / _MARGIN)


def _direct_sums(solver: Solver, request: Request, judge: _Judge) -> Iterator[Plan]:
    for precision in dict.fromkeys(variant.precision for variant in request.variants):
        steps = solver.direct(np.arange(solver.system.size), precision, solver.outcomes)
        if judge.prepare(steps):
            errors, excess = judge.errors()
            settings = Settings(*errors, bits=8 * np.dtype(precision).itemsize)
            yield Plan({"direct": steps}, solver.xp.zeros((0, 4), np.int32), settings, excess)


def _trees(solver: Solver, request: Request, judge: _Judge) -> Iterator[Plan]:
    tree = Octree(solver, request.leaf_size, request.depth_limit)
    for variant in request.variants:
        tree.summarise(variant)
        if request.itolsq is not None:
            rule = Rule(request.itolsq, request.epssq or 0.0, request.reach or 0.0)
            if judge.prepare(tree.walk(rule)):
                yield _plan(tree, variant, tuner.Trial(rule, judge.errors()[0], 0, 0))
            continue
        guess = tuner.first_guess(request.bounds, variant.order, request.epssq, request.reach)
        # The sample needs only rough outcomes.
        if judge.prepare(tree.walk(guess._replace(itolsq=1.2, reach=min(guess.reach, 2.0)))):
            highest = _LAST_RESORT if variant == request.variants[-1] else _HIGHEST_ITOLSQ
            attempt = partial(_attempt, tree, judge, tree.groups_of(judge.sample.rows))
            is_open = request.epssq is None and request.reach is None
            yield _plan(tree, variant, tuner.search(attempt, guess, variant.order, highest, is_open))


def _attempt(tree: Octree, judge: _Judge, groups: np.ndarray, rule: Rule) -> tuner.Trial:
    if not len(groups):  # No particle has a dipole.
        return tuner.Trial(rule, np.zeros(3), 0, 0)
    perform(tree.walk(rule, groups))
    work = to_host(tree.tallies)[groups] @ tuner.costs(tree.variant.order)
    return tuner.Trial(rule, *judge.errors(), float(np.average(work, weights=1 / judge.sample.chances)))


def _plan(tree: Octree, variant: Variant, trial: tuner.Trial) -> Plan:
    bits, depth = 8 * np.dtype(variant.precision).itemsize, len(tree.counts) - 1
    settings = Settings(*trial.errors, bits, variant.order, *trial.rule, tree.cells, depth)
    return Plan(tree.stages | {"walk": tree.walk(trial.rule)}, tree.tallies, settings, trial.excess, trial.cost)
