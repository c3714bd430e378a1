"""Between a cell's stored values and its density and velocity: at the start of a run, and for its answer."""

from typing import Any, NamedTuple

from kernelsweep.device.unrolling import inlined, like, local

from .boundaries import SOLID, classify
from .collision import HALF, NOTHING, ONE, add_moments, rebuild
from .flows import TERMS
from .lattice import ALL, COMPONENTS, DENSITY, MOMENTS, MOMENTUM, STRESS, Q, X
from .rates import Fluid, mean_force, rates_at
from .storage import Grid, cell_at, read, write
from .variant import Scheme


class State(NamedTuple):
    """One of a box's two states, with all that it takes to read it."""

    scheme: Scheme
    grid: Grid
    fluid: Fluid
    values: Any
    codes: Any


@inlined
def start_cell(state: State, start: Any, solid: Any, x: int, y: int, z: int) -> bool:
    """Sets a cell's code and its values, as if it had just collided. Says whether one did not fit."""
    scheme, grid, fluid, values, codes = state
    cell, code = cell_at(grid, x, y, z), 0
    if scheme.bounded:
        code = codes[cell] = classify(grid, solid, x, y, z)
    fields, m = local(MOMENTS, 0.0), local(MOMENTS, like(fluid.omega, 0))
    if code != SOLID:
        for k in range(MOMENTS):
            for term in range(TERMS):
                at = (k * TERMS + term) * (grid.nx + grid.ny + grid.nz)
                fields[k] += start[at + x] * start[at + grid.nx + y] * start[at + grid.nx + grid.ny + z]
        density = 1 + fields[DENSITY]
        m[DENSITY] = fields[DENSITY]
        for a in range(3):
            m[MOMENTUM + a] = density * fields[MOMENTUM + a] + (a == X) * mean_force(fluid) / 2
        for k in range(len(COMPONENTS)):
            carried = density * fields[MOMENTUM + COMPONENTS[k, 0]] * fields[MOMENTUM + COMPONENTS[k, 1]]
            m[STRESS + k] = carried + fields[STRESS + k]
    if scheme.moments:
        return bool(write(scheme, grid, fluid.unit, m, 0, values, cell))
    f = local(Q, like(m, 0))
    rebuild(False, rates_at(fluid, 0, 0), m, f)
    return bool(write(scheme, grid, fluid.unit, f, 0, values, cell))


@inlined
def observe_cell(state: State, cell: int, density: Any, velocity: Any, at: int) -> None:
    """A solid cell has the density one, and no velocity."""
    scheme, grid, fluid, values, codes = state
    held, m = local(Q, like(density, 0)), local(MOMENTS, like(density, NOTHING))
    read(scheme, grid, fluid.unit, values, cell, held)
    if scheme.moments:
        for k in range(STRESS):
            m[k] = held[k]
    else:
        add_moments(False, ALL, held, m)
    m[MOMENTUM + X] -= HALF * mean_force(fluid)  # The state is after the whole of a step's push.
    if scheme.bounded and codes[cell] == SOLID:
        for k in range(STRESS):
            m[k] = 0
    density[at] = ONE + m[DENSITY]
    for a in range(3):
        velocity[3 * at + a] = m[MOMENTUM + a] / (ONE + m[DENSITY])
