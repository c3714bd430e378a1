"""The closed shells of a mesh, and whether together they enclose one well-defined volume."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kernelsweep import Refused

from .mesh import Mesh


def components(count: int, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    links = coo_array((np.ones(len(start), bool), (start, end)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def equal_rows(rows: np.ndarray) -> np.ndarray:
    """A label for each row, which equal rows share. Integers are not negative."""
    labels, count = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        if column.dtype.kind == "f":
            column = pd.factorize(column + 0, use_na_sentinel=False)[0]  # -0.0 becomes 0.0
        if count * (values := int(column.max()) + 1) >= 2**63:
            labels, count = pd.factorize(labels)[0], len(rows)
        labels, count = labels * values + column, count * values
    return pd.factorize(labels)[0]


def boxes(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grouped = pd.DataFrame(points).groupby(labels)
    return grouped.min().to_numpy(), grouped.max().to_numpy()


def check_shells(vertices: np.ndarray, faces: np.ndarray, body: np.ndarray, name: str) -> None:
    """The edges of `faces` pair up. `body` labels the vertices that hang together."""
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    if not len(faces):
        raise Refused(f"{name} has no volume: every triangle is a line or a point")
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    edge = pd.factorize(np.minimum(start, end) * len(vertices) + np.maximum(start, end))[0]
    direction = np.sign(end - start)
    _refuse_repeats(vertices, faces, direction.reshape(-1, 3).sum(axis=1), body[faces[:, 0]], name)
    shell = _shells(edge, direction, body[faces[:, 0]])
    if shell.max() > 0:
        _refuse_inverted(Mesh(vertices, faces), shell, name)


def _refuse_repeats(
    vertices: np.ndarray, faces: np.ndarray, side: np.ndarray, body: np.ndarray, name: str
) -> None:
    """Two bodies may lie back to back. A triangle twice on one side, or a body of twins, is a slip."""
    triangle = equal_rows(np.sort(faces, axis=1))
    net = np.bincount(triangle, side)[triangle]
    if len(repeated := np.flatnonzero(np.abs(net) > 1)):
        where = vertices[faces[repeated[0]]].mean(axis=0).tolist()
        fault = f"it holds the triangle at {where} twice, from a repeated or a mirrored body"
        raise Refused(f"{name} is inconsistently wound, so it has no volume: {fault}")
    if len(twins := np.flatnonzero(np.bincount(body, net != 0)[body] == 0)):
        where = vertices[faces[twins[0]]].mean(axis=0).tolist()
        raise Refused(
            f"{name} is double-sided, so it has no volume: each triangle near {where} faces both ways"
        )


def _shells(edge: np.ndarray, direction: np.ndarray, body: np.ndarray) -> np.ndarray:
    """A label for each face. Shells that only touch, at a vertex or along an edge, stay apart."""
    face = np.arange(len(edge)) // 3
    plain = np.bincount(edge)[edge] == 2
    one_face = np.empty(edge.max() + 1, np.int64)
    one_face[edge] = face
    across = one_face[edge]
    linked = plain & (across != face)
    patch = components(len(body), face[linked], across[linked])
    # Where bodies share faces, no patch is closed alone, but all the open ones of a body are together.
    seams = pd.Series(direction[~plain]).groupby([patch[face[~plain]], edge[~plain]]).sum()
    is_open = np.isin(patch, seams.index.get_level_values(0)[seams != 0])
    return pd.factorize(np.where(is_open, -1 - body, patch))[0]


def _refuse_inverted(mesh: Mesh, shell: np.ndarray, name: str) -> None:
    """A shell wound against the largest one is subtracted, which is right only for a cavity."""
    corners = mesh.corners()
    low, high = boxes(corners.reshape(-1, 3), shell.repeat(3))
    volumes = np.bincount(shell, np.linalg.det(corners - low[shell, None]))
    outward = np.sign(volumes[np.abs(volumes).argmax()])
    flat = 1e-12 * (high - low).max(axis=1) ** 3
    members = np.split(np.argsort(shell, kind="stable"), np.cumsum(np.bincount(shell))[:-1])
    for inner in np.flatnonzero(volumes * outward < -flat):
        point = corners[members[inner][0]].mean(axis=0)
        around = np.flatnonzero(((low <= low[inner]) & (high[inner] <= high)).all(axis=1))
        turns = sum(_winding_number(corners[members[other]] - point) for other in around if other != inner)
        if not turns * outward > 0.5:
            fault = f"the body at {point.tolist()} is inside out, while the largest is not, or the reverse"
            raise Refused(f"{name} is inconsistently wound, so it has no volume: {fault}")


def _winding_number(corners: np.ndarray) -> float:
    """How often a shell wraps the origin, from its triangles' solid angles (Van Oosterom and Strackee)."""
    units = corners / np.linalg.norm(corners, axis=2, keepdims=True)
    cosines = (units * np.roll(units, 1, axis=1)).sum(axis=(1, 2))
    return float(np.arctan2(np.linalg.det(units), 1 + cosines).sum() / (2 * np.pi))
