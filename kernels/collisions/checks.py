"""Judges a result in two ways.

The last step's contacts must follow exactly from the state before them. And the motion, which is chaotic,
must follow the reference's for the first few steps.
"""

from typing import NamedTuple

import numpy as np

from kernelsweep import Wrong

from . import plain
from .axes import COMPARED_STEPS, Job
from .records import MASS, RADIUS, ROW, VX, VY, X, Y
from .result import Result, require_stable

LIMIT = 1e-4
_WHOLE, _PATCH = 2**17, 2**14  # Discs up to which all are compared; and those in each patch of more.
_AGREEING = 0.9  # Of the discs, after several steps. A borderline contact sends the others their own way.
_FEWEST = 3  # Whose median says anything.
_ULP = 2.0**-24  # Of a position near a wall, and relative of any number.


class Expected(NamedTuple):
    job: Job
    rows: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    bounced: np.ndarray  # Whether each has met a wall.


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
    """One step needs no trajectory, as it is the last."""
    records, steps = job.records[: job.size * (job.steps > 1)], min(job.steps, COMPARED_STEPS)
    largest, fastest = records[:, RADIUS].max(initial=0), np.abs(records[:, VX : VY + 1]).max(initial=0)
    speed = fastest + 8 * job.law.spring * largest / records[:, MASS].min(initial=np.inf)
    rows, inner = _patches(records[:, X : Y + 1], steps * (2.1 * largest + 2 * job.law.time_step * speed))
    own = records[rows]
    position, velocity = own[:, X : Y + 1], own[:, VX : VY + 1]
    bounced = np.zeros(len(own), bool)
    for _ in range(steps if len(own) else 0):
        position, velocity, _, _ = plain.step(position, velocity, own[:, RADIUS], own[:, MASS], job.law)
        bounced |= np.abs(position).max(axis=1) == 1 - own[:, RADIUS]
        require_stable(velocity, job)
    return Expected(job, rows[inner], position[inner], velocity[inner], bounced[inner])


def _before(result: Result, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """Where the last step had moved the discs, and their velocities before its contacts."""
    records = job.records
    if job.steps == 1:
        return plain.moved(records[:, X : Y + 1], records[:, VX : VY + 1], records[:, RADIUS], job.law)
    rows = np.ascontiguousarray(result.before[:, ROW]).view(np.int32)
    ordered = result.before[np.argsort(rows)]
    if (ordered[:, ROW].view(np.int32) != np.arange(job.size)).any() or (
        ordered[:, RADIUS:] != records[:, RADIUS:]
    ).any():
        raise Wrong("a disc was lost, or took another's radius or mass")
    return ordered[:, X : Y + 1], ordered[:, VX : VY + 1]


def _last_step_error(result: Result, job: Job) -> float:
    (position, velocity), radius, mass = _before(result, job), job.records[:, RADIUS], job.records[:, MASS]
    if not np.abs(result.position - position).max() <= _ULP or (1 - radius < np.abs(position).T).any():
        raise Wrong("a disc did not move by its velocity, or is past a wall")
    rows, inner = _patches(position, 2.1 * radius.max())
    right = plain.collided(position[rows], velocity[rows], radius[rows], mass[rows], job.law)
    require_stable(right.velocity, job)
    found = result.contacts[rows]
    if (bad := np.flatnonzero(inner & (np.abs(found - right.contacts) > right.doubts))).size:
        raise Wrong(
            f"row {rows[bad[0]]} has {found[bad[0]]} contacts, and {right.contacts[bad[0]]} by a KD-tree"
        )
    if result.contacts.sum() % 2:
        raise Wrong("a contact was seen by only one of its discs")
    weights = mass.astype(float)
    if not (
        np.abs(weights @ (result.velocity - velocity)) <= 1e-6 * (weights @ np.abs(result.velocity)).sum()
    ).all():
        raise Wrong("the contacts changed the total momentum")
    # An overlap is a difference of two lengths, and keeps their rounding however small it is.
    rounding = 8 * _ULP * job.law.spring * radius.max() * right.contacts / mass[rows]
    gaps = (np.abs(result.velocity[rows] - right.velocity).max(axis=1) - rounding)[
        inner & (right.doubts == 0)
    ]
    return float(gaps.max(initial=0) / (np.abs(right.velocity).max() or 1))


def _trajectory_error(position: np.ndarray, velocity: np.ndarray, expected: Expected) -> float:
    """Among all compared discs, and among those that met a wall."""
    (job, rows, *right, bounced), steps = expected, min(expected.job.steps, COMPARED_STEPS)
    speed, radius = np.abs(expected.velocity).max(), job.records[rows, RADIUS]
    # In each step, rounding a position otherwise changes a velocity by this much.
    drift = 2 * steps * _ULP * job.law.spring / job.records[:, MASS].min()
    allowed = steps * (_ULP + job.law.time_step * drift), drift
    scales = radius.max() + steps * job.law.time_step * speed, speed or 1
    errors = [0.0]
    for found, own, rounding, scale in zip((position, velocity), right, allowed, scales, strict=True):
        gaps = np.abs(found[rows] - own).max(axis=1)
        errors.append((np.quantile(gaps, _AGREEING) - rounding) / scale)
        errors.append((np.median(gaps[bounced]) - rounding) / scale if bounced.sum() >= _FEWEST else 0)
    return float(np.max(errors))


def error(result: Result, expected: Expected) -> float:
    job = expected.job
    if not job.size:
        return 0.0
    if job.steps == 1:
        return _last_step_error(result, job)
    position, velocity = result.early or result[:2]
    early = _trajectory_error(position, velocity, expected)
    if result.early and early <= LIMIT:  # If it ran away after a right start, the law is to blame.
        require_stable(result.velocity, job)
    return float(np.max([early, _last_step_error(result, job)]))
