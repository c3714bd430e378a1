"""A user's scene: a YAML file, or a dict of the same form."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kernelsweep import Refused
from kernelsweep.study.axes import input_path
from kernelsweep.study.sections import AtKey, Number, Section, read

from . import spectra, voxel_files
from .beam import Beam, Spectrum, Triple
from .limits import LONGEST_SIDE, MOST_MATERIALS, VOXEL_MM, check_energy
from .materials import Material, is_known, mixture, substance, unknown_material
from .scene import Scene

_WIDEST_TANGENT = 1000


def _numbers(*names: str) -> BeforeValidator:
    def check(given: Any) -> Any:
        if not isinstance(given, list | tuple | np.ndarray) or len(given) != len(names):
            raise ValueError(f"expected {len(names)} numbers, as in [{', '.join(names)}]")
        return tuple(given)

    return BeforeValidator(check)


def _all_sides(given: Any) -> Any:
    return [given] * 3 if np.isscalar(given) else given


_XYZ = _numbers("x", "y", "z")
Length = Annotated[Number, Field(ge=VOXEL_MM[0], le=VOXEL_MM[1])]
Coordinate = Annotated[Number, Field(ge=-1e9, le=1e9)]
Tangent = Annotated[Number, Field(ge=0, le=_WIDEST_TANGENT)]


class MaterialEntry(Section, frozen=True):
    name: str = ""
    formula: str | None = None
    mass_fractions: dict[str, Annotated[Number, Field(ge=0)]] | None = None
    density: Annotated[Number, Field(ge=1e-12, le=100)] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.material()
        return self

    def material(self) -> Material:
        """A name alone must be NIST's or an element's: as formulas, CSF and PVC would be valid, and wrong."""
        if self.formula is not None and self.mass_fractions is not None:
            raise ValueError("give `formula` or `mass_fractions`, not both")
        if self.formula is None and self.mass_fractions is None and not is_known(self.name):
            raise unknown_material(
                self.name, "give its `formula` or `mass_fractions`, or a NIST compound's name"
            )
        if self.mass_fractions is not None:
            composition, usual = mixture(self.mass_fractions), None
        else:
            composition, usual = substance(self.name if self.formula is None else self.formula)
        if not (density := self.density or usual):
            raise ValueError(f"{self.name or self.formula or 'a mixture'} needs a `density`, in g/cm³")
        return Material(density, composition)


class Source(Section, frozen=True):
    position_mm: Annotated[tuple[Coordinate, Coordinate, Coordinate], _XYZ]
    direction: Annotated[tuple[Number, Number, Number], _XYZ]
    half_tangents: Annotated[tuple[Tangent, Tangent], _numbers("along x", "along z")]
    energy_kev: Annotated[Number, AfterValidator(check_energy)] | None = None
    spectrum: Any = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not any(self.direction):
            raise AtKey("direction", "it cannot be zero")
        if (self.energy_kev is None) == (self.spectrum is None):
            raise ValueError("give either `energy_kev` or `spectrum`, a file of energies and weights")
        return self


class SceneFile(Section, frozen=True):
    voxels: Any
    voxel_size_mm: Annotated[tuple[Length, Length, Length], _XYZ, BeforeValidator(_all_sides)] | None = None
    materials: Annotated[list[MaterialEntry], Field(min_length=1, max_length=MOST_MATERIALS)]
    source: Source


def load(given: Any) -> Scene:
    if not isinstance(given, Path | dict):
        raise Refused("a scene is a name, a YAML file or a dict, whose `voxels` may be an array")
    # A study follows the names in a file only if it has such a suffix.
    if isinstance(given, Path) and given.suffix.casefold() not in (".yaml", ".yml"):
        raise Refused(f"{given.name} is no scene. That is a .yaml file, which names the grid under `voxels`")
    written, folder = read(given, SceneFile, "scene"), given.parent if isinstance(given, Path) else Path()

    def found(value: Any) -> Any:
        return input_path(folder, str(value)) if isinstance(value, str | Path) else value

    source = written.source
    spectrum = Spectrum.line(source.energy_kev) if source.energy_kev else spectra.load(found(source.spectrum))
    voxels, size = voxel_files.load(found(written.voxels), written.voxel_size_mm, len(written.materials))
    beam = Beam(source.position_mm, source.direction, source.half_tangents, spectrum)
    scene = Scene(voxels, size, tuple(entry.material() for entry in written.materials), beam)
    if not beam.meets(scene.extent):
        raise Refused(
            f"the beam misses the grid: it leaves {_listed(beam.position)} mm along "
            f"{_listed(beam.direction)}, and the grid reaches from the origin to {_listed(scene.extent)} mm"
        )
    return replace(scene, beam=replace(beam, position=_off_faces(beam.position, size)))


def _off_faces(position: Triple, voxel_size: Triple) -> Triple:
    """A pencil beam along a face belongs to the voxels after it, however 19.2 / 0.8 may round."""
    voxels = np.divide(position, voxel_size)
    on_face = np.isclose(voxels, voxels.round(), rtol=2e-7, atol=1e-9) & (abs(voxels) <= LONGEST_SIDE)
    x, y, z = np.where(on_face, (voxels.round() + 1e-9) * voxel_size, position)
    return x, y, z


def _listed(values: Any) -> str:
    return f"[{', '.join(f'{value:g}' for value in values)}]"
