"""What a run gives."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kernelsweep import Refused

from .axes import Job
from .records import MASS, RADIUS, VX, VY

if TYPE_CHECKING:
    import xarray

_RUNAWAY = 100  # A disc that crosses the box so often in a step, at so many times any first speed.


class Result(NamedTuple):
    position: Any
    velocity: Any
    contacts: Any  # Of each disc, in the last step.
    before: Any = ()  # After several steps, the records that the last one's contacts started from.
    early: Any = ()  # After many, the positions and velocities of a shorter run.


def _fastest(velocity: np.ndarray) -> float:
    return float(np.maximum(velocity.max(initial=0), -velocity.min(initial=0)))


def require_stable(velocity: np.ndarray, job: Job) -> None:
    fastest = _fastest(velocity)
    crosses_often = job.steps > 1 and fastest * job.law.time_step > 2 * _RUNAWAY
    has_run_away = crosses_often and fastest > _RUNAWAY * _fastest(job.records[:, VX : VY + 1])
    if has_run_away or not fastest < np.finfo(np.float32).max:
        raise Refused(
            "the velocities grow without bound. Lower `time_step`, `spring`, `damping` or `shear`, or raise "
            "the masses: the default law suits masses from 1 up, and discs with up to a dozen contacts"
        )


def dataset(result: Result, job: Job) -> "xarray.Dataset":
    import xarray

    vector, length = ("disc", "axis"), "half the box's edge"
    variables = {
        "position": (vector, result.position, "position", length),
        "velocity": (vector, result.velocity, "velocity", f"{length} / time unit"),
        "contacts": ("disc", result.contacts, "contacts in the last step", "1"),
        "radius": ("disc", job.records[:, RADIUS], "radius", length),
        "mass": ("disc", job.records[:, MASS], "mass", "1"),
    }
    answer = xarray.Dataset(
        {name: (v[0], np.array(v[1]), {"long_name": v[2], "units": v[3]}) for name, v in variables.items()},
        {"axis": ["x", "y"]},
        {"size": job.size},
    )
    require_stable(answer.velocity.values, job)
    return answer
