"""Makes sure that a mesh encloses a volume, and moves it to where its sum keeps its digits."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from kernelsweep import Refused

from .mesh import Mesh
from .shells import boxes, check_shells, components, equal_rows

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
    vertices, faces = _joined(vertices, faces, equal_rows(vertices))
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
    body = components(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())
    check_shells(vertices, faces, body, name)
    return _centred(vertices, faces, body)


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


def _across_gaps(vertices: np.ndarray, edges: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    lengths = np.linalg.norm(vertices[edges[:, 0]] - vertices[edges[:, 1]], axis=1)
    gap = min(_GAP_TO_EXTENT * np.ptp(vertices, axis=0).max(), _GAP_TO_EDGE * np.median(lengths))
    border = np.unique(edges)
    near = border[KDTree(vertices[border]).query_pairs(gap, output_type="ndarray")]
    return components(len(vertices), near[:, 0], near[:, 1])


def _centred(vertices: np.ndarray, faces: np.ndarray, body: np.ndarray) -> Mesh:
    """A closed body's volume does not depend on where it is, so each is centred on the apex."""
    low, high = boxes(vertices, body)
    return Mesh(vertices - ((low + high) / 2)[body], faces.astype(np.uint32))
