"""The CPU's vectorised loops, each over a chunk of a plane that is small enough for L1.

A plane holds its cells' values in arrays that are `STRIDE` apart. That constant proves to the compiler that
no store feeds another cell's load. The collision is two loops, because one would run out of registers.
"""

from typing import Any

from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer

from .boundaries import SOLID, supply
from .collision import NOTHING, ONE, add_moments, blend, has_blown_up, rebuild, relax
from .lattice import ALL, DENSITY, MOMENTS, C, Q, X, Y, Z
from .rates import Rates
from .variant import Scheme

CELLS = 64
MOST_CELLS = 2**14  # Of a plane.
STRIDE = MOST_CELLS + 2 * CELLS + 16  # Room for the last chunk to run over, and an odd number of cache lines.


@inlined
def _upstream(i: int, planes: Any, width: int) -> Any:
    """Where population i comes from. `planes` are the one below, the cell's own, and the one above."""
    return pointer(planes[1 - C[i, Z]], i * STRIDE - C[i, X] - C[i, Y] * width)


@for_each(Q)
def _pull(i: int, planes: Any, width: int, cell: int, f: Any) -> None:
    f[i] = _upstream(i, planes, width)[cell]


@for_each(Q)
def _take(k: int, count: int, plane: Any, cell: int, held: Any) -> None:
    if k < count:
        held[k] = plane[k * STRIDE + cell]


@for_each(Q)
def _put(k: int, count: int, held: Any, plane: Any, cell: int) -> None:
    if k < count:
        plane[k * STRIDE + cell] = held[k]


@inlined
def supply_chunk(scheme: Scheme, speed: Any, codes: Any, planes: Any, width: int) -> None:
    """The boundaries, cell by cell. What they supply goes where the cell will pull it from: no other does."""
    for cell in range(CELLS):
        code = codes[cell]
        if code > SOLID:
            own, f = local(Q, like(speed, 0)), local(Q, like(speed, 0))
            _take(False, Q, planes[1], cell, own)
            supply(scheme, code, speed, own, f)
            for i in range(1, Q):
                if code >> i & 1:
                    source = _upstream(i, planes, width)
                    source[cell] = f[i]


@inlined
def relax_chunk(regularised: bool, rates: Rates, planes: Any, width: int, moments: Any) -> None:
    for cell in range(CELLS):
        m, f = local(MOMENTS, like(moments, NOTHING)), local(Q, like(moments, 0))
        _pull(False, planes, width, cell, f)
        add_moments(False, ALL, f, m)
        relax(regularised, True, rates, m)
        _put(False, MOMENTS, m, moments, cell)


@inlined
def clear_solids(codes: Any, moments: Any) -> None:
    for k in range(MOMENTS):
        for cell in range(CELLS):
            moments[k * STRIDE + cell] = (
                like(moments, 0) if codes[cell] == SOLID else moments[k * STRIDE + cell]
            )


@inlined
def any_blown_up(regularised: bool, omega: Any, owned: Any, moments: Any) -> bool:
    failed, scale = like(owned, 0), like(omega, 1) if regularised else ONE / omega
    for cell in range(CELLS):
        failed = like(owned, failed | owned[cell] & has_blown_up(scale * moments[DENSITY * STRIDE + cell]))
    return bool(failed)


@inlined
def rebuild_chunk(blends: bool, rates: Rates, moments: Any, planes: Any, width: int, target: Any) -> None:
    """Populations from moments. BGK `blends` them with those that it pulled."""
    for cell in range(CELLS):
        zero = like(moments, 0)
        m, f, pulled = local(MOMENTS, zero), local(Q, zero), local(Q, zero)
        _take(False, MOMENTS, moments, cell, m)
        rebuild(False, rates, m, f)
        if blends:
            _pull(False, planes, width, cell, pulled)
            blend(False, ONE - rates.omega, f, pulled)
        _put(False, Q, pulled if blends else f, target, cell)
