"""What the measurements can tell apart. docs/timing.md gives the rules."""

import math
import statistics
from collections import defaultdict
from functools import cache

import numpy as np

from kernelsweep.analysis.rows import Row
from kernelsweep.measure.rematch import judge

_TIMER_STEP = 0.25e-6  # A GPU's timers are no more accurate than this.
WIDEST_MARGIN = math.log(2)  # No noise is believed to double a time.

# From one set-up to the next: the least that is believed, and what is assumed where no rematch shows it.
_LEAST_NOISE = {"cuda": 0.003, "cpu": 0.01}
_ASSUMED_NOISE = {"cuda": 0.005, "cpu": 0.02}
_FALSE_ALARMS = 0.02
_LONE_SAMPLE = 0.25  # Stands in for the interval that one sample lacks.


def weigh(contests: list[list[Row]], rounds: np.ndarray) -> None:
    """Sets the attributes of each contest's rows. `rounds` is the study's `rematch_round_seconds`."""
    own = [_apply_rematches(rows, rounds) for rows in contests]
    seen = defaultdict(list)
    for rows, noise in zip(contests, own, strict=True):
        if noise is not None:
            seen[rows[0]["device"]].append(noise)
    usual = {device: statistics.median(noises) for device, noises in seen.items()}
    for rows, noise in zip(contests, own, strict=True):
        backend = rows[0]["backend"]
        # A few rounds can be quiet by chance, so no contest counts as quieter than its device.
        noise = max(noise or 0, usual.get(rows[0]["device"], _ASSUMED_NOISE[backend]), _LEAST_NOISE[backend])
        margin = math.sqrt(2) * noise * _quantile(len(rows))
        for row in rows:
            row.noise, row.margin = noise, margin


@cache
def _quantile(variants: int) -> float:
    """The more variants there are, the luckier is the luckiest."""
    return statistics.NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / max(variants, 2))


def _apply_rematches(rows: list[Row], rounds: np.ndarray) -> float | None:
    """Orders the leaders by their rounds, around their first times. Gives the noise that they show."""
    rematches = defaultdict(list)
    for row in rows:
        row.time, row.reach = row["seconds"], None
        if row["rematch_seconds"] > 0:
            rematches[row["rematch_id"]].append(row)
    noises = []
    for leaders in rematches.values():
        if len(leaders) > 1:
            played = rounds[[row.position for row in leaders]]
            outcome = judge(played[:, np.isfinite(played[0])])
            level = statistics.median(math.log(row.time) for row in leaders) - statistics.median(
                outcome.levels
            )
            # The rounds last a second. What drifts more slowly shows in how far the first times were off.
            drift = math.hypot(*(math.log(row.time / row["rematch_seconds"]) for row in leaders))
            noises.append(max(outcome.noise, drift / math.sqrt(2 * len(leaders))))
            for row, own in zip(leaders, outcome.levels, strict=True):
                row.time, row.reach = math.exp(level + own), outcome.reach
    return max(noises, default=None)


def spread(row: Row) -> tuple[float, float]:
    """How far the point's own interval reaches below and above its median, in logarithms."""
    seconds, low, high = row["seconds"], row["seconds_low"], row["seconds_high"]
    if math.isnan(low):
        return _LONE_SAMPLE, _LONE_SAMPLE
    return math.log(seconds / max(low, seconds / 10)), math.log(high / seconds)


def timer_step(backend: str, seconds: float) -> float:
    """What the timer itself may add to such a time, in logarithms."""
    return math.log1p(_TIMER_STEP / seconds) if backend == "cuda" else 0


def have_met(one: Row, other: Row) -> bool:
    return one.reach is not None and one["rematch_id"] == other["rematch_id"]


def resolution(faster: Row, slower: Row) -> float:
    """The smallest gap between the two, in logarithms, that is more than noise."""
    if have_met(faster, slower):
        return float(faster.reach or 0)
    timer = timer_step(faster["backend"], faster.time)
    return min(
        spread(faster)[1] + spread(slower)[0] + max(faster.margin, slower.margin, timer), WIDEST_MARGIN
    )


def bound(best: Row, tied: Row) -> float:
    """The largest share of the time that may lie between two variants that tie."""
    return math.expm1(math.log(tied.time / best.time) + resolution(best, tied))


def is_tie(one: Row, other: Row) -> bool:
    faster, slower = (one, other) if one.time <= other.time else (other, one)
    return math.log(slower.time / faster.time) <= resolution(faster, slower)
