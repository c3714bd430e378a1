"""Which points a search measures next: those that two models of the speeds so far find promising."""

import random
from collections.abc import Iterator
from itertools import islice

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from threadpoolctl import threadpool_limits

from kernelsweep.study.lattice import Lattice, Values

Guess = tuple[np.ndarray, np.ndarray]  # Each candidate's expected speed, and its standard deviation.

ROUND = 16  # Their programs compile side by side.

_OPENING = 2 * ROUND  # Points from the even sample, before a model has anything to go by.
_TREES = 48
_PROCESS_POINTS = 600
_PARENTS = 16
_NEIGHBOURS, _STRANGERS = 1500, 700
_BOLDEST = 3  # Standard deviations that the last pick of a round hopes for.
_SCOUTS = 4  # Picks of a round that must lie far from the fastest point, which may be on the wrong hill.


def propose(
    lattice: Lattice,
    spread: Iterator[Values],
    tried: list[Values],
    speeds: list[float],
    count: int,
    seed: int,
) -> list[Values]:
    """Up to `count` new points. A speed is 0 for a point that cannot win. `spread` is the even sample."""
    known = {tuple(point.values()) for point in tried}
    picks = []
    if len(tried) >= _OPENING and any(speeds):
        rng = random.Random(f"{seed} {len(tried)}")
        parents = [tried[i] for i in np.argsort(speeds)[::-1][:_PARENTS]]
        drawn = [lattice.near(rng.choice(parents), rng.choice((1, 2, 2, 3)), rng) for _ in range(_NEIGHBOURS)]
        drawn += [lattice.anywhere(rng) for _ in range(_STRANGERS)]
        fresh = {key: point for point in drawn if point and (key := tuple(point.values())) not in known}
        picks = _promising(tried, speeds, list(fresh.values()), count, rng) if fresh else []
    known |= {tuple(point.values()) for point in picks}
    return picks + list(islice((p for p in spread if tuple(p.values()) not in known), count - len(picks)))


def _promising(
    tried: list[Values], speeds: list[float], candidates: list[Values], count: int, rng: random.Random
) -> list[Values]:
    known, unknown = np.split(_features([*tried, *candidates]), [len(tried)])
    with threadpool_limits(1):  # BLAS's threads would still spin while the next point is timed.
        mean, doubt = np.add(_by_forest(known, speeds, unknown, rng), _by_process(known, speeds, unknown))
    apart = (unknown != known[np.argmax(speeds)]).sum(axis=1)
    far = apart >= min(apart.max(), max(2, np.count_nonzero(np.ptp(unknown, axis=0)) // 2))
    left = np.ones(len(candidates), bool)
    picks = []
    for turn, boldness in enumerate(np.linspace(0, _BOLDEST, min(count, len(candidates)))):
        scouting = (turn + 1) % (ROUND // _SCOUTS) == 0 and (left & far).any()
        best = int(np.argmax(np.where(left & far if scouting else left, mean + boldness * doubt, -np.inf)))
        left[best] = False
        picks.append(candidates[best])
    return picks


def _by_forest(known: np.ndarray, speeds: list[float], unknown: np.ndarray, rng: random.Random) -> Guess:
    """Good at cliffs, and at ignoring an axis."""
    forest = ExtraTreesRegressor(_TREES, max_features=0.7, random_state=rng.getrandbits(32))
    guesses = np.array([tree.predict(unknown) for tree in forest.fit(known, speeds).estimators_])
    return guesses.mean(axis=0), guesses.std(axis=0)


def _by_process(known: np.ndarray, speeds: list[float], unknown: np.ndarray) -> Guess:
    """A Gaussian process, which knows where nothing has been tried. Its cost is cubic in the points."""
    fastest, rest = np.split(np.argsort(speeds)[::-1], [_PROCESS_POINTS // 2])
    kept = np.concatenate([fastest, rest[:: 1 + 2 * len(rest) // _PROCESS_POINTS]])
    process = GaussianProcessRegressor(Matern(1.5, "fixed", nu=1.5), alpha=1e-3, normalize_y=True)
    mean, doubt = process.fit(known[kept], np.take(speeds, kept)).predict(unknown, return_std=True)
    return mean, doubt


def _features(points: list[Values]) -> np.ndarray:
    """Each value's rank on its axis, from 0 to 1, which suits steps and powers alike."""
    columns = []
    for column in zip(*(point.values() for point in points), strict=True):
        ordered = sorted(set(column), key=lambda v: (0, v) if isinstance(v, int | float) else (1, str(v)))
        ranks = {value: rank for rank, value in enumerate(ordered)}
        columns.append([ranks[value] / max(len(ranks) - 1, 1) for value in column])
    return np.array(columns, np.float32).T
