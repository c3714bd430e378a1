"""What is compared with the reference, which is ten thousand times too slow to repeat a large run."""

from typing import Any, NamedTuple

import numpy as np

from kernelsweep import Wrong

from . import plain
from .flows import Flow

_AFFORDABLE_UPDATES = 3e6
_MOST_STEPS = 600
_STEP_MULTIPLE = 6  # Whole passes, of 1, 2 or 3 steps.
_WINDOW = 20
_DRIFT_STEPS = 1000  # A steady flow makes the same rounding errors at every step, and they add up.


class Fields(NamedTuple):
    density: Any
    velocity: Any


class Result(NamedTuple):
    final: Fields
    probed: Fields
    failed_at: Any


class Expected(NamedTuple):
    probed: Fields
    speed: float
    steps: int
    mean_density: float | None  # Where the flow keeps its mass.


class Probe(NamedTuple):
    step: int
    window: plain.Window


def probe(flow: Flow) -> Probe:
    """The whole box, as late as the reference can afford. Of a large box, eight blocks after six steps.

    Those lie where the corners meet, where the edges and faces do, and inside, on the obstacle's surface.
    """
    affordable = int(min(_AFFORDABLE_UPDATES / flow.cells, _MOST_STEPS))
    step = min(flow.steps, max(affordable - affordable % _STEP_MULTIPLE, _STEP_MULTIPLE))
    lengths = flow.size[::-1]
    if step <= affordable:
        return Probe(step, tuple(map(np.arange, lengths)))
    inner = flow.obstacle.surface() if flow.obstacle else [length // 2 for length in lengths]
    around = np.arange(_WINDOW) - _WINDOW // 2
    return Probe(
        step, tuple(np.unique(np.r_[around, around + at] % n) for at, n in zip(inner, lengths, strict=True))
    )


def expect(flow: Flow) -> Expected:
    with np.errstate(all="ignore"):  # A flow that blows up is reported by the run, with its step.
        probed = Fields(*plain.solve(flow, *probe(flow)))
    # Taylor-Green's pressure has the mean zero, unless an obstacle or a tiny box cuts it.
    known = flow.keeps_mass and not (flow.obstacle and flow.start[0].any())
    mean = 1 + float(np.prod([along[0].mean(axis=-1) for along in flow.profiles()], axis=0).sum())
    return Expected(probed, flow.speed, flow.steps, mean if known else None)


def require_finished(result: Result, steps: int, precision: str) -> None:
    if (step := int(result.failed_at)) <= steps:
        advice = "Raise the size, or lower reynolds"
        if precision == "int16":
            raise Wrong(f"the flow blew up, or outgrew int16, at step {step:,}. {advice}, or use float32")
        raise Wrong(f"the flow blew up at step {step:,}: a density left the range 0.5 to 1.5. {advice}")


def error(result: Result, expected: Expected) -> float:
    """The largest gap in a probed density or velocity, or the mean density's drift, over the flow's speed."""
    gaps = [np.abs(ours - theirs).max() for ours, theirs in zip(result.probed, expected.probed, strict=True)]
    if expected.mean_density is not None:
        drift = abs(result.final.density.mean(dtype=np.float64) - expected.mean_density)
        gaps.append(float(drift) / max(1, expected.steps / _DRIFT_STEPS))
    return float(np.max(gaps) / expected.speed)
