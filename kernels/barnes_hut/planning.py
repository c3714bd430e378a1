"""From what the user asked for to a run: chooses the method and its settings, and confirms them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kernelsweep import Refused, Run

from .judge import Judge
from .layout import TALLIES, Rule, Steps
from .result import Result, Settings
from .solvers import Octree, Solver
from .system import System
from .tuner import ROUGH, Trial, Tuner
from .variant import Request

if TYPE_CHECKING:
    from .on_cpu import Cpu
    from .on_gpu import Gpu

_HIGHEST_ITOLSQ, _LAST_RESORT = 100.0, 1000.0  # While there is another variant to try, and for the last one.


class Plan(NamedTuple):
    stages: dict[str, Steps]
    settings: Settings
    excess: float
    tallies: Any = None
    cost: float = 0.0


def set_up(engine: "Cpu | Gpu", system: System, request: Request) -> Run:
    solver = Solver(engine, system)
    plan = _choose(solver, request)
    energy = engine.xp.zeros(())
    if plan.stages:
        plan.stages[list(plan.stages)[-1]] += engine.add_energy(solver.outcomes, energy)
    tallies = engine.xp.zeros((1, TALLIES), np.int32) if plan.tallies is None else plan.tallies
    result = Result(solver.outcomes, energy, tallies, engine.xp.asarray(np.array(plan.settings, float)))
    return Run.in_stages(plan.stages, result)


def _choose(solver: Solver, request: Request) -> Plan:
    size, judge, closest = solver.system.size, Judge(solver, request.bounds), np.inf
    if not size:
        return Plan({}, Settings(), 0)
    is_free = request.method == "auto" and request.itolsq is None
    is_direct = request.method == "direct" or (is_free and size <= solver.engine.largest_direct)
    for plan in () if is_direct else _trees(solver, request, judge):
        closest = min(closest, plan.excess)
        if is_direct := is_free and plan.cost > size:  # At this accuracy, the tree saves nothing.
            break
        if plan.excess <= 1:
            return plan
    for plan in _direct_sums(solver, request, judge) if is_direct else ():
        closest = min(closest, plan.excess)
        if plan.excess <= 1:
            return plan
    if closest == np.inf:
        raise Refused(
            f"the forces are out of the range of {request.variants[-1].precision}: "
            "some particles are far too close, or their dipoles far too unequal"
        )
    raise Refused(
        f"the error stays {closest:.2g} times the tolerance with these settings. "
        + ("Raise `tolerance`" if is_direct else "Raise `tolerance`, or give `method=direct`")
        + (", or leave out `precision` and `order`" if request.precision or request.order else "")
    )


def _direct_sums(solver: Solver, request: Request, judge: Judge) -> Iterator[Plan]:
    for precision in dict.fromkeys(variant.precision for variant in request.variants):
        steps = solver.direct(np.arange(solver.system.size), precision, solver.outcomes)
        if judge.finds_finite(steps):
            errors, bounds = judge.estimate()
            settings = Settings(_bits(precision), 0, 0, 0, 0, 0, 0, *errors)
            yield Plan({"direct": steps}, settings, judge.excess(bounds))


def _trees(solver: Solver, request: Request, judge: Judge) -> Iterator[Plan]:
    tree = Octree(solver, request.leaf_size, request.depth_limit)
    given = Rule(request.itolsq, request.epssq or 0.0, request.reach or 0.0) if request.itolsq else None
    for variant in request.variants:
        tree.summarise(variant)
        if not judge.finds_finite(tree.walk(given or ROUGH)):
            continue
        if given:
            trial = Trial(given, judge.estimate().errors, 0)
        else:
            highest = _LAST_RESORT if variant == request.variants[-1] else _HIGHEST_ITOLSQ
            trial = Tuner(tree, judge, request.epssq, request.reach).best(highest)
        shape = tree.cells, len(tree.counts) - 1
        settings = Settings(_bits(variant.precision), variant.order, *shape, *trial.rule, *trial.errors)
        yield Plan(
            tree.stages | {"walk": tree.walk(trial.rule)}, settings, trial.excess, tree.tallies, trial.cost
        )


def _bits(precision: str) -> int:
    return 8 * np.dtype(precision).itemsize
