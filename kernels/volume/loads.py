"""How a GPU thread fetches its triangle, for each layout."""

from typing import Any

import numpy as np
from numba import cuda

from kernelsweep.device.intrinsics import VECTOR_BYTES, load_vector, store_vector
from kernelsweep.device.warps import ALL, LANES

from .mesh import Variant
from .tetrahedra import AOS, FORMULAS, LAYOUTS, six_volumes, triangle


def shared_bytes(variant: Variant) -> int:
    return 9 * np.dtype(variant.precision).itemsize * variant.block_size if variant.layout == "aos" else 0


def tetrahedron(variant: Variant) -> Any:
    """A device function that gives triangle i's term. A warp calls it together, with 32 in a row."""
    layout, formula = LAYOUTS[variant.layout], FORMULAS[variant.formula]
    real = np.dtype(variant.precision).type
    vectors = LANES * 9 * np.dtype(real).itemsize // VECTOR_BYTES
    whole = vectors - vectors % LANES

    @cuda.jit(device=True)
    def direct(coordinates: Any, faces: Any, slots: int, i: int) -> float:
        return np.float64(six_volumes(formula, triangle(layout, coordinates, faces, slots, i)))

    @cuda.jit(device=True)
    def staged(coordinates: Any, faces: Any, slots: int, i: int) -> float:
        """Nine loads that are a row apart between lanes would hold the first-level cache back.

        So the warp copies its rows to shared memory as they lie, 16 bytes a lane. Reading them there at
        an odd stride has no bank conflicts.
        """
        rows = cuda.shared.array(0, real, alignment=VECTOR_BYTES)
        thread = np.int64(cuda.threadIdx.x)
        source, target = (i >> 5) * vectors + (thread & 31), (thread >> 5) * vectors + (thread & 31)
        for k in range(vectors // LANES):
            store_vector(rows, target + LANES * k, load_vector(coordinates, source + LANES * k))
        if thread & 31 < vectors % LANES:
            store_vector(rows, target + whole, load_vector(coordinates, source + whole))
        cuda.syncwarp(ALL)
        term = six_volumes(formula, triangle(AOS, rows, faces, slots, thread))
        cuda.syncwarp(ALL)
        return np.float64(term)

    return staged if layout == AOS else direct
