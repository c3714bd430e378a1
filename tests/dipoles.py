"""Awkward systems of dipoles, and a direct sum in NumPy to judge them by."""

import numpy as np


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _randomly(rng, position):
    return np.hstack([position, unit(rng.normal(size=position.shape))])


def _along(position, dipole):
    return np.hstack([position, np.broadcast_to(dipole, position.shape)])


def lattice(n, dimensions=3):
    side = int(np.ceil(n ** (1 / dimensions)))
    sites = np.stack(np.unravel_index(np.arange(n), (side,) * dimensions), 1)
    return np.pad(sites, [(0, 0), (0, 3 - dimensions)]).astype(float)


def jittered(rng, n):
    return _randomly(rng, lattice(n) + rng.uniform(-0.25, 0.25, (n, 3)))


def _changed(rows, index, factor=1.0, shift=0.0):
    rows[index] = rows[index] * factor + shift
    return rows


def _plummer(rng, n):
    return _randomly(rng, unit(rng.normal(size=(n, 3))) / np.sqrt(rng.random((n, 1)) ** (-2 / 3) - 1))


def _dimers(rng, n):
    rows = jittered(rng, n // 2)
    return np.vstack([rows, _randomly(rng, rows[:, :3] + 1e-4 * unit(rng.normal(size=(n // 2, 3))))])


def _nested(rng, n):
    """Each cluster is a thousandth of the last, and lies in its corner."""
    return np.vstack([_changed(jittered(rng, n // 4), POSITIONS, 1e-3**k, -3 * 1e-3**k) for k in range(4)])


def _dense_in_sparse(rng, n):
    sparse = _changed(jittered(rng, n // 4), POSITIONS, 1e4 ** (1 / 3))
    return np.vstack([sparse, _changed(jittered(rng, n - n // 4), POSITIONS, 1, sparse[:, :3].mean(0))])


def _marker(rng, n):
    """A particle with no dipole, all but on top of one that has."""
    rows = _randomly(rng, lattice(n))
    return np.vstack([rows, [*rows[n // 2, :3] + 1e-12, 0, 0, 0]])


POSITIONS, DIPOLES = np.s_[:, :3], np.s_[:, 3:]
AWKWARD = {
    "line": lambda rng, n: _randomly(rng, lattice(n, 1) * 0.7),
    "head_to_tail": lambda rng, n: _along(np.arange(n)[:, None] * [0.6, 0.48, 0.64], [0.6, 0.48, 0.64]),
    "plane": lambda rng, n: _randomly(rng, lattice(n, 2)),
    "upright_plane": lambda rng, n: _along(lattice(n, 2), [0, 0, 1]),
    "crystal": lambda rng, n: _along(lattice(n), [0, 0, 1]),
    "outlier": lambda rng, n: _changed(jittered(rng, n), np.s_[7, :3], shift=[1e9, -3e8, 1e7]),
    "parked": lambda rng, n: _changed(jittered(rng, n), np.s_[7:9, :3], shift=[[-1e30, 0, 0], [0, 1e30, 0]]),
    "far_from_origin": lambda rng, n: _changed(jittered(rng, n), POSITIONS, shift=[1e8, -1e9, 3e7]),
    "two_islands": lambda rng, n: _changed(jittered(rng, n), np.s_[: n // 2 + 5, :3], shift=1e7),
    "metres": lambda rng, n: jittered(rng, n) * [1e-9, 1e-9, 1e-9, 3e-30, 3e-30, 3e-30],
    "vast": lambda rng, n: _changed(jittered(rng, n), POSITIONS, 1e44),
    "mostly_zero": lambda rng, n: _changed(jittered(rng, n), np.s_[rng.random(n) < 0.95, 3:], 0),
    "unequal": lambda rng, n: _changed(jittered(rng, n), DIPOLES, rng.lognormal(0, 2, (n, 1))),
    "one_giant": lambda rng, n: _changed(jittered(rng, n), np.s_[n // 2, 3:], 1e5),
    "gas": lambda rng, n: _randomly(rng, rng.random((n, 3))),
    "plummer": _plummer,
    "marker": _marker,
    "adatom": lambda rng, n: np.vstack(
        [_along(lattice(n, 2), [0, 0, 1]), [n**0.5 / 2, n**0.5 / 2, 15, 1, 0, 0]]
    ),
    "three_giants": lambda rng, n: _changed(jittered(rng, n), np.s_[[5, n // 3, n // 2], 3:], 1e6),
    "dimers": _dimers,
    "nested": _nested,
    "dense_in_sparse": _dense_in_sparse,
}


def relative_l2(found, expected):
    scale = np.abs(expected).max()
    return np.linalg.norm((found - expected) / scale) / np.linalg.norm(expected / scale)
