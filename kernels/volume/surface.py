"""Makes sure that a mesh encloses a volume, and moves it to where its sum keeps its digits."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kernelsweep import Refused

from .mesh import Mesh

# A gap is an exporter's rounding if it is this small beside the mesh, and beside the edges around it.
_GAP_TO_EXTENT, _GAP_TO_EDGE = 1e-6, 1e-2


def triangle_list(corners: np.ndarray) -> Mesh:
    if corners.shape[1:] not in ((3, 3), (9,)) or not len(corners):
        raise Refused(f"an array of triangles has the shape (n, 3, 3) or (n, 9), not {corners.shape}")
    vertices = corners.reshape(-1, 3).astype(np.float64)
    return closed_surface(vertices, np.arange(len(vertices)).reshape(-1, 3), "the mesh")


def closed_surface(vertices: np.ndarray, faces: np.ndarray, name: str) -> Mesh:
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise Refused(f"{name} is truncated or damaged: a face names a vertex that it does not have")
    if len(bad := np.flatnonzero(~np.isfinite(vertices).all(axis=1)[faces].all(axis=1))):
        raise Refused(f"{name} has a coordinate that is NaN or infinite, in triangle {bad[0] + 1}")
    vertices, faces = _joined(vertices, faces, _equal_rows(vertices))
    edges, surplus = _unpaired_edges(faces)
    if len(edges):
        vertices, faces = _joined(vertices, faces, _across_gaps(vertices, edges))
        edges, surplus = _unpaired_edges(faces)
    if len(edges):
        odd = surplus % 2 == 1
        fault = "is open" if odd.any() else "is inconsistently wound"
        why = "border a hole" if odd.any() else "run the same way in both their triangles"
        edges = edges[odd] if odd.any() else edges
        where = vertices[edges[0, 0]].tolist()
        raise Refused(f"{name} {fault}, so it has no volume: {len(edges):,} edges {why}, one at {where}")
    return _centred(vertices, faces, name)


def _equal_rows(vertices: np.ndarray) -> np.ndarray:
    """A label for each vertex, which those at the same place share."""
    labels = np.zeros(len(vertices), np.int64)
    for column in vertices.T:
        codes, distinct = pd.factorize(column + 0.0, use_na_sentinel=False)  # -0.0 becomes 0.0
        labels = pd.factorize(labels * len(distinct) + codes)[0]
    return labels


def _joined(vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One vertex for each label, in order of first use: neighbouring faces then read neighbouring memory."""
    corners, used = pd.factorize(labels[faces].ravel())
    example = np.empty(len(labels), np.int64)
    example[labels] = np.arange(len(labels))
    return vertices[example[used]], corners.reshape(-1, 3)


def _unpaired_edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges that are not run equally often in each direction, and by how much."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    ends = np.minimum(start, end), np.maximum(start, end)
    surplus = coo_array((np.sign(end - start), ends)).tocsr().tocoo()
    surplus.eliminate_zeros()
    return np.stack(surplus.coords, axis=1), surplus.data


def _components(count: int, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    links = coo_array((np.ones(len(start), bool), (start, end)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _across_gaps(vertices: np.ndarray, edges: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    lengths = np.linalg.norm(vertices[edges[:, 0]] - vertices[edges[:, 1]], axis=1)
    gap = min(_GAP_TO_EXTENT * np.ptp(vertices, axis=0).max(), _GAP_TO_EDGE * np.median(lengths))
    border = np.unique(edges)
    near = border[KDTree(vertices[border]).query_pairs(gap, output_type="ndarray")]
    return _components(len(vertices), near[:, 0], near[:, 1])


def _centred(vertices: np.ndarray, faces: np.ndarray, name: str) -> Mesh:
    """A closed shell's volume does not depend on where it is, so each is centred on the apex."""
    shell = _components(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())
    by_shell = pd.DataFrame(vertices).groupby(shell)
    low, high = by_shell.min().to_numpy(), by_shell.max().to_numpy()
    mesh = Mesh(vertices - ((low + high) / 2)[shell], faces.astype(np.uint32))
    if len(low) > 1:
        shell = shell[faces[:, 0]]
        volumes = np.bincount(shell, np.linalg.det(mesh.corners()))
        _refuse_inverted_bodies(Mesh(vertices, faces), shell, volumes, (low, high), name)
    return mesh


def _refuse_inverted_bodies(
    mesh: Mesh, shell: np.ndarray, volumes: np.ndarray, boxes: tuple[np.ndarray, np.ndarray], name: str
) -> None:
    """A shell wound against the largest one is subtracted, which is right only for a cavity."""
    low, high = boxes
    outward = np.sign(volumes[np.abs(volumes).argmax()])
    flat = 1e-12 * (high - low).max(axis=1) ** 3
    members = np.split(np.argsort(shell, kind="stable"), np.cumsum(np.bincount(shell))[:-1])
    for inner in np.flatnonzero(volumes * outward < -flat):
        point = mesh.corners(members[inner][:1]).mean(axis=(0, 1))
        around = np.flatnonzero(((low <= low[inner]) & (high[inner] <= high)).all(axis=1))
        turns = sum(
            _winding_number(mesh.corners(members[other]) - point) for other in around if other != inner
        )
        if turns * outward < 0.5:
            fault = f"the body at {point.tolist()} is inside out, while the largest is not, or the reverse"
            raise Refused(f"{name} is inconsistently wound, so it has no volume: {fault}")


def _winding_number(corners: np.ndarray) -> float:
    """How often a shell wraps the origin, from its triangles' solid angles (Van Oosterom and Strackee)."""
    units = corners / np.linalg.norm(corners, axis=2, keepdims=True)
    cosines = (units * np.roll(units, 1, axis=1)).sum(axis=(1, 2))
    return float(np.arctan2(np.linalg.det(units), 1 + cosines).sum() / (2 * np.pi))
