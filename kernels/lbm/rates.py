"""The numbers of a run, and those of one step.

A slow flow changes by a few last digits of float32 a step, so rounding that always leans the same way would
bias it by percents. Two of a step's numbers therefore vary a little about their true values.
"""

from typing import Any, NamedTuple

import numpy as np

from kernelsweep.device.unrolling import inlined, like


class Fluid(NamedTuple):
    """The body force is `force`, and `force_fraction` / 2^32 of a quantum that can be added exactly."""

    omega: Any
    speed: Any
    force: Any
    force_quantum: Any
    force_fraction: Any
    unit: Any  # What 1 means in int16 storage.


class Rates(NamedTuple):
    omega: Any
    force: Any
    diagonal: Any  # The share of the momentum that a diagonal population carries: 3 w, or 1/12.
    straight: Any


@inlined
def mean_force(fluid: Fluid) -> Any:
    share = like(fluid.force, fluid.force_fraction) * like(fluid.force, 2.0**-32)
    return fluid.force + share * fluid.force_quantum


@inlined
def rates_at(fluid: Fluid, clock: int, n: int) -> Rates:
    """Of step n + 1 of a pass that has `clock` steps behind it."""
    carries = np.uint32((clock + n) * fluid.force_fraction) < fluid.force_fraction
    force = fluid.force + fluid.force_quantum if carries else fluid.force
    # The shares move by up to 32 last digits, which stirs every rounding after them. Their sum stays exact.
    last_digit = like(force, 2.0**-27 if like(force, 1 + 2.0**-30) == 1 else 2.0**-56)
    shift = like(force, np.int32(clock * 0x9E3779B1) >> 26)
    diagonal = like(force, 1 / 12) + shift * last_digit
    return Rates(fluid.omega, force, diagonal, like(force, 0.5) - like(force, 4) * diagonal)
