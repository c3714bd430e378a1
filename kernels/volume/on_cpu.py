"""The CPU back end: vectorised sums of chunks, spread over the threads."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from kernelsweep import Run

from .mesh import Formula, Layout, Mesh, Precision, store
from .tetrahedra import AOS, FORMULAS, LAYOUTS, six_volumes, triangle, volume

CHUNK = 2**14  # Triangles. Fewer are not worth waking a thread for.
_STREAMS = 4
_SKEW = 72  # Slots. Nine arrays a power of two apart would all fall into one set of the cache.


@numba.njit(fastmath={"reassoc"}, forceinline=True)
def _sum(layout: int, formula: int, coordinates: Any, faces: Any, slots: int, start: int, stop: int) -> float:
    total = 0.0
    # One stream of reads does not keep a core's prefetchers busy. The other layouts have several anyway.
    streams = _STREAMS if layout == AOS else 1
    length = (stop - start) // streams
    for i in range(start, start + length):
        for stream in range(streams):
            total += six_volumes(formula, triangle(layout, coordinates, faces, slots, i + stream * length))
    for i in range(start + streams * length, stop):
        total += six_volumes(formula, triangle(layout, coordinates, faces, slots, i))
    return total


@cache
def _kernel(layout: int, formula: int, threaded: bool) -> Callable[..., float]:
    @numba.njit(parallel=threaded, cache=True, nogil=True)
    def mesh_volume(coordinates: Any, faces: Any, slots: int, count: int) -> float:
        if not threaded:
            return volume(_sum(layout, formula, coordinates, faces, slots, 0, count))
        total = 0.0
        for chunk in numba.prange(-(-count // CHUNK)):
            start = np.int64(chunk) * CHUNK
            total += _sum(layout, formula, coordinates, faces, slots, start, min(start + CHUNK, count))
        return volume(total)

    return mesh_volume


def set_up(mesh: Mesh, layout: Layout, formula: Formula, precision: Precision) -> Run:
    count = mesh.count
    slots = count + _SKEW * (layout == "soa")
    if mesh.faces is None and (layout, precision) == ("aos", "float64"):
        coordinates, faces = mesh.vertices.ravel(), np.empty(1, np.uint32)
    else:
        coordinates, faces = store(np, mesh, layout, precision, slots)
    threaded = count > CHUNK and numba.get_num_threads() > 1
    kernel = _kernel(LAYOUTS[layout], FORMULAS[formula], threaded)
    return Run(partial(kernel, coordinates, faces, slots, count))
