"""The points that a study allows on one back end: all of them, a sample, or the neighbours of one."""

import hashlib
import itertools
import math
import random
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kernelsweep.study.axes import Value

MAX_POINTS = 5_000_000
MOST_MISSES = 100_000  # Draws in a row that give no new point.

Values = dict[str, Value]
Grid = dict[str, Sequence[Value]]  # Every axis, in the kernel's order. Derived ones hold a placeholder.

_BITS = 52
_DRAWS = 1024


@dataclass(frozen=True)
class Lattice:
    grids: list[Grid]
    derived: frozenset[str]
    complete: Callable[[Values], bool]  # Adds the derived values, and says whether the point stays.

    @property
    def size(self) -> int:
        """Before the conditions."""
        return sum(map(_size, self.grids))

    def every(self) -> Iterator[Values]:
        return _distinct(point for grid in self.grids for point in self._allowed(grid, _product(grid)))

    def spread(self, first: Mapping[str, Value], seed: int = 0) -> Iterator[Values]:
        """The points in an order in which any number of them fill the space evenly. The grids take turns.

        Each begins as near to the values of `first` as it can. A grid that is too large to enumerate ends
        once the conditions have refused `MOST_MISSES` draws in a row.
        """
        turns = itertools.zip_longest(*(self._spread(grid, first, seed) for grid in self.grids))
        return _distinct(point for turn in turns for point in turn if point is not None)

    def holding(self, values: Mapping[str, Value]) -> "Lattice":
        """The part that has these values."""
        grids = [
            grid for grid in self.grids if all(_position(grid[n], v) is not None for n, v in values.items())
        ]
        return replace(self, grids=[grid | {n: [v] for n, v in values.items()} for grid in grids])

    def find(self, values: Mapping[str, Value]) -> Values | None:
        """The point that has these values on the axes that are not derived."""
        for grid in self.grids:
            if (positions := self._positions(grid, values)) is not None:
                return next(self._allowed(grid, [_at(grid, positions)]), None)
        return None

    def near(self, point: Values, changes: int, rng: random.Random) -> Values | None:
        """A point that differs in up to so many axes, or None where the conditions refuse the one drawn."""
        placed = [(grid, self._positions(grid, point)) for grid in self.grids]
        grid, positions = rng.choice([(grid, found) for grid, found in placed if found is not None])
        free = [(i, len(column)) for i, column in enumerate(grid.values()) if len(column) > 1]
        for i, count in rng.sample(free, min(changes, len(free))):
            step = int(count ** rng.random())  # Short steps and long ones alike, however many values.
            positions[i] = (positions[i] + rng.choice((-step, step))) % count
        return next(self._allowed(grid, [_at(grid, positions)]), None)

    def anywhere(self, rng: random.Random) -> Values | None:
        grid = rng.choice(self.grids)
        return next(self._allowed(grid, [tuple(map(rng.choice, grid.values()))]), None)

    def _positions(self, grid: Grid, values: Mapping[str, Value]) -> list[int] | None:
        found = [0 if n in self.derived else _position(column, values.get(n)) for n, column in grid.items()]
        return None if None in found else [position or 0 for position in found]

    def _allowed(self, grid: Grid, rows: Iterable[tuple[Value, ...]]) -> Iterator[Values]:
        return filter(self.complete, (dict(zip(grid, row, strict=True)) for row in rows))

    def _spread(self, grid: Grid, first: Mapping[str, Value], seed: int) -> Iterator[Values]:
        wanted = [_position(column, first[n]) if n in first else -1 for n, column in grid.items()]
        start = [
            len(column) // 2 if i is None else i for i, column in zip(wanted, grid.values(), strict=True)
        ]
        seen, misses, patience = set(), 0, min(MOST_MISSES, _size(grid))
        for positions in itertools.chain([start], _sobol(grid, seed)):
            row, misses = _at(grid, positions), misses + 1
            if row not in seen:
                seen.add(row)
                for point in self._allowed(grid, [row]):
                    misses = 0
                    yield point
            if misses >= patience or len(seen) == _size(grid):
                break
        if len(seen) < _size(grid) <= MAX_POINTS:
            rest = list(self._allowed(grid, (row for row in _product(grid) if row not in seen)))
            yield from sorted(rest, key=lambda point: _hash(seed, point))


def _size(grid: Grid) -> int:
    return math.prod(map(len, grid.values()))


def _product(grid: Grid) -> Iterator[tuple[Value, ...]]:
    return itertools.product(*grid.values())


def _at(grid: Grid, positions: Sequence[int]) -> tuple[Value, ...]:
    return tuple(column[i] for column, i in zip(grid.values(), positions, strict=True))


def _position(column: Sequence[Value], value: Value) -> int | None:
    if isinstance(column, list):
        return column.index(value) if value in column else None
    if not isinstance(value, int | float):
        return None
    sign = 1 if float(column[0] or 0) < float(column[-1] or 0) else -1  # A long range, of numbers.
    i = bisect_left(column, sign * value, key=lambda each: sign * (each or 0))
    return i if i < len(column) and column[i] == value else None


def _distinct(points: Iterable[Values]) -> Iterator[Values]:
    seen = set()
    for point in points:
        if (key := tuple(point.values())) not in seen:
            seen.add(key)
            yield point


def _hash(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()) % 2**_BITS


def _sobol(grid: Grid, seed: int) -> Iterator[list[int]]:
    """Positions from Sobol's sequence. A hash shifts it, since SciPy's own scrambling may change."""
    from scipy.stats import qmc

    counts = [len(column) for column in grid.values()]
    free = [(i, _hash(seed, name)) for i, name in enumerate(grid) if counts[i] > 1]
    sequence = qmc.Sobol(len(free), scramble=False, bits=_BITS)
    while True:
        for digits in (sequence.random(_DRAWS) * 2**_BITS).astype(int).tolist():
            positions = [0] * len(counts)
            for (i, shift), number in zip(free, digits, strict=True):
                positions[i] = (number ^ shift) * counts[i] >> _BITS
            yield positions
