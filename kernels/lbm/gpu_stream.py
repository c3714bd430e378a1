"""Streaming within a block that slides along z.

Populations reach other threads through shared memory, and cross z by waiting in registers. A thread has a
few rows of one column, and keeps those that stay among them. `sent` is each row's 19 outgoing populations.
"""

from typing import Any

from kernelsweep.device.unrolling import for_each, inlined, like, local, pointer

from .boundaries import SOLID, supply
from .collision import NOTHING, add_moments
from .gpu_blocks import ALONG_Y, ALONG_Y_COUNT, SIDEWAYS, SIDEWAYS_COUNT, Block
from .lattice import C, Q, X, Y, Z, directions
from .variant import Scheme

_RANK = SIDEWAYS * SIDEWAYS.cumsum() + ALONG_Y * ALONG_Y.cumsum() - 1
_FALLING, _LEVEL, _RISING = (directions(C[:, Z] == c) for c in (-1, 0, 1))


@inlined
def _leaves(block: Block, i: int, row: int) -> bool:
    return bool(SIDEWAYS[i]) or not 0 <= row + C[i, Y] < block.rows


@inlined
def _slot(block: Block, i: int, row: int) -> int:
    return (ALONG_Y_COUNT + row * SIDEWAYS_COUNT + _RANK[i] if SIDEWAYS[i] else _RANK[i]) * block.threads


@for_each(Q)
def send(i: int, block: Block, row: int, sent: Any, shared: Any) -> None:
    if _leaves(block, i, row):
        shared[_slot(block, i, row)] = sent[row * Q + i]


@for_each(Q)
def _receive(i: int, block: Block, row: int, reach: int, sent: Any, shared: Any, f: Any) -> None:
    """From `reach` cells upstream: 1 to stream, and 0 for the cell's own."""
    row -= reach * C[i, Y]
    beyond = -1 if row < 0 else 1 if row >= block.rows else 0
    row -= beyond * block.rows
    if _leaves(block, i, row):
        f[i] = shared[_slot(block, i, row) + beyond * block.width - reach * C[i, X]]
    else:
        f[i] = sent[row * Q + i]


@for_each(Q)
def copy(i: int, source: Any, target: Any) -> None:
    target[i] = source[i]


@for_each(Q)
def fill(i: int, value: Any, target: Any) -> None:
    target[i] = value


@for_each(Q)
def _add_each(i: int, present: int, f: Any, total: Any) -> None:
    if present >> i & 1:
        total[i] += f[i]


@inlined
def _absorb(scheme: Scheme, present: int, f: Any, total: Any) -> None:
    """Adds populations to what a cell has so far. The regularised collision needs only their moments."""
    if scheme.regularised:
        add_moments(scheme.rolled, present, f, total)
    else:
        _add_each(scheme.rolled, present, f, total)


@inlined
def stream(
    scheme: Scheme,
    block: Block,
    row: int,
    code: int,
    speed: Any,
    sent: Any,
    shared: Any,
    waiting: Any,
    whole: Any,
) -> None:
    """Takes in a plane's populations. They complete the plane below, go on with their own and begin the next.

    Solid cells, and those beyond a closed face, send zeros. What a boundary supplies in place of one from
    another plane can therefore be added now, while the cell's own populations are at hand.
    """
    rolled, f = scheme.rolled, local(Q, like(sent, 0))
    begun, rising = waiting, pointer(waiting, Q)
    _receive(rolled, block, row, 1, sent, shared, f)
    if code > SOLID:
        own, supplied = local(Q, like(f, 0)), local(Q, like(f, 0))
        _receive(rolled, block, row, 0, sent, shared, own)
        supply(scheme, code & ~(_FALLING | _RISING), speed, own, f)
        supply(scheme, code & ~_LEVEL, speed, own, supplied)
        _absorb(scheme, _FALLING | _RISING, supplied, rising)
    copy(rolled, begun, whole)
    _absorb(scheme, _FALLING, f, whole)
    copy(rolled, rising, begun)
    _absorb(scheme, _LEVEL, f, begun)
    fill(rolled, NOTHING, rising)
    _absorb(scheme, _RISING, f, rising)
