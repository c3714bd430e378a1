"""The memory of a run, and the order of its passes, on either back end."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelsweep import Refused, Run
from kernelsweep.device.arrays import to_host
from kernelsweep.interface import perform

from .axes import COMPARED_STEPS, Job, Passes, Variant
from .grid import COPIES
from .passes import SUMS, Flags, Giants, Tables, World
from .records import CONTACTS, VX, VY, WORDS, X, Y
from .result import Result
from .tiling import tiling

if TYPE_CHECKING:
    from .on_cpu import Cpu
    from .on_gpu import Gpu


class _Simulation:
    """Step s writes the buffer s % 2. The input stays as it is."""

    def __init__(self, engine: "Cpu | Gpu", job: Job, variant: Variant) -> None:
        self.engine, self.job, self.variant, xp = engine, job, variant, engine.xp
        self.grid, self.fullest, self.giant_count = tiling(job.records, variant, engine.room)
        self.given = xp.asarray(
            np.ascontiguousarray(job.records.T) if variant.layout == "soa" else job.records
        )
        self.buffers = [xp.empty_like(self.given) for _ in range(1 + (job.steps > 1 or engine.needs_copy))]
        starts = 2 * int(self.grid.tiles) ** 2 + 4 & ~3  # One more than the lists, in whole 16 bytes.
        self.tables = Tables(*(xp.empty(size, np.int32) for size in (job.size, starts, COPIES * job.size)))
        room = self.giant_count + 1
        sums = xp.empty(SUMS * job.size if self.giant_count else 1)
        self.giants = Giants(xp.empty(room, np.int32), xp.empty(room * WORDS, np.float32), sums)
        self.deal = engine.deal(self.tables, self.grid)

    def _world(self, source: Any, target: Any, sorts: bool = False, is_last: bool = False) -> World:
        """With arrays in place of the stores."""
        flags = Flags(source is self.given, sorts, is_last, self.giant_count > 0)
        return World(source, target, self.tables, self.giants, self.grid, self.job.law, flags)

    def _solve(self, step: int, is_last: bool) -> Passes:
        source = self.buffers[1 - step % 2] if step or self.engine.needs_copy else self.given
        sorts = self.variant.sort_every > 0 and step % self.variant.sort_every == 0
        world = self._world(source, self.buffers[step % 2], sorts, is_last)
        giants: Passes = (
            [partial(self.giants.places.fill, 0), *self.engine.giants(world)] if self.giant_count else []
        )
        return giants + self.engine.solve_tiles(world, self.fullest)

    def step(self, step: int, is_last: bool) -> Passes:
        return self.deal + self._solve(step, is_last)

    def stages(self, steps: int) -> dict[str, Passes]:
        keys = self.engine.key_input(self._world(self.given, self.buffers[-1]))
        stages = {"keys": keys, "lists": self.deal, "contacts": self._solve(0, steps == 1)}
        if steps > 1:
            stages["later_steps"] = [*self._between(steps), *self.step(steps - 1, True)]
        return stages

    def _between(self, steps: int) -> Passes:
        """The steps between the first and the last. They repeat, so only one period of them is bound."""
        period = math.lcm(2, self.variant.sort_every or 1)
        once = [self.step(step, False) for step in range(1, min(period, steps - 2) + 1)]
        times, rest = divmod(steps - 2, period)
        whole = [self.engine.repeated([each for step in once for each in step], times)] if times else []
        return whole + [each for step in once[:rest] for each in step]

    def result(self, steps: int) -> Result:
        buffers = [each.T if self.variant.layout == "soa" else each for each in self.buffers]
        last, before = buffers[(steps - 1) % 2], buffers[steps % 2] if steps > 1 else ()
        return Result(last[:, X : Y + 1], last[:, VX : VY + 1], last[:, CONTACTS].view(np.int32), before)


def set_up(engine: "Cpu | Gpu", job: Job, variant: Variant) -> Run:
    if not job.size:
        return Run(
            lambda: Result(np.empty((0, 2), np.float32), np.empty((0, 2), np.float32), np.empty(0, np.int32))
        )
    if variant.search == "pairs" and job.size > engine.most_for_pairs:
        raise Refused(f"all pairs of over {engine.most_for_pairs:,} discs take too long: use `search=grid`")
    simulation = _Simulation(engine, job, variant)
    stages, result = simulation.stages(job.steps), simulation.result(job.steps)
    if job.steps > COMPARED_STEPS:
        perform(*simulation.stages(COMPARED_STEPS).values())
        result = result._replace(early=tuple(map(np.array, to_host(simulation.result(COMPARED_STEPS)[:2]))))
    return Run.in_stages(stages, result)
