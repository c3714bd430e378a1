"""The reference: the plain formulas in float64, over all pairs. It shares no code with the solver."""

import numba
import numpy as np


@numba.njit(cache=True, parallel=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _sums(columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
    x, y, z, mx, my, mz = columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]
    out = np.empty((targets.size, 6))
    for k in numba.prange(targets.size):
        i = targets[k]
        bx = by = bz = fx = fy = fz = 0.0
        for j in range(x.size):
            rx, ry, rz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
            r2 = rx * rx + ry * ry + rz * rz
            per_r2 = 1 / r2 if j != i else 0.0
            per_r5 = per_r2 * per_r2 * np.sqrt(per_r2)
            own, other = mx[i] * rx + my[i] * ry + mz[i] * rz, mx[j] * rx + my[j] * ry + mz[j] * rz
            radial = mx[i] * mx[j] + my[i] * my[j] + mz[i] * mz[j] - 5 * own * other * per_r2
            bx += (3 * other * rx - r2 * mx[j]) * per_r5
            by += (3 * other * ry - r2 * my[j]) * per_r5
            bz += (3 * other * rz - r2 * mz[j]) * per_r5
            fx += 3 * (radial * rx + other * mx[i] + own * mx[j]) * per_r5
            fy += 3 * (radial * ry + other * my[i] + own * my[j]) * per_r5
            fz += 3 * (radial * rz + other * mz[i] + own * mz[j]) * per_r5
        out[k, 0], out[k, 1], out[k, 2], out[k, 3], out[k, 4], out[k, 5] = bx, by, bz, fx, fy, fz
    return out


def direct(rows: np.ndarray, targets: np.ndarray, prefactor: float = 1.0) -> np.ndarray:
    """For each target: the force, the torque, and its share of the energy."""
    sums, dipoles = _sums(np.array(rows.T, order="C"), np.array(targets, np.int64)), rows[targets, 3:]
    field, force = sums[:, :3], sums[:, 3:]
    return prefactor * np.column_stack([force, np.cross(dipoles, field), -(dipoles * field).sum(1) / 2])
