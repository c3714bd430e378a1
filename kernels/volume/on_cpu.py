"""The CPU back end: sums of chunks, spread over the threads."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from kernelsweep import Run

from .mesh import Formula, Layout, Mesh, Precision, store
from .tetrahedra import FORMULAS, LAYOUTS, SOA, shared, six_volumes, triangle, volume

CHUNK = 2**14  # Triangles. Fewer are not worth waking a thread for.
_SKEW = 72  # Slots. Nine arrays a power of two apart would all fall into one set of the cache.


@shared
def _term(layout: int, formula: int, arrays: Any, i: int) -> float:
    return six_volumes(formula, triangle(layout, arrays[0], arrays[1], arrays[2], i))


@numba.njit(fastmath={"reassoc"}, forceinline=True)
def _sum_in_vectors(layout: int, formula: int, arrays: Any, start: int, stop: int) -> float:
    total = 0.0
    for i in range(start, stop):
        total += _term(layout, formula, arrays, i)
    return total


@shared
def _sum(layout: int, formula: int, arrays: Any, start: int, stop: int) -> float:
    """Only `soa` fills vectors with plain loads. Gathers are up to five times slower than scalar code.

    That takes four quarters side by side, as one stream of reads does not keep a core's prefetchers busy.
    """
    if layout == SOA:
        return _sum_in_vectors(layout, formula, arrays, start, stop)
    quarter = (stop - start) // 4
    a = b = c = d = 0.0
    for i in range(start, start + quarter):
        a += _term(layout, formula, arrays, i)
        b += _term(layout, formula, arrays, i + quarter)
        c += _term(layout, formula, arrays, i + 2 * quarter)
        d += _term(layout, formula, arrays, i + 3 * quarter)
    for i in range(start + 4 * quarter, stop):
        a += _term(layout, formula, arrays, i)
    return a + b + c + d


@cache
def _kernel(layout: int, formula: int, threaded: bool) -> Callable[..., float]:
    @numba.njit(parallel=threaded, cache=True, nogil=True)
    def mesh_volume(coordinates: Any, faces: Any, slots: int, count: int) -> float:
        if not threaded:
            return volume(_sum(layout, formula, (coordinates, faces, slots), 0, count))
        total = 0.0
        for chunk in numba.prange(-(-count // CHUNK)):
            start = np.int64(chunk) * CHUNK
            total += _sum(layout, formula, (coordinates, faces, slots), start, min(start + CHUNK, count))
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
