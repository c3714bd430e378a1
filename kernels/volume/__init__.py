"""The volume of a triangle mesh, as the sum of signed tetrahedra with their apex at one point."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from kernelsweep import Run, Work

from .mesh import Formula, Layout, Mesh, Precision, Reduction, Variant
from .shapes import random_triangles, sphere

if TYPE_CHECKING:
    import xarray

    from kernelsweep import Program

_REFERENCE_CHUNK = 2**16


def inputs(
    rng: np.random.Generator,
    mesh: Annotated[
        Literal["random", "sphere"] | Path,
        Field(description="unconnected random triangles, a closed surface, or an STL, OBJ or PLY file"),
    ] = "random",
    size: Annotated[int, Field(ge=1, description="triangles to generate; a file keeps its own")] = 2**20,
) -> Mesh:
    if isinstance(mesh, str):
        return random_triangles(rng, size) if mesh == "random" else sphere(size)
    from .files import read
    from .surface import closed_surface, triangle_list

    return closed_surface(*read(mesh), mesh.name) if isinstance(mesh, Path) else triangle_list(mesh)


def reference(mesh: Mesh) -> np.float64:
    """By LAPACK's determinants, summed in pieces."""
    starts = range(0, mesh.count, _REFERENCE_CHUNK)
    pieces = (np.linalg.det(mesh.corners(slice(start, start + _REFERENCE_CHUNK))).sum() for start in starts)
    return np.float64(abs(math.fsum(pieces)) / 6)


def cuda(
    mesh: Mesh,
    layout: Annotated[
        Layout, Field(description="a row a triangle, an array a coordinate, or indices")
    ] = "aos",
    formula: Annotated[Formula, Field(description="12 multiplications, or 9")] = "factored",
    precision: Annotated[
        Precision, Field(description="of storage and products; sums are float64")
    ] = "float64",
    reduction: Annotated[Reduction, Field(description="how the tetrahedra are summed")] = "fused",
    block_size: Annotated[int, Field(description="threads a block: whole warps, up to 1024")] = 512,
    items_per_thread: Annotated[int, Field(ge=1, le=64, description="triangles a thread in each tile")] = 2,
) -> Run:
    from .on_gpu import set_up

    return set_up(mesh, Variant(layout, formula, precision, reduction, block_size, items_per_thread))


def cpu(
    mesh: Mesh, layout: Layout = "aos", formula: Formula = "factored", precision: Precision = "float64"
) -> Run:
    from .on_cpu import set_up

    return set_up(mesh, layout, formula, precision)


def programs(
    layout: Layout,
    formula: Formula,
    precision: Precision,
    reduction: Reduction,
    block_size: int,
    items_per_thread: int,
) -> list["Program"]:
    from .on_gpu import passes

    return passes(Variant(layout, formula, precision, reduction, block_size, items_per_thread))


def work(mesh: Mesh, layout: Layout, formula: Formula, precision: Precision) -> Work:
    """The bytes are the mesh's own, read once: what a reduction scheme adds counts against it."""
    word = np.dtype(precision).itemsize
    stored = mesh.vertices.size * word + 12 * mesh.count if layout == "indexed" else 9 * word * mesh.count
    multiplications = 12 if formula == "determinant" else 9
    return Work(items=mesh.count, bytes=stored, flops=(multiplications + 6) * mesh.count, unit="triangles")


def error_limit(precision: Precision) -> float:
    return 1e-10 if precision == "float64" else 1e-4


def answer(result: np.ndarray, mesh: Mesh) -> "xarray.Dataset":
    import xarray

    described = {"long_name": "enclosed volume", "units": "(mesh unit)^3"}
    return xarray.Dataset({"volume": ((), float(result), described)}, attrs={"triangles": mesh.count})
