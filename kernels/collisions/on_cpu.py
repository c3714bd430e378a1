"""The CPU back end. A thread copies a tile's members, sorts them by cell, and solves it in its cache."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numpy import int32 as i32

from kernelsweep.device.intrinsics import prefetch
from kernelsweep.device.threads import Threads
from kernelsweep.device.unrolling import inlined, pointer
from kernelsweep.interface import perform

from .axes import Layout, Passes
from .giants import find_giants, meet_giants
from .grid import COPIES, Grid, cell_in, cells_of_tile, has_copy, list_of
from .passes import Giants, Tables, World, collide, conclude, fetch, key_input, place_of, tile_at
from .records import WORDS, Store, load, save

_DISCS, _MOST_PORTIONS = 2**14, 1024  # That a thread takes at a time; and such portions, in a heap.
_ROOM = 4096  # Members of a tile, whose records then fit a core's cache.
_AHEAD = 16  # Members whose records are on their way.

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@inlined
def _bare(arrays: Any) -> Any:
    return pointer(arrays[0], 0), pointer(arrays[1], 0), pointer(arrays[2], 0)


@inlined
def _opened(given: World, stride: int, pitch: int) -> World:
    source, target, tables, giants, grid, law, flags = given
    stores = Store(pointer(source, 0), stride, pitch, False), Store(pointer(target, 0), stride, pitch, False)
    return World(stores[0], stores[1], Tables(*_bare(tables)), Giants(*_bare(giants)), grid, law, flags)


@compiled
def _key_input(start: int, end: int, given: World, stride: int, pitch: int) -> None:
    world = _opened(given, stride, pitch)
    for place in range(start, end):
        key_input(place, world)


@compiled
def _giants(start: int, end: int, given: World, stride: int, pitch: int, are_found: bool) -> None:
    world = _opened(given, stride, pitch)
    for place in range(start, end):
        if are_found:
            meet_giants(place, world)
        else:
            find_giants(place, world)


@compiled
def _deal(tables: Tables, grid: Grid) -> None:
    """Each list is filled from its end, which leaves its start."""
    keys, starts, lists = tables
    starts[:] = 0
    for key in keys:
        for copy in range(COPIES):
            if has_copy(key, copy):
                starts[list_of(key, copy, grid)] += 1
    for i in range(1, starts.size):
        starts[i] += starts[i - 1]
    for place in range(keys.size - 1, -1, -1):
        for copy in range(COPIES):
            if has_copy(keys[place], copy):
                own = list_of(keys[place], copy, grid)
                starts[own] -= 1
                lists[starts[own]] = place


@compiled
def _solve_tiles(start: int, end: int, given: Any, stride: int, pitch: int, shares: int) -> None:
    """An item is one of the `shares` of a tile's own discs."""
    w = _opened(given, stride, pitch)
    for item in range(start, end):
        tile = tile_at(item // shares % w.grid.tiles, item // shares // w.grid.tiles, w)
        first = item % shares * _ROOM
        if first < tile.owned:
            last = tile.owned if item % shares == shares - 1 else min(first + _ROOM, tile.owned)
            words = np.empty(tile.members * WORDS, np.float32)
            starts = np.zeros(cells_of_tile(w.grid.side), np.int32)
            cells, places = np.empty(tile.members, np.int32), np.empty(tile.members, np.int32)
            _solve_tile(tile, range(first, last), words, starts, cells, places, w)


@compiled
def _solve_tile(tile: Any, share: range, words: Any, starts: Any, cells: Any, places: Any, w: World) -> None:
    staged = Store(pointer(words, 0), WORDS, 1, False)
    for member in range(tile.members):
        ahead = place_of(min(member + _AHEAD, tile.members - 1), tile, w)
        prefetch(pointer(w.source.words, w.source.stride * ahead))
        disc = fetch(place_of(member, tile, w), w)
        save(staged, member, disc)
        cells[member] = cell_in(tile.place, disc, w.grid)
        starts[cells[member]] += 1
    for cell in range(1, starts.size):
        starts[cell] += starts[cell - 1]
    for member in range(tile.members):
        starts[cells[member]] -= 1
        places[starts[cells[member]]] = member
    by_cell = pointer(starts, 0), pointer(places, 0), staged
    for member in share:
        own = load(staged, member)
        sums = collide(own, member, cells[member], by_cell, w, (0.0, 0.0, i32(0)))
        conclude(own, member, tile, sums, w)


class Cpu:
    xp, room, needs_copy = np, _ROOM, False
    most_for_pairs = 2**17

    def __init__(self, layout: Layout) -> None:
        self._layout, self._threads = layout, Threads()

    def _shared(self, function: Any, items: int, portion: int, world: World, *own: Any) -> Any:
        strides = (1, int(world.grid.size)) if self._layout == "soa" else (WORDS, 1)
        return self._threads.share(function, range(items), portion, world, *strides, *own)

    def key_input(self, world: World) -> Passes:
        return [self._shared(_key_input, world.grid.size, 4 * _DISCS, world)]

    def giants(self, world: World) -> Passes:
        return [self._shared(_giants, world.grid.size, _DISCS, world, found) for found in (False, True)]

    def deal(self, tables: Tables, grid: Grid) -> Passes:
        return [partial(_deal, tables, grid)]

    def solve_tiles(self, world: World, fullest: float) -> Passes:
        shares = math.ceil(fullest / self.room)
        items = int(world.grid.tiles) ** 2 * shares
        portion = math.ceil(items / _MOST_PORTIONS if shares > 1 else _DISCS / fullest)
        return [self._shared(_solve_tiles, items, portion, world, shares)]

    def repeated(self, passes: Passes, times: int) -> Callable[[], None]:
        return partial(perform, passes, times=times)
