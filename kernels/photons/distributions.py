"""Tables from which a random value is drawn in one look-up, with no loop for a warp to wait on."""

import numpy as np

QUANTILES = 128
_INNERMOST = 0.35  # Of the step to the last knot, which would else lie at the far end of a thin tail.


def inverse_table(values: np.ndarray, density: np.ndarray) -> np.ndarray:
    """A value and the step to the next, for the square root of a uniform number, from 0 to 1.

    The root puts the knots closest together in the upper tail.
    """
    pieces = (density[1:] + density[:-1]) * np.diff(values)
    above = np.concatenate([[0], np.cumsum(pieces[::-1])])
    roots = np.maximum(np.arange(QUANTILES), _INNERMOST) / (QUANTILES - 1)
    knots = np.interp(roots**2 * above[-1], above, values[::-1])
    return np.stack([knots, np.diff(knots, append=knots[-1])], axis=1)


def alias_table(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's method: for each of as many equal slots, the share that it keeps, and who has the rest."""
    kept, other = weights * (len(weights) / weights.sum()), np.arange(len(weights))
    poor, rich = list(np.flatnonzero(kept < 1)), list(np.flatnonzero(kept >= 1))
    while poor and rich:
        slot = poor.pop()
        other[slot] = giver = rich[-1]
        kept[giver] -= 1 - kept[slot]
        if kept[giver] < 1:
            poor.append(rich.pop())
    return kept, other
