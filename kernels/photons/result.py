"""What a run gives."""

from typing import Any, NamedTuple

import numpy as np

from . import ledger
from .job import Job


class Result(NamedTuple):
    energy: Any  # eV for one history, on (z, y, x).
    uncertainty: Any  # Its relative standard error.
    ledger: Any  # The copies of it.
    rounds: Any = 0  # Of a buffer.


class Accounts(NamedTuple):
    """The arrays that a run writes. At its end, the first two turn into the result where they lie."""

    tally: Any
    carries: Any
    ledger: Any
    started: Any  # The count of histories that were handed out.

    @classmethod
    def make(cls, xp: Any, job: Job) -> "Accounts":
        voxels = job.scene.voxels.size
        return cls(*(xp.empty(size, np.uint64) for size in (voxels, voxels, ledger.COPIES * ledger.WIDTH, 1)))

    def clear(self) -> None:
        for array in self:
            array.fill(0)

    def result(self, job: Job) -> Result:
        energy, uncertainty = (each.view(np.float64).reshape(job.scene.voxels.shape) for each in self[:2])
        return Result(energy, uncertainty, self.ledger)
