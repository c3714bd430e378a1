"""The classic GPU kernel: a thread pulls one cell's populations from memory, collides and stores them."""

from collections.abc import Callable
from typing import Any

from numba import cuda as gpu

from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer

from .boundaries import SOLID, supply
from .box import CLOCKS
from .collision import collide, has_blown_up
from .gpu_status import fail, tick
from .lattice import C, Q, X, Y, Z
from .rates import Fluid, rates_at
from .storage import Grid, cell_at, decode, place, read, write
from .variant import Scheme


@inlined
def _either_side(index: int, length: int, stride: int) -> tuple[int, int]:
    """How far the cells before and after are. Past a closed face, what they give is replaced."""
    return (length - 1 if index == 0 else -1) * stride, (1 - length if index == length - 1 else 1) * stride


@inlined
def _upstream(c: int, sides: tuple[int, int]) -> int:
    return sides[0] if c > 0 else sides[1] if c < 0 else 0


@for_each(Q)
def _pull(i: int, scheme: Scheme, grid: Grid, unit: Any, source: Any, cell: int, sides: Any, f: Any) -> None:
    cell += _upstream(C[i, X], sides[X]) + _upstream(C[i, Y], sides[Y]) + _upstream(C[i, Z], sides[Z])
    f[i] = decode(unit, scheme.moments, i, place(scheme, grid, source, cell, i)[0])


def pull_kernel(scheme: Scheme) -> Callable[..., None]:
    def pull(source: Any, target: Any, codes: Any, status: Any, side: int, shape: Any, numbers: Any) -> None:
        grid, fluid = Grid(*shape), Fluid(*numbers)
        x, y, z = gpu.grid(3)
        if x >= grid.nx or y >= grid.ny:
            return
        cell, step = cell_at(grid, x, y, z), pointer(status, CLOCKS)[side] + 1
        code = pointer(codes, 0)[cell] if scheme.bounded else 0
        sides = (
            _either_side(x, grid.nx, 1),
            _either_side(y, grid.ny, grid.pitch),
            _either_side(z, grid.nz, grid.pitch * grid.ny),
        )
        f = local(Q, like(fluid.omega, 0))
        _pull(scheme.rolled, scheme, grid, fluid.unit, pointer(source, 0), cell, sides, f)
        if code == SOLID:
            for i in range(Q):
                f[i] = 0
            failed = False
        else:
            if code:
                own = local(Q, like(f, 0))
                read(scheme, grid, fluid.unit, pointer(source, 0), cell, own)
                supply(scheme, code, fluid.speed, own, f)
            rates = rates_at(fluid, step - 1, 0)
            failed = has_blown_up(collide(scheme.rolled, scheme.regularised, scheme.forced, rates, f))
        if write(scheme, grid, fluid.unit, f, step, pointer(target, 0), cell) or failed:
            fail(status, step)
        if cell == 0:
            tick(status, side, step)

    return pull
