"""A mesh, and the three ways in which it is stored for a kernel."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

Layout = Literal["aos", "soa", "indexed"]
Formula = Literal["determinant", "factored"]
Precision = Literal["float64", "float32"]
Reduction = Literal["serial", "two_pass", "fused"]

_CHUNK = 2**20  # Triangles converted at a time, so that a conversion needs no second mesh.


class Variant(NamedTuple):
    layout: Layout
    formula: Formula
    precision: Precision
    reduction: Reduction
    block_size: int
    items_per_thread: int


@dataclass(frozen=True)
class Mesh:
    """Float64 vertices, measured from the tetrahedra's apex. Without faces, each three are a triangle."""

    vertices: np.ndarray
    faces: np.ndarray | None = None

    @property
    def count(self) -> int:
        return len(self.vertices) // 3 if self.faces is None else len(self.faces)

    def corners(self, triangles: slice | np.ndarray = slice(None)) -> np.ndarray:
        """[triangle, corner, coordinate]"""
        if self.faces is None:
            return self.vertices.reshape(-1, 3, 3)[triangles]
        return self.vertices.take(self.faces[triangles], axis=0)


def store(xp: Any, mesh: Mesh, layout: Layout, precision: Precision, slots: int) -> tuple[Any, Any]:
    """Flat coordinates and indices, in arrays of `xp`, which is NumPy or CuPy.

    The slots past the mesh's count hold triangles at the apex, which add nothing. So no loop needs a
    test for its last tile.
    """
    count = mesh.count
    if layout == "indexed":
        apex = len(mesh.vertices)
        vertices, faces = xp.empty((apex + 1, 3), precision), xp.empty((slots, 3), "uint32")
        _fill(xp, vertices[:apex], mesh.vertices)
        if mesh.faces is None:
            faces[:count] = xp.arange(3 * count, dtype="uint32").reshape(-1, 3)
        else:
            _fill(xp, faces[:count], mesh.faces)
        vertices[apex:], faces[count:] = 0, apex
        return vertices.ravel(), faces.ravel()

    coordinates = xp.empty(9 * slots, precision)
    rows = coordinates.reshape(slots, 9) if layout == "aos" else coordinates.reshape(9, slots).T
    if mesh.faces is None:
        _fill(xp, rows[:count], mesh.vertices.reshape(-1, 9))
    else:
        vertices = xp.asarray(mesh.vertices)
        for start in range(0, count, _CHUNK):
            faces = xp.asarray(mesh.faces[start : start + _CHUNK])
            rows[start : start + len(faces)] = vertices.take(faces, axis=0).reshape(-1, 9)
    rows[count:] = 0
    return coordinates, xp.empty(1, "uint32")


def _fill(xp: Any, target: Any, source: np.ndarray) -> None:
    if xp is not np and target.dtype == source.dtype and target.flags.c_contiguous:
        target.set(source)
        return
    for start in range(0, len(source), _CHUNK):
        target[start : start + _CHUNK] = xp.asarray(source[start : start + _CHUNK])
