"""What a run gives, and how it is judged and shown."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kernelsweep import Refused, Wrong

from .axes import Job
from .records import MASS, RADIUS, VX, VY, X, Y

if TYPE_CHECKING:
    import xarray

COMPARED_STEPS = 8  # The motion is chaotic, so a longer run's velocities are compared after so many.
_WHOLE, _PATCH = 2**17, 2**14  # Discs up to which all are compared; and those in each patch of more.
_AGREEING = 0.9  # Of the discs, after several steps. A borderline contact sends the others their own way.
_ULP = 2.0**-24  # Of a position near a wall.


class Result(NamedTuple):
    position: Any
    velocity: Any
    contacts: Any  # Of each disc, in the last step.
    early: Any = ()  # For a longer run, the velocities from a run of `COMPARED_STEPS`.


class Expected(NamedTuple):
    job: Job
    rows: np.ndarray
    velocity: np.ndarray


def _patches(position: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows within a margin of four patches, two of them in corners; and which of those are in one."""
    if len(position) <= _WHOLE:
        return np.arange(len(position)), np.ones(len(position), bool)
    (x, y), beyond = np.ascontiguousarray(position.T), np.full(len(position), np.inf, np.float32)
    for centre in (-1, -1), (1, 1), position[0], position[len(position) // 2]:
        distance = np.maximum(np.abs(x - centre[0]), np.abs(y - centre[1]))
        np.minimum(beyond, distance - np.partition(distance, _PATCH)[_PATCH], out=beyond)
    rows = np.flatnonzero(beyond <= margin)
    return rows, beyond[rows] <= 0


def expect(job: Job) -> Expected:
    from . import plain

    records, steps = job.records, min(job.steps, COMPARED_STEPS)
    largest, fastest = records[:, RADIUS].max(initial=0), np.abs(records[:, VX : VY + 1]).max(initial=0)
    speed = fastest + (steps > 1) * 8 * job.law.spring * largest / records[:, MASS].min(initial=np.inf)
    rows, inner = _patches(records[:, X : Y + 1], steps * (2.1 * largest + 2 * job.law.time_step * speed))
    own = records[rows]
    position, velocity, doubts = own[:, X : Y + 1], own[:, VX : VY + 1], np.zeros(len(own))
    for _ in range(steps if len(own) else 0):
        position, velocity, _, doubts = plain.step(position, velocity, own[:, RADIUS], own[:, MASS], job.law)
    sure = inner & (doubts == 0)
    return Expected(job, rows[sure], velocity[sure])


def require_finite(result: Result, job: Job) -> None:
    if not np.isfinite(result.velocity).all():
        if job.steps == 1:
            raise Wrong("some velocities are not finite")
        raise Refused(
            "the velocities grew without bound. Lower `time_step`, `spring`, `damping` or `shear`, "
            "or raise the masses: these must be small enough for the contacts of the most crowded disc"
        )


def _require_contacts(result: Result, radius: np.ndarray) -> None:
    """Those of the last step, at the result's own positions."""
    from . import plain

    if not (np.abs(result.position) <= (1 - radius)[:, None]).all():
        raise Wrong("a disc is past a wall")
    rows, inner = _patches(result.position, 2.1 * radius.max())
    i, j, doubts = plain.touching(result.position[rows], radius[rows])
    found, counted = result.contacts[rows], plain.per_disc(len(rows), i, j)
    if (bad := np.flatnonzero(inner & (np.abs(found - counted) > doubts))).size:
        raise Wrong(f"row {rows[bad[0]]} has {found[bad[0]]} contacts, and {counted[bad[0]]} by a KD-tree")
    if result.contacts.sum() % 2:
        raise Wrong("a contact was seen by only one of its discs")


def _require_one_step(result: Result, job: Job) -> None:
    """Over all discs: the motion, and that the contacts conserve momentum."""
    from . import plain

    records = job.records
    position, velocity = plain.moved(
        records[:, X : Y + 1], records[:, VX : VY + 1], records[:, RADIUS], job.law
    )
    if np.abs(result.position - position).max() > _ULP:
        raise Wrong("a disc did not move by its velocity")
    mass = records[:, MASS].astype(float)
    if (np.abs(mass @ (result.velocity - velocity)) > 1e-6 * (mass @ np.abs(result.velocity)).sum()).any():
        raise Wrong("the contacts changed the total momentum")


def error(result: Result, expected: Expected) -> float:
    job = expected.job
    if not job.size:
        return 0.0
    require_finite(result, job)
    _require_contacts(result, job.records[:, RADIUS])
    found = (result.early if job.steps > COMPARED_STEPS else result.velocity)[expected.rows]
    gaps, scale = np.abs(found - expected.velocity), np.abs(expected.velocity).max(initial=0) or 1
    if job.steps == 1:
        _require_one_step(result, job)
        return float(gaps.max(initial=0) / scale)
    # In each step, rounding a position otherwise changes a velocity by this much.
    rounding = min(job.steps, COMPARED_STEPS) * _ULP * job.law.spring / job.records[:, MASS].min()
    return float(max(np.quantile(gaps, _AGREEING) - rounding, 0) / scale) if gaps.size else 0.0


def dataset(result: Result, job: Job) -> "xarray.Dataset":
    import xarray

    require_finite(result, job)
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
