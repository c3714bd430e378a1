"""D3Q19: the directions, their weights, and the ten moments.

Everywhere but in the reference, a population is held less its weight, and the density less one. The fluid at
rest is then all zeros, and no digits are spent on it.
"""

import numpy as np

_FORWARD = [
    *((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    *((1, 1, 0), (1, -1, 0), (0, 1, 1), (0, -1, 1), (1, 0, 1), (-1, 0, 1)),
]

# Direction 0 is at rest. Then come pairs of opposites: 2p + 1 and 2p + 2.
C = np.array([(0, 0, 0), *(sign * np.array(c) for c in _FORWARD for sign in (1, -1))])
Q, PAIRS = len(C), len(_FORWARD)
X, Y, Z = range(3)
LENGTH_SQUARED = (C**2).sum(axis=1)
WEIGHTS = np.array([1 / 3, 1 / 18, 1 / 36])[LENGTH_SQUARED]
OPPOSITE = np.array([0, *(i + 1 if i % 2 else i - 1 for i in range(1, Q))])
ALONG_X = np.array([C.tolist().index([c[X], 0, 0]) for c in C.tolist()])  # Each without its y and z.

# The moments: density, momentum along x, y and z, and these components of the stress.
DENSITY, MOMENTUM, STRESS, MOMENTS = 0, 1, 4, 10
COMPONENTS = np.array([(X, X), (Y, Y), (Z, Z), (X, Y), (Y, Z), (Z, X)])
CC = C[:, COMPONENTS[:, 0]] * C[:, COMPONENTS[:, 1]]


def directions(chosen: np.ndarray) -> int:
    """A set of directions, with bit i for direction i."""
    return sum(1 << int(i) for i in np.flatnonzero(chosen))


ALL = directions(LENGTH_SQUARED >= 0)
