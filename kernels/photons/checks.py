"""Whether a run is right: its books must balance exactly, and its scores agree with the reference's."""

import math
from typing import NamedTuple

import numpy as np

from kernelsweep import Wrong

from . import ledger, scores
from .job import Job
from .result import Result

LIMIT = 6.0  # Standard errors.
# With it, the limit is Bernstein's bound for a chance of 3e-8, which holds for rare events too.
_RARE = 2.0


class Expected(NamedTuple):
    histories: int  # That the run must have.
    sample_size: int
    mean: np.ndarray
    variance: np.ndarray
    largest: np.ndarray


def expect(job: Job) -> Expected:
    from . import plain

    mean, variance, largest = plain.simulate(job.scene)
    largest = np.maximum(largest, scores.scales(float(job.scene.beam.spectrum.energies[-1])))
    # A run only estimates the squares, and this bounds the variance of any estimate.
    variance[scores.SQUARES] = mean[scores.SQUARES] * largest[scores.SQUARES]
    return Expected(job.histories, plain.HISTORIES, mean, variance, largest)


def require_balance(result: Result, histories: int) -> None:
    totals = ledger.total(result.ledger)
    if totals.histories != histories:
        raise Wrong(f"it finished {totals.histories:,} of {histories:,} histories")
    deposited, lost = result.energy.sum() * histories, totals.deposited
    if not math.isclose(deposited, lost, rel_tol=1e-12):
        raise Wrong(
            f"energy does not balance: the photons lost {lost:,} eV, and the voxels hold {deposited:,.0f}"
        )


def error(result: Result, expected: Expected) -> float:
    """The largest deviation of a score, in standard errors."""
    require_balance(result, expected.histories)
    means, counts = scores.of_run(result)
    both = 1 / counts + 1 / expected.sample_size
    deviations = abs(means - expected.mean) / (
        np.sqrt(expected.variance * both) + _RARE * expected.largest * both
    )
    worst = deviations.argmax()
    if deviations[worst] > LIMIT:
        raise Wrong(
            f"the {scores.NAMES[worst]} is {means[worst]:.5g} a history, and the reference's "
            f"{expected.mean[worst]:.5g}: {deviations[worst]:.3g} standard errors apart"
        )
    return float(deviations[worst])
