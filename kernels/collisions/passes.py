"""What one disc does in each part of a step, on either back end.

Each disc has a key, by which it is dealt into the lists of the tiles. A tile then sorts its lists by cell,
and resolves its own discs' contacts. Both are counting sorts, so neither a tile nor a cell has a cap.
"""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from kernelsweep.device.intrinsics import either, fma, lowest_bit, narrow
from kernelsweep.device.unrolling import inlined, pointer

from .axes import Law
from .grid import Grid, key_of
from .law import advanced, impulse
from .records import Disc, Store, load, save

_BATCH = 32  # Candidates that one word has bits for.
SUMS = 3  # Of a disc's contacts: the impulse along x and y, and their number.


class Tables(NamedTuple):
    keys: Any  # Of the discs.
    starts: Any  # Of the lists.
    lists: Any  # The places of their discs.


class Giants(NamedTuple):
    places: Any
    copies: Any  # Of their records.
    sums: Any  # Of each disc's contacts with them.


class Flags(NamedTuple):
    is_input: Any  # The discs are as given, and have yet to move.
    sorts: Any  # They are written in the order of the lists.
    is_last: Any  # They are written in the input's order.
    has_giants: Any


class World(NamedTuple):
    source: Store
    target: Store
    tables: Tables
    giants: Giants
    grid: Grid
    law: Law
    flags: Flags


class Tile(NamedTuple):
    """Its members are its own discs, and then its ghosts."""

    place: Any  # Its column and row.
    start: Any
    owned: Any
    ghosts: Any  # Less `owned`, so that a member's number adds to it.
    members: Any


@inlined
def tile_at(column: int, row: int, w: World) -> Tile:
    own = i32(row * w.grid.tiles + column)
    ring, starts = i32(own + w.grid.tiles * w.grid.tiles), w.tables.starts
    owned = i32(starts[own + 1] - starts[own])
    members = i32(owned + starts[ring + 1] - starts[ring])
    return Tile((i32(column), i32(row)), starts[own], owned, i32(starts[ring] - owned), members)


@inlined
def place_of(member: Any, tile: Tile, w: World) -> Any:
    return w.tables.lists[i32(member + (tile.start if member < tile.owned else tile.ghosts))]


@inlined
def fetch(place: Any, w: World) -> Disc:
    """Moving a disc of the input twice costs less than writing it."""
    disc = load(w.source, place)
    if w.flags.is_input:
        x, y, _, _, vx, vy, radius, mass = advanced(disc, w.law)
        return Disc(x, y, i32(place).view(f32), f32(0), vx, vy, radius, mass)
    return disc


@inlined
def is_giant(disc: Disc, w: World) -> bool:
    return w.flags.has_giants and disc.radius > w.grid.largest


@inlined
def key_input(place: int, w: World) -> None:
    w.tables.keys[place] = key_of(fetch(place, w), w.grid)


@inlined
def copy_input(place: int, w: World) -> None:
    disc = fetch(place, w)
    w.tables.keys[place] = key_of(disc, w.grid)
    save(w.target, place, disc)


@inlined
def _slot(k: Any, ends: Any, offsets: Any) -> Any:
    return i32(narrow(k + either(k < ends[0], offsets[0], either(k < ends[1], offsets[1], offsets[2]))))


@inlined
def collide(own: Disc, itself: Any, cell: Any, by_cell: Any, w: World, sums: Any) -> Any:
    """Adds the contacts in the nine cells around to `sums`: two float64, in which order makes no difference.

    All are first tested by their position alone, so that a warp's lanes then work out contacts together.
    """
    (starts, places, store), below, above = by_cell, cell - w.grid.side - 2, cell + w.grid.side + 2
    first_end = i32(starts[below + 2] - starts[below - 1])
    ends = first_end, i32(first_end + starts[cell + 2] - starts[cell - 1])
    offsets = starts[below - 1], i32(starts[cell - 1] - ends[0]), i32(starts[above - 1] - ends[1])
    (x, y, contacts), reach = sums, own.radius + w.grid.largest
    base, total = i32(0), i32(0 if is_giant(own, w) else starts[above + 2] - offsets[2])
    while base < total:
        close, bit, k, end = u32(0), u32(1), base, min(i32(base + _BATCH), total)
        while k < end:
            place = places[_slot(k, ends, offsets)]
            other = load(store, place)
            dx, dy = other.x - own.x, other.y - own.y
            is_close = (fma(dx, dx, dy * dy) < reach * reach) & (place != itself)
            close = either(is_close, u32(close | bit), close)
            bit, k = u32(bit + bit), i32(k + 1)
        while close:
            other = load(store, places[_slot(i32(base + lowest_bit(close)), ends, offsets)])
            touches, px, py = impulse(own, other, w.law)
            if touches and not is_giant(other, w):
                x, y, contacts = x + px, y + py, i32(contacts + 1)
            close = u32(close & u32(close - u32(1)))
        base = end
    return x, y, contacts


@inlined
def conclude(own: Disc, member: Any, tile: Tile, sums: Any, w: World) -> None:
    """Writes the disc. Unless the step is the last, it starts the next, which saves a pass."""
    if w.flags.has_giants:
        more = pointer(w.giants.sums, SUMS * place_of(member, tile, w))
        sums = sums[0] + more[0], sums[1] + more[1], i32(sums[2] + i32(more[2]))
    vx, vy = own.vx + f32(sums[0]) / own.mass, own.vy + f32(sums[1]) / own.mass
    disc = Disc(own.x, own.y, own.row, i32(sums[2]).view(f32), vx, vy, own.radius, own.mass)
    if w.flags.is_last:
        save(w.target, f32(own.row).view(i32), disc)
    else:
        place = i32(tile.start + member) if w.flags.sorts else place_of(member, tile, w)
        disc = advanced(disc, w.law)
        save(w.target, place, disc)
        w.tables.keys[place] = key_of(disc, w.grid)
