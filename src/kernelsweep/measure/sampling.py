"""How many samples a point gets, and the median and interval that they give."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

MAX_SAMPLES = 200
ENOUGH = 10  # Before the interval is trusted to stop the sampling.
FEWEST = 3  # However long each takes, unless the point's time-out is near.
PRECISION = 0.005  # Half the interval's width, over the median.
BUDGET_SECONDS = 0.5
TURN_SAMPLES, TURN_SECONDS = 20, 0.03  # The most for one leader in one round of a rematch.
CLEARLY_SLOW = 2.0  # The fastest sample, over the best median of the same problem.

# Student's t at 97.5%, for 2 to 5 samples: too few for order statistics to cover 95%.
_T = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776}


@dataclass(frozen=True)
class Timing:
    samples: list[float]
    stop_reason: str

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


def interval(samples: Sequence[float]) -> tuple[float, float]:
    """The median's 95% interval. From six samples on, it assumes nothing of their distribution."""
    n = len(samples)
    if n == 1:
        return math.nan, math.nan
    if n in _T:
        middle, reach = statistics.median(samples), _T[n] * statistics.stdev(samples) / math.sqrt(n)
        return max(middle - reach, 0), middle + reach
    ordered = sorted(samples)
    return ordered[_rank(n)], ordered[-1 - _rank(n)]


@cache
def _rank(n: int) -> int:
    rank, below = 0, 1
    while (below := below + math.comb(n, rank + 1)) <= 0.025 * 2**n:
        rank += 1
    return rank


def sample(
    batch: Callable[[], list[float]],
    best: float = math.inf,
    deadline: float = math.inf,
    clock: Callable[[], float] = time.monotonic,
    tick: float = 0,
    patience: float = 0,
) -> Timing:
    """Calls `batch` for samples until a rule says stop. `best` is the time to beat.

    An interval of a `tick` each way is as narrow as the timer can make it. For `patience` seconds, the
    budget waits for `ENOUGH` samples.
    """
    samples: list[float] = []
    start = now = clock()
    while True:
        samples += batch()
        before, now = now, clock()
        # Leaves room for the check after timing.
        reason = "timeout" if now + 3 * (now - before) > deadline else None
        if reason := _reason(samples, best, now - start, tick, patience) or reason:
            return Timing(samples[:MAX_SAMPLES], reason)


def turn(batch: Callable[[], list[float]], seconds: float = TURN_SECONDS) -> float:
    """A short reading. A rematch's precision comes from its rounds."""
    start, samples = time.monotonic(), batch()
    while len(samples) < TURN_SAMPLES and time.monotonic() - start < seconds:
        samples = samples + batch()
    return statistics.median(samples)


def _reason(samples: list[float], best: float, elapsed: float, tick: float, patience: float) -> str | None:
    if len(samples) < FEWEST:
        return None
    if len(samples) >= ENOUGH:
        low, high = interval(samples)
        if high - low <= 2 * max(PRECISION * statistics.median(samples), 1.01 * tick):
            return "converged"
    if len(samples) >= ENOUGH // 2 + 1 and min(samples) > CLEARLY_SLOW * best:
        return "slow"
    if len(samples) >= MAX_SAMPLES:
        return "max_samples"
    return "budget" if elapsed > max(BUDGET_SECONDS, patience * (len(samples) < ENOUGH)) else None
