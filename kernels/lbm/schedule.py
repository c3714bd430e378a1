"""A run as a sequence of passes, whichever back end makes them."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from kernelsweep import Run
from kernelsweep.interface import perform

from .box import FAILED_AT, Box
from .checks import NEVER, Fields, Result, probe
from .plain import Window

Launch = Callable[[], None]

# A long run looks this often, in cell updates, for a failure that makes the rest of it pointless.
_WATCH = {"numpy": 2e7, "cupy": 2e10}


class Engine(Protocol):
    """`side` is the number of the state that a launch reads."""

    def starter(self) -> Launch:
        """Fills state 0, and the codes."""

    def stepper(self, side: int, steps: int) -> Launch:
        """One pass, into the other state."""

    def observer(self, side: int, window: Window, fields: Fields) -> Launch: ...

    def repeated(self, launches: list[Launch], times: int) -> Launch:
        """The launches in turn, that many times over."""


def schedule(box: Box, engine: Engine) -> Run:
    xp, flow = box.xp, box.flow
    step, window = probe(flow)
    probed = Fields(*(xp.empty((*map(len, window), *own), box.variant.real) for own in ((), (3,))))
    early, side = _passes(box, engine, 0, step)
    early.append(engine.observer(side, window, probed))
    late, side = _passes(box, engine, side, flow.steps - step)
    final = Fields(*box.fields_over(1 - side))
    observe = engine.observer(side, tuple(map(np.arange, flow.size[::-1])), final)
    result, start = Result(final, probed, box.status[FAILED_AT:][:1].reshape(())), engine.starter()

    def reset() -> None:
        box.status.fill(0)
        result.failed_at.fill(NEVER)
        start()

    def run() -> Result:
        perform(early, late, [observe])
        return result

    return Run(run, reset)


def _passes(box: Box, engine: Engine, side: int, steps: int) -> tuple[list[Launch], int]:
    """The launches for some steps, and the side on which they end."""
    each = box.variant.steps_per_pass
    rounds, left = divmod(steps, 2 * each)
    launches = []
    if rounds:
        there_and_back = [engine.stepper(side, each), engine.stepper(1 - side, each)]
        stretch = max(1, int(_WATCH[box.xp.__name__] / max(box.flow.cells, 2**18) / (2 * each)))
        watched, rest = divmod(rounds, stretch)
        whole = engine.repeated(there_and_back, stretch if watched else 0)

        def watch() -> None:
            for _ in range(watched):
                whole()
                if int(box.status[FAILED_AT]) != NEVER:
                    break

        launches += [watch, engine.repeated(there_and_back, rest)]
    for count in [each] * (left // each) + [left % each] * (left % each > 0):
        launches.append(engine.stepper(side, count))
        side = 1 - side
    return launches, side
