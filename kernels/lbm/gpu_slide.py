"""The GPU kernel that makes several steps for one trip to memory.

A block covers a tile and its halo, and slides along z. A plane that has had one step goes straight on to the
next, a plane behind. Each step spoils a ring of the halo.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import cuda as gpu

from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer

from .boundaries import SOLID, neighbour
from .box import CLOCKS
from .collision import NOTHING, collide, has_blown_up, rebuild, relax
from .gpu_blocks import Block
from .gpu_memory import load, store
from .gpu_status import fail, tick
from .gpu_stream import copy, fill, send, stream
from .lattice import DENSITY, Q, X, Y, Z
from .rates import Fluid, Rates, rates_at
from .storage import Grid, cell_at, decode_cell, encode_cell
from .variant import Scheme

i32, u32 = np.int32, np.uint32
_OUTSIDE = u32(2**32 - 1)


@inlined
def _collide(scheme: Scheme, rates: Rates, held: Any) -> Any:
    """Moments for the regularised collision, and populations for BGK. Gives the density less one."""
    if not scheme.regularised:
        return collide(scheme.rolled, False, scheme.forced, rates, held)
    deviation = held[DENSITY]
    relax(True, scheme.forced, rates, held)
    return deviation


@inlined
def _populations(rolled: bool, from_moments: bool, rates: Rates, held: Any, f: Any) -> None:
    if from_moments:
        rebuild(rolled, rates, held, f)
    else:
        copy(rolled, held, f)


@for_each(Q)
def _clear_if(i: int, solid: bool, held: Any) -> None:
    held[i] = like(held, 0) if solid else held[i]


class Thread(NamedTuple):
    """What a thread works with. Its own arrays have a part for each of its rows."""

    grid: Grid
    fluid: Fluid
    clock: int  # Steps before this pass.
    source: Any
    target: Any
    all_codes: Any
    shared: Any
    columns: Any  # Each row's cell in plane 0.
    owned: Any  # A bit for each row that is in the tile.
    failed: Any  # A bit for each step and row.
    codes: Any  # Of the plane that is on its way, then of the ones before it.
    stored: Any  # The plane that is on its way.
    held: Any  # What the last collision gave.
    sent: Any  # That, as populations.
    waiting: Any  # For each step, what the next two planes have so far.


def slide_kernel(scheme: Scheme, real: Any, block: Block) -> Callable[..., None]:
    rolled, rows, steps = scheme.rolled, block.rows, block.steps
    ages = steps + 2
    values, waits, aged = rows * Q, 2 * Q * rows * steps, rows * ages

    @for_each(rows)
    def locate(row: int, t: Thread, task: Any, x: int, y: int) -> None:
        grid, y = t.grid, y + row
        right, top = min(task[X] + block.tile_x, grid.nx), min(task[Y] + block.tile_y, grid.ny)
        t.owned[0] |= (task[X] <= x < right and task[Y] <= y < top) << row
        x, y = neighbour(x, grid.nx, grid.closed, X), neighbour(y, grid.ny, grid.closed, Y)
        t.columns[row] = cell_at(grid, x, y, 0) if x >= 0 and y >= 0 else _OUTSIDE

    @for_each(rows)
    def fetch(row: int, t: Thread, in_box: bool, plane: int) -> None:
        if scheme.bounded and not (in_box and t.columns[row] != _OUTSIDE):
            fill(rolled, 0, pointer(t.stored, row * Q))
            t.codes[row * ages] = SOLID
        else:
            cell = u32(plane + t.columns[row])
            load(rolled, scheme, t.grid, t.source, cell, pointer(t.stored, row * Q))
            t.codes[row * ages] = t.all_codes[cell] if scheme.bounded else 0

    @for_each(rows)
    def unpack(row: int, t: Thread) -> None:
        for age in range(ages - 1, 0, -1):
            t.codes[row * ages + age] = t.codes[row * ages + age - 1]
        held = pointer(t.held, row * Q)
        decode_cell(scheme, t.fluid.unit, pointer(t.stored, row * Q), held)
        _populations(rolled, scheme.moments, rates_at(t.fluid, t.clock, 0), held, pointer(t.sent, row * Q))

    @for_each(rows)
    def send_rows(row: int, t: Thread, shared: Any) -> None:
        send(rolled, block, row, t.sent, shared)

    @for_each(rows)
    def update(row: int, t: Thread, n: int, shared: Any) -> None:
        code, solid = t.codes[row * ages + n + 1], t.codes[row * ages + n + 2] == SOLID
        held, waiting = pointer(t.held, row * Q), pointer(t.waiting, 2 * Q * (n * rows + row))
        stream(scheme, block, row, code, t.fluid.speed, t.sent, shared, waiting, held)
        deviation = _collide(scheme, rates_at(t.fluid, t.clock, n), held)
        _clear_if(rolled, solid, held)
        t.failed[0] |= (has_blown_up(deviation) & (not solid)) << n * rows + row

    @for_each(rows)
    def renew(row: int, t: Thread) -> None:
        rates = rates_at(t.fluid, t.clock, 0)
        _populations(rolled, scheme.regularised, rates, pointer(t.held, row * Q), pointer(t.sent, row * Q))

    @for_each(steps)
    def advance(n: int, t: Thread, planes: int) -> None:
        """Step n + 1 of the pass."""
        shared, failed = pointer(t.shared, n * block.words), t.failed[0]
        send_rows(False, t, shared)
        gpu.syncthreads()
        update(False, t, n, shared)
        renew(False, t)
        if planes < i32(2 * (n + 1)):  # Too few have passed to make a whole one.
            t.failed[0] = failed

    @for_each(rows)
    def finish(row: int, t: Thread, first: int) -> None:
        if t.owned[0] >> row & 1:
            cell, stored = u32(first + row * t.grid.pitch), local(Q, like(t.target, 0))
            result = pointer(t.held if scheme.moments else t.sent, row * Q)
            if encode_cell(scheme, t.fluid.unit, result, cell, t.clock + steps, stored):
                t.failed[0] |= 1 << (steps - 1) * rows + row
            store(rolled, scheme, t.grid, stored, t.target, cell)

    def slide(
        source: Any, target: Any, codes: Any, status: Any, side: int, sizes: Any, numbers: Any, tasks: Any
    ) -> None:
        grid, task, thread = Grid(*sizes), pointer(tasks, 4 * gpu.blockIdx.x), gpu.threadIdx.x
        t = Thread(
            grid=grid,
            fluid=Fluid(*numbers),
            clock=pointer(status, CLOCKS)[side],
            source=pointer(source, 0),
            target=pointer(target, 0),
            all_codes=pointer(codes, 0),
            shared=pointer(gpu.shared.array(0, real), block.width + 1 + thread),
            columns=local(rows, u32(0)),
            owned=local(1, i32(0)),
            failed=local(1, i32(0)),
            codes=local(aged, i32(0)),
            stored=local(values, like(source, 0)),
            held=local(values, real(0)),
            sent=local(values, real(0)),
            waiting=local(waits, real(NOTHING)),
        )
        x, y = task[X] + thread % block.width - steps, task[Y] + thread // block.width * rows - steps
        locate(False, t, task, x, y)

        periodic = not (scheme.bounded and grid.closed >> 2 * Z)
        plane, top = u32(cell_at(grid, 0, 0, 1)), u32(cell_at(grid, 0, 0, grid.nz - 1))
        z, planes, count = i32(task[2] - steps), i32(0), i32(task[3] - task[2] + 2 * steps)
        ahead, behind = u32(z % grid.nz * plane), u32(cell_at(grid, x, y, task[2]))
        fetch(False, t, periodic or z >= 0, ahead)
        while planes < count:
            unpack(False, t)
            # The next plane is on its way while this one is worked on.
            z, ahead = i32(z + 1), u32(ahead + plane) if ahead < top else u32(0)
            fetch(False, t, periodic or u32(z) < u32(grid.nz), ahead)
            advance(False, t, planes)
            if planes >= i32(2 * steps):
                finish(False, t, behind)
                behind = u32(behind + plane)
            planes = i32(planes + 1)
            if steps == 1:  # With more, the next step's barrier keeps this step's shared memory safe.
                gpu.syncthreads()

        for n in range(steps):
            if t.failed[0] >> n * rows & t.owned[0]:
                fail(status, t.clock + n + 1)
        if gpu.blockIdx.x == 0 and thread == 0:
            tick(status, side, t.clock + steps)

    return slide
