"""Confirms outcomes against a float64 direct sum, on a sample."""

import numpy as np

from kernelsweep.device.arrays import to_host
from kernelsweep.interface import perform

from .layout import Steps
from .samples import Estimate, Lottery
from .solvers import Solver

_MARGIN = 0.97


class Judge:
    def __init__(self, solver: Solver, bounds: np.ndarray) -> None:
        self.solver, self.bounds, self._is_ready = solver, bounds, False

    def finds_finite(self, steps: Steps) -> bool:
        """Runs a whole solution. The sample is drawn from the first finite one."""
        perform(steps)
        rough = to_host(self.solver.outcomes)
        with np.errstate(all="ignore"):
            if not np.isfinite(rough.sum()):
                return False
        if not self._is_ready:
            self.lottery, self._is_ready = Lottery(rough, self.solver.system), True
            self._exact = self.solver.exact(self.lottery.drawn.rows)
        return True

    def estimate(self) -> Estimate:
        """Of the errors in what the solver now holds for the sample."""
        sample = self.lottery.drawn
        return sample.estimate(self.solver.outcomes_of(sample.rows), self._exact)

    def excess(self, errors: np.ndarray) -> float:
        """The worst ratio of an error to its bound."""
        return float((errors / self.bounds).max() / _MARGIN)
