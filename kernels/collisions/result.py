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


def require_stable(velocity: np.ndarray, job: Job) -> None:
    fastest, first = (float(np.abs(each).max(initial=0)) for each in (velocity, job.records[:, VX : VY + 1]))
    has_run_away = job.steps > 1 and fastest * job.law.time_step > 2 * _RUNAWAY and fastest > _RUNAWAY * first
    if has_run_away or not fastest < np.finfo(np.float32).max:
        raise Refused(
            "the velocities grow without bound. Lower `time_step`, `spring`, `damping` or `shear`, or raise "
            "the masses: the default law suits masses from 1 up, and discs with up to a dozen contacts"
        )


def dataset(result: Result, job: Job) -> "xarray.Dataset":
    import xarray

    require_stable(result.velocity, job)
    vector, length = ("disc", "axis"), "half the box's edge"
    variables = {
        "position": (vector, result.position, "position", length),
        "velocity": (vector, result.velocity, "velocity", f"{length} / time unit"),
        "contacts": ("disc", result.contacts, "contacts in the last step", "1"),
        "radius": ("disc", job.records[:, RADIUS], "radius", length),
        "mass": ("disc", job.records[:, MASS], "mass", "1"),
    }
    return xarray.Dataset(
        {name: (v[0], np.array(v[1]), {"long_name": v[2], "units": v[3]}) for name, v in variables.items()},
        {"axis": ["x", "y"]},
        {"size": job.size},
    )
