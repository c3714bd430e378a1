"""A voxel grid, its materials and the beam; and the three scenes that have reference values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .beam import Beam, Spectrum, Triple
from .materials import Material, mixture

Name = Literal["block", "water", "tg195"]

_WATER = {"H": 0.111894, "O": 0.888106}
_AIR = {"C": 0.000124, "N": 0.755267, "O": 0.231781, "Ar": 0.012827}
_BONE = {"H": 0.036, "C": 0.159, "N": 0.042, "O": 0.448, "Na": 0.003, "Mg": 0.002, "P": 0.094, "S": 0.003}
_BONE |= {"Ca": 0.213}
_TISSUE = {"H": 0.105, "C": 0.256, "N": 0.027, "O": 0.602, "Na": 0.001, "P": 0.002, "S": 0.003}
_TISSUE |= {"Cl": 0.002, "K": 0.002}


@dataclass(frozen=True)
class Scene:
    """The grid's corner is the origin, with vacuum outside."""

    voxels: np.ndarray  # Indices into `materials`, as bytes on (z, y, x).
    voxel_size: Triple  # mm, along x, y and z.
    materials: tuple[Material, ...]
    beam: Beam

    @property
    def extent(self) -> np.ndarray:
        """In mm, along x, y and z."""
        return np.array(self.voxels.shape[::-1]) * self.voxel_size


def built_in(name: Name) -> Scene:
    air = Material(0.00120479, mixture(_AIR))
    if name == "tg195":  # Case 2 of AAPM TG-195: a slab of soft tissue, 1550 mm from the source.
        voxels = np.zeros((118, 400, 118), np.uint8)
        voxels[20:98, 310:350, 20:98] = 1
        beam = Beam((295, 0, 295), (0, 1, 0), (195 / 1800, 195 / 1800), Spectrum.line(56.4))
        return Scene(voxels, (5, 5, 5), (air, Material(1.03, mixture(_TISSUE))), beam)

    voxels = np.zeros((256, 256, 256), np.uint8)
    materials: tuple[Material, ...] = (Material(1.0, mixture(_WATER)),)
    if name == "block":
        z, y, x = np.ogrid[0.5:256, 0.5:256, 0.5:256]
        voxels[:, ((x - 80) ** 2 + (y - 96) ** 2 < 24**2)[0]] = 1
        voxels[(x - 176) ** 2 + (y - 96) ** 2 < 24**2 - (z - 128) ** 2] = 2
        materials += Material(1.92, mixture(_BONE)), air
    return Scene(
        voxels, (1, 1, 1), materials, Beam((128, -1000, 128), (0, 1, 0), (0.1, 0.1), Spectrum.line(60))
    )
