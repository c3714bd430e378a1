"""A choice of the tuning axes, and the constants that are compiled in for it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from kernelsweep import Refused

from .flows import Collision, Face, is_bounded
from .lattice import MOMENTS, Q

Storage = Literal["populations", "moments"]
Layout = Literal["soa", "aos", "vectors"]
Pitch = Literal["padded", "tight"]
Loops = Literal["unrolled", "rolled"]
Precision = Literal["float64", "float32", "int16"]

MOST_STEPS = 3  # In a pass.
_FEWEST_PLANES = 4  # With fewer, sliding along z is mostly halo.

SOA, AOS, VECTORS = range(3)
_LAYOUTS = {"soa": SOA, "aos": AOS, "vectors": VECTORS}


class Scheme(NamedTuple):
    """What the compiled functions branch on. The last four are sets of faces, from low x in bit 0."""

    rolled: bool
    regularised: bool
    moments: bool
    layout: int
    word: int  # Bytes of a stored value.
    forced: bool
    bounded: bool  # Whether any cell has a boundary.
    moving: int
    wall: int
    outflow: int
    open: int


@dataclass(frozen=True)
class Variant:
    """A block's shape and rows may be left to the back end."""

    storage: Storage
    layout: Layout
    pitch: Pitch
    precision: Precision
    steps_per_pass: int
    block_shape: tuple[int, int] | None = None
    rows_per_thread: int | None = None
    loops: Loops = "unrolled"
    max_registers: int | None = None

    @property
    def values(self) -> int:
        return MOMENTS if self.storage == "moments" else Q

    @property
    def word(self) -> int:
        return np.dtype(self.precision).itemsize

    @property
    def real(self) -> str:
        """The type of the arithmetic."""
        return "float64" if self.precision == "float64" else "float32"

    def scheme(self, collision: Collision, faces: tuple[Face, ...], forced: bool, obstacle: bool) -> Scheme:
        sets = [face_set(faces, kind) for kind in ("moving", "wall", "outflow", "open")]
        flags = (self.loops == "rolled", collision == "regularised", self.storage == "moments")
        return Scheme(*flags, _LAYOUTS[self.layout], self.word, forced, is_bounded(faces, obstacle), *sets)


def face_set(faces: tuple[Face, ...], kind: str) -> int:
    return sum(1 << i for i, face in enumerate(faces) if face == kind)


def choose(
    on_gpu: bool,
    collision: Collision,
    depth: int,
    storage: Storage | None,
    layout: Layout | None,
    pitch: Pitch,
    precision: Precision,
    steps_per_pass: int | None,
    *launch: Any,
) -> Variant:
    """Fills in the axes that were left open with their fastest values. `depth` is the box's size along z."""
    if (collision, storage) == ("bgk", "moments"):
        raise Refused("storage=moments needs the regularised collision: BGK keeps more than ten moments")
    thin = depth < _FEWEST_PLANES
    storage = storage or ("moments" if collision == "regularised" and not thin else "populations")
    if steps_per_pass is None:
        too_many_registers = on_gpu and (storage, precision) == ("populations", "float64")
        steps_per_pass = 1 if thin or too_many_registers else 2 if on_gpu else MOST_STEPS
    slides_on_gpu = on_gpu and (storage == "moments" or steps_per_pass > 1)
    return Variant(
        storage, layout or ("vectors" if slides_on_gpu else "soa"), pitch, precision, steps_per_pass, *launch
    )
