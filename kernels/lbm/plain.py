"""The reference: the textbook solver, in NumPy and float64. It shares only the lattice with the others."""

import numpy as np

from .flows import Face, Flow
from .lattice import ALONG_X, COMPONENTS, OPPOSITE, WEIGHTS, C

Window = tuple[np.ndarray, ...]  # Indices along z, y and x. It holds their product.

# Where a link passes through two faces at an edge, the later of these decides.
_KINDS = ("fluid", "open", "outflow", "wall", "moving")
_FLUID, _OPEN, _OUTFLOW, _WALL, _MOVING = range(len(_KINDS))
_HERMITE = C[:, :, None] * C[:, None, :] - np.eye(3) / 3


def _weighted(table: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Each direction's weight, times its entry of `table` contracted with a field of vectors or tensors."""
    return np.tensordot((WEIGHTS * table.T).T, field, table.ndim - 1)


def _outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(a[:, None] * b[None, :])


def _equilibrium(density: np.ndarray, u: np.ndarray) -> np.ndarray:
    return np.asarray(
        density * (WEIGHTS[:, None] + 3 * _weighted(C, u) + 4.5 * _weighted(_HERMITE, _outer(u, u)))
    )


def collide(flow: Flow, f: np.ndarray) -> np.ndarray:
    """With the force of Guo, Zheng and Shi (2002). Regularised, only the traceless stress outlasts it."""
    force = np.array([[flow.force], [0], [0]])
    density = f.sum(axis=0)
    u = (C.T @ f + force / 2) / density
    equilibrium = _equilibrium(density, u)
    rest = f - equilibrium
    if flow.collision == "regularised":
        stress = np.tensordot(_HERMITE, rest, (0, 0))
        stress -= np.eye(3)[..., None] * (np.trace(stress) + flow.force * u[0]) / 3
        rest = 4.5 * _weighted(_HERMITE, stress) - 1.5 * _weighted(C, force)
    source = 3 * _weighted(C, force) + 9 * _weighted(_HERMITE, _outer(u, force)) if flow.force else 0
    return np.asarray(equilibrium + (1 - flow.omega) * rest + (1 - flow.omega / 2) * source)


def _ring(wanted: np.ndarray, length: int, faces: tuple[Face, ...], reach: int) -> np.ndarray:
    """The indices along one axis that can affect `wanted`. -1 and `length` stand for the two faces."""
    near = np.unique(wanted[:, None] + np.arange(-reach, reach + 1))
    return np.unique(near % length if faces[0] == "periodic" else near.clip(-1, length))


def solve(flow: Flow, steps: int, window: Window | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Density and velocity after `steps`, in the whole box or a window of it.

    Nothing moves further than a cell a step, so a window needs only that much of its surroundings.
    """
    lengths, faces = flow.size[::-1], [flow.faces[i : i + 2] for i in (4, 2, 0)]
    window = window or tuple(map(np.arange, lengths))
    rings = [_ring(*axis, steps) for axis in zip(window, lengths, faces, strict=True)]
    inside = [ring.clip(0, length - 1) for ring, length in zip(rings, lengths, strict=True)]
    kinds = _kinds(flow, rings, inside, faces)

    cells = np.arange(kinds.size).reshape(kinds.shape)
    upstream = np.array([np.roll(cells, c[::-1], (0, 1, 2)).ravel() for c in C])
    fluid, source = kinds.ravel() == _FLUID, kinds.ravel()[upstream]
    link, cell = np.nonzero((source != _FLUID) & fluid)
    kind = source[link, cell]
    kind[(kind == _MOVING) & (source[ALONG_X[link], cell] == _WALL)] = _WALL  # A lid's ends are at rest.

    f = _start(flow, inside)
    for _ in range(steps):
        f[:, ~fluid] = WEIGHTS[:, None]
        arrived = np.take_along_axis(f, upstream, axis=1)
        own, bounced = f[link, cell], f[OPPOSITE[link], cell]
        pushed = bounced + 6 * WEIGHTS[link] * C[link, 0] * flow.speed
        drained = own - WEIGHTS[link] * (f.sum(axis=0)[cell] - 1)
        arrived[link, cell] = np.choose(kind, [0, own, drained, bounced, pushed])
        f = collide(flow, arrived)

    density = np.where(fluid, f.sum(axis=0), 1)
    velocity = np.where(fluid, (C.T @ f - [[flow.force / 2], [0], [0]]) / density, 0)
    shown = cells[np.ix_(*map(np.searchsorted, rings, window))]
    return density[shown], velocity.T[shown]


def _kinds(
    flow: Flow, rings: list[np.ndarray], inside: list[np.ndarray], faces: list[tuple[Face, ...]]
) -> np.ndarray:
    shape = [len(ring) for ring in rings]
    beyond = np.zeros(shape, int)
    for ring, length, pair in zip(np.ix_(*rings), flow.size[::-1], faces, strict=True):
        if pair[0] != "periodic":
            for index, face in zip((-1, length), pair, strict=True):
                beyond = np.maximum(beyond, (ring == index) * _KINDS.index(face))
    solid = flow.obstacle.at(*inside) if flow.obstacle else False
    return np.where((beyond == _FLUID) & solid, _WALL, beyond)


def _start(flow: Flow, inside: list[np.ndarray]) -> np.ndarray:
    profiles = (along[..., indices] for along, indices in zip(flow.profiles()[::-1], inside, strict=True))
    fields = np.einsum("ktz,kty,ktx->kzyx", *profiles).reshape(len(flow.start), -1)
    stress = np.empty((3, 3, fields.shape[1]))
    stress[*COMPONENTS.T] = stress[*COMPONENTS.T[::-1]] = fields[4:]
    half_force = np.array([[flow.force / 2], [0], [0]])
    f = _equilibrium(1 + fields[0], fields[1:4]) + 4.5 * _weighted(_HERMITE, stress)
    return np.asarray(f + 3 * _weighted(C, half_force))
