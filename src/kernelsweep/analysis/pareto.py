"""Error against time: the variants that no other beats in both."""

from kernelsweep.analysis.contest import Contest, Contrast
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import is_tie

ROUNDING = 1e-14  # Smaller errors are all the same: float64's own.
_SAME_ERROR = 1.1
_DIGIT, _FLOAT32_LUCK = 10, 1e-5  # Errors that are nearer, or smaller, may differ by rounding alone.


def error(row: Row) -> float:
    return max(float(row["error"]), ROUNDING)


def exactness(pair: Contrast) -> str | None:
    """The variable by which the slow variant is the more exact.

    It then does other work, so a difference whose cost cannot be reckoned shows nothing.
    """
    slow, fast = pair
    if slow["error_limit"] < fast["error_limit"]:
        return "error_limit"
    return "error" if fast["error"] > _FLOAT32_LUCK and fast["error"] >= _DIGIT * slow["error"] else None


def front(contest: Contest) -> list[Row]:
    """The fastest first. Each later one is clearly slower, and more exact."""
    kept: list[Row] = []
    for row in contest.measured:
        if row["error"] >= 0 and (not kept or error(row) * _SAME_ERROR < error(kept[-1])):
            kept.append(row)
    # Of those that tie in time, only the most exact is worth having.
    steps: list[list[Row]] = []
    for row in kept:
        if steps and is_tie(steps[-1][0], row):
            steps[-1].append(row)
        else:
            steps.append([row])
    return [step[-1] for step in steps]
