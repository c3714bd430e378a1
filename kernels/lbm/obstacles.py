"""Solid cells inside the box: a user's mask, or a sphere."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernelsweep import Refused
from kernelsweep.study import number_rows


@dataclass(frozen=True)
class Mask:
    cells: np.ndarray  # Booleans on (z, y, x).

    def at(self, z: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Which cells of a product of three lists of indices are solid."""
        return self.cells[np.ix_(z, y, x)]

    def surface(self) -> list[int]:
        """The z, y and x of a cell on it."""
        return list(map(int, np.unravel_index(self.cells.argmax(), self.cells.shape)))


@dataclass(frozen=True)
class Sphere:
    """A quarter of the box's height across, a quarter of the way along x. In two dimensions, a disc."""

    size: tuple[int, int, int]

    def at(self, z: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        nx, ny, nz = self.size
        across = (z[:, None] + 0.5 - nz / 2) ** 2 + (y + 0.5 - ny / 2) ** 2
        return np.asarray((x + 0.5 - nx / 4) ** 2 < (ny / 8) ** 2 - across[..., None])

    def surface(self) -> list[int]:
        nx, ny, nz = self.size
        return [nz // 2, ny // 2, nx // 4 + ny // 8]


Obstacle = Mask | Sphere


def read(given: Path | np.ndarray, size: tuple[int, int, int] | None) -> Mask:
    """A mask on (z, y, x), or one on (y, x) that holds for every z."""
    name = given.name if isinstance(given, Path) else "the obstacle"
    values = _open(given) if isinstance(given, Path) else given
    if values.dtype.kind not in "biuf":
        raise Refused(f"{name} holds {values.dtype}, and a mask holds booleans or whole numbers")
    if values.ndim not in (2, 3) or not values.size:
        raise Refused(f"{name} has the shape {values.shape}, and a mask has (z, y, x) or (y, x)")
    shape = size[::-1] if size else (1, *values.shape)[-3:]
    if values.shape != shape[-values.ndim :]:
        raise Refused(
            f"{name} has the shape {values.shape}, and size={'x'.join(map(str, shape[::-1]))} needs {shape}: "
            "a size is x, y, z and a mask is (z, y, x). Leave out the size to take it from the mask"
        )
    if values.dtype.kind in "if":
        _require_labels(name, values)
    cells = np.ascontiguousarray(values != 0)
    if cells.all():
        raise Refused(f"{name} leaves no fluid: 0 is fluid, and any other whole number is solid")
    return Mask(np.broadcast_to(cells, shape))


def size_of(path: Path) -> tuple[int, int, int]:
    nz, ny, nx = (1, 1, 1, *_open(path).shape)[-3:]
    return nx, ny, nz


def _open(path: Path) -> np.ndarray:
    try:
        return np.asarray(number_rows.mapped(path))
    except ValueError as error:
        raise Refused(f"{path.name} is not a whole .npy file of numbers: {error}") from None


def _require_labels(name: str, values: np.ndarray) -> None:
    """A fraction or a signed distance could be meant either way."""
    for first, layer in enumerate(values):
        if (unclear := ~(np.isfinite(layer) & (layer >= 0) & (layer == np.floor(layer)))).any():
            place = (first, *map(int, np.argwhere(unclear)[0]))
            raise Refused(
                f"{name} holds {values[place]} at {list(place)}: 0 is fluid, and 1, 2, ... are solid. "
                "Save a comparison, such as `distance < 0`"
            )
