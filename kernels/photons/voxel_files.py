"""A grid of material numbers, from a .npy file, a NIfTI file or an array."""

import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep import Refused
from kernelsweep.study import number_rows

from .beam import Triple
from .limits import LONGEST_SIDE, MOST_VOXELS, VOXEL_MM

_SUFFIXES = (".npy", ".nii", ".nii.gz")
_MILLIMETRES = {0: 1.0, 1: 1e3, 2: 1.0, 3: 1e-3}  # By NIfTI's code: unknown, metre, millimetre and micron.


def load(given: Any, voxel_size: Triple | None, materials: int) -> tuple[np.ndarray, Triple]:
    """Bytes on (z, y, x), and the voxels' size."""
    name = given.name if isinstance(given, Path) else "`voxels`"
    try:
        if not isinstance(given, Path):
            values = np.asarray(given)
        elif name.casefold().endswith(".npy"):
            values = number_rows.mapped(given)
        elif name.casefold().endswith(_SUFFIXES):
            values, voxel_size = _nifti(given, voxel_size)
        else:
            raise Refused(f"{name} is no file of voxels: its name must end in {', '.join(_SUFFIXES)}")
    except FileNotFoundError:
        raise Refused(f"the voxels' file {given} does not exist") from None
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise Refused(f"cannot read {name} as a whole grid of numbers: {error}") from None
    _check_shape(name, values.shape)
    if values.dtype.kind not in "biuf":
        raise Refused(f"{name} holds {values.dtype}, and must hold material numbers")
    if voxel_size is None:
        raise Refused(f"the scene needs `voxel_size_mm`, as {name} gives no size")
    return _as_bytes(name, values, materials), voxel_size


def _check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 3 or not all(shape):
        raise Refused(f"{name} has the shape {shape}, and must have three dimensions")
    if math.prod(shape) > MOST_VOXELS or max(shape) > LONGEST_SIDE:
        raise Refused(
            f"{name} has the shape {shape}: the limits are {MOST_VOXELS:,} voxels and {LONGEST_SIDE:,} a side"
        )


def _nifti(path: Path, voxel_size: Triple | None) -> tuple[np.ndarray, Triple]:
    import nibabel

    try:
        image: Any = nibabel.load(path)
    except (nibabel.filebasedimages.ImageFileError, nibabel.spatialimages.HeaderDataError) as error:
        raise ValueError(error) from None
    shape = image.shape[:3] if math.prod(image.shape[3:]) == 1 else image.shape
    _check_shape(path.name, shape)
    return np.asarray(image.dataobj).reshape(shape).T, _agreed_size(path.name, image, voxel_size)


def _agreed_size(name: str, image: Any, given: Triple | None) -> Triple:
    """A header has the size twice. Ones are what its writer leaves where it knew none."""
    scale = _MILLIMETRES.get(int(image.header["xyzt_units"]) % 8, math.nan)
    both = image.header.get_zooms()[:3], np.linalg.norm(image.affine[:3, :3], axis=0)
    sizes = [[float(f"{side * scale:.7g}") for side in each] for each in both if not np.allclose(each, 1)]
    sizes = sizes or ([] if given and scale == 1 else [[scale] * 3])
    x, y, z = given or sizes[0]
    if not all(VOXEL_MM[0] <= side <= VOXEL_MM[1] for side in (x, y, z)):
        raise Refused(f"the header of {name} gives the voxels the size {[x, y, z]} mm, which cannot be")
    agree = [np.allclose((x, y, z), size, rtol=1e-3, atol=0) for size in sizes]
    if not given and not all(agree):
        raise Refused(f"the header of {name} says both {sizes[0]} and {sizes[1]} mm: give `voxel_size_mm`")
    if sizes and not any(agree):
        raise Refused(
            f"`voxel_size_mm` is {[x, y, z]}, and the header of {name} says {sizes[0]}. "
            "Leave it out to use the header's"
        )
    return x, y, z


def _as_bytes(name: str, values: np.ndarray, materials: int) -> np.ndarray:
    voxels = np.empty(values.shape, np.uint8)
    for z, layer in enumerate(np.asarray(values)):
        # NIfTI writers scale whole numbers into their integer type, which leaves them a little off.
        whole = np.rint(layer) if layer.dtype.kind == "f" else layer
        known = (whole >= 0) & (whole < materials)
        if layer.dtype.kind == "f":
            known &= np.isclose(layer, whole, rtol=0, atol=0.01)
        if not known.all():
            y, x = map(int, np.argwhere(~known)[0])
            raise Refused(
                f"{name} holds {layer[y, x]:g} at [z, y, x] = {[z, y, x]}, and there is no material with "
                f"that number: the scene lists {materials}, numbered from 0 to {materials - 1}"
            )
        voxels[z] = whole
    return voxels
