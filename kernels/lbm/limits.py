"""The speeds and viscosities at which the method is stable and describes a fluid."""

import math

from kernelsweep import Refused

USUAL_SPEED = 0.05
# Reynolds numbers for each cell of the flow's length, at which all but a pure shear blow up.
_MOST_CELL_REYNOLDS, _MOST_FREE_CELL_REYNOLDS = 1_000, 10_000
# A population that keeps its own value is over-relaxed again at each step, and grows without enough damping.
_LEAST_OPEN_VISCOSITY = 0.1
# Above the first, populations fly several cells between collisions. That costs 1% in a box as small as the
# second says, and soon everything: the lattice is then a thin gas.
_MOST_SAFE_VISCOSITY, _MOST_VISCOSITY_A_CELL = 0.5, 0.01
_MOST_DENSITY_DROP = 0.1


def default_speed(reynolds: float, length: float, pumped: float) -> float:
    """The usual one, or less in a thick flow. An inflow has to push through `pumped` heights of channel."""
    speeds = [USUAL_SPEED, _MOST_SAFE_VISCOSITY * reynolds / length]
    return min(*speeds, math.sqrt(_MOST_DENSITY_DROP * reynolds / (36 * pumped)) if pumped else 1)


def require_fluid(speed: float, viscosity: float, side: int) -> None:
    most = max(_MOST_SAFE_VISCOSITY, _MOST_VISCOSITY_A_CELL * side)
    if viscosity > most and not math.isclose(viscosity, most):
        raise Refused(
            f"speed={speed:g} gives the viscosity {viscosity:.3g}, and above {most:.3g} this lattice is no "
            "longer a fluid: lower the speed, or leave it out"
        )


def require_stable(reynolds: float, length: float, viscosity: float, free: bool, is_open: bool) -> None:
    """`free`: regularised, with no boundary at all."""
    if reynolds > (most := length * (_MOST_FREE_CELL_REYNOLDS if free else _MOST_CELL_REYNOLDS)):
        limit = f"whose limit is {math.floor(most):,}"
        raise Refused(f"reynolds={reynolds:g} cannot be stable on this grid, {limit}: raise the size")
    if is_open and viscosity < _LEAST_OPEN_VISCOSITY:
        raise Refused(
            f"a box with open faces cannot be stable at the viscosity {viscosity:.4g}, which is under "
            f"{_LEAST_OPEN_VISCOSITY}: lower reynolds"
        )
