"""What is compared with the reference, which is ten thousand times too slow to repeat a large run."""

from typing import Any, NamedTuple

import numpy as np

from kernelsweep import Wrong

from . import plain
from .flows import Flow

NEVER = np.iinfo(np.int64).max  # The step at which a sound run fails.

_AFFORDABLE_UPDATES = 3e6
_MOST_STEPS = 600
_STEP_MULTIPLE = 6  # Whole passes, of 1, 2 or 3 steps.
_WINDOW = 20
_THIN_CELL_REYNOLDS = 2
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
    advice: str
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
    # The starting mass follows from the profiles, unless an obstacle cuts an uneven density.
    known = flow.keeps_mass and not (flow.obstacle and flow.start[0].any())
    mean = 1 + float(np.prod([along[0].mean(axis=-1) for along in flow.profiles()], axis=0).sum())
    return Expected(probed, flow.speed, flow.steps, advice(flow), mean if known else None)


def advice(flow: Flow) -> str:
    """A thin flow fails by an instability, and a thick or blocked one by its pressure."""
    if "open" in flow.faces:
        return "Open faces hold no pressure, and are unstable where the flow enters: use another boundary"
    thin = flow.speed > _THIN_CELL_REYNOLDS * flow.viscosity
    words = "Raise the size, or lower reynolds" if thin else "Lower the speed"
    return (
        f"{words}, and see that the obstacle leaves a way through"
        if flow.obstacle and "outflow" in flow.faces
        else words
    )


def require_finished(result: Result, advice: str, precision: str) -> None:
    if (step := int(result.failed_at)) != NEVER:
        if precision == "int16":
            raise Wrong(f"the flow blew up, or outgrew int16, at step {step:,}. {advice}; or use float32")
        raise Wrong(f"the flow blew up at step {step:,}: a density left the range 0.5 to 1.5. {advice}")


def error(result: Result, expected: Expected) -> float:
    """The largest gap in a probed density or velocity, or the mean density's drift, over the flow's speed."""
    ours, theirs = result.probed, expected.probed
    rounding = np.finfo(ours.density.dtype).eps / 2  # Of a density near one, however slow the flow.
    gaps = [
        np.abs(ours.velocity - theirs.velocity).max(),
        np.abs(ours.density - theirs.density).max() - rounding,
    ]
    if expected.mean_density is not None:
        drift = abs(result.final.density.mean(dtype=np.float64) - expected.mean_density)
        gaps.append((float(drift) - rounding) / max(1, expected.steps / _DRIFT_STEPS))
    return float(np.max(gaps) / expected.speed)
