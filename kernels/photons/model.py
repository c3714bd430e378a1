"""A scene as the transport reads it: flat tables, and scalars."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import angles, cross_sections, regions, shells
from .distributions import alias_table
from .energies import ANGLE_ROWS
from .limits import ELECTRON_EV, LOWEST_EV
from .materials import Material
from .scene import Scene

_SQUARE_BITS = 24  # Of a squared deposit of the highest energy.
_SCATTERINGS = {0: 0.4, 1: 0.3, 3: 0.2, 6: 0.1}  # Roughly, the share of paths that follows so many.


class Tables(NamedTuple):
    """Arrays on the host, and pointers in compiled code. Materials are ranked by their attenuation."""

    voxels: Any
    boxes: Any
    region_of_cell: Any
    knots: Any
    buckets: Any
    cross_sections: Any
    compositions: Any  # For each material, its place in the next three tables.
    angles: Any
    shells: Any
    momenta: Any
    spectrum: Any  # An alias table of (share kept, energy, the other's energy, unused).


class Scalars(NamedTuple):
    """Each is a number, or a pointer to one. Triples are along x, y and z, and lengths are in voxels."""

    size: Any
    voxels_per_mm: Any
    cell_shifts: Any
    cells: Any
    intervals: Any
    angle_rows: Any
    shell_slots: Any
    lines: Any  # Of the spectrum.
    start: Any  # On the beam's axis, level with the grid's nearest corner: float32 cannot aim from afar.
    start_distance: Any  # From the source, in mm.
    sideways: Any
    forwards: Any
    upwards: Any
    quarter_solid_angle: Any
    side_scale: Any  # That, over the sine of the beam's half angle upwards.
    up_tangent: Any
    per_square: Any  # From a squared deposit in eV² to the tally's unit.

    def typed(self, real: str) -> "Scalars":
        """From plain ints and floats."""
        whole, fractional = np.uint32, np.dtype(real).type
        return Scalars(*each_of(self, lambda value: (whole if isinstance(value, int) else fractional)(value)))


class Model(NamedTuple):
    tables: Tables
    scalars: Scalars


def each_of(values: Any, convert: Callable[[Any], Any]) -> Any:
    """Nested tuples, as plain ones of converted values."""
    return (
        tuple(each_of(value, convert) for value in values) if isinstance(values, tuple) else convert(values)
    )


def build(scene: Scene) -> Model:
    beam, spectrum = scene.beam, scene.beam.spectrum
    highest = int(spectrum.energies[-1])
    typical = np.array(
        [_typical_attenuation(each, spectrum.energies @ spectrum.weights) for each in scene.materials]
    )
    order = typical.argsort(kind="stable")
    materials, ranks = [scene.materials[i] for i in order], order.argsort().astype(np.uint8)
    voxels = ranks[scene.voxels]
    cut = regions.cut_up(voxels, scene.voxel_size, typical[order])

    knots, rows = cross_sections.knots_for(materials, highest), ANGLE_ROWS.nodes(highest)
    compositions = list(dict.fromkeys(material.composition for material in materials))
    electrons = [shells.shells_of(composition) for composition in compositions]
    slots = max(map(len, electrons))
    choices, momenta = zip(*(shells.tables(each, slots) for each in electrons), strict=True)
    kept, other = alias_table(spectrum.weights)
    tables = Tables(
        voxels.ravel(),
        cut.boxes.ravel(),
        cut.of_cell.ravel(),
        _flat(knots),
        cross_sections.buckets_for(knots).astype(np.uint32),
        _flat(cross_sections.table(materials, knots)),
        np.array([compositions.index(material.composition) for material in materials], np.uint32),
        _flat([angles.table(composition, rows) for composition in compositions]),
        _flat(choices),
        _flat(momenta),
        _flat(np.stack([kept, spectrum.energies, spectrum.energies[other], 0 * kept], axis=1)),
    )

    side_sine, up_sine = (math.sin(math.atan(tangent)) for tangent in beam.half_tangents)
    solid_angle = math.asin(side_sine * up_sine)
    per_mm = 1 / np.array(scene.voxel_size)
    sideways, forwards, upwards = (tuple(each) for each in beam.frame)
    distance = max(float(np.minimum(scene.extent * forwards, 0).sum() - np.dot(beam.position, forwards)), 0.0)
    scalars = Scalars(
        size=voxels.shape[::-1],
        voxels_per_mm=tuple(per_mm),
        cell_shifts=cut.shifts,
        cells=cut.of_cell.shape[::-1][:2],
        intervals=len(knots) - 1,
        angle_rows=len(rows),
        shell_slots=slots,
        lines=len(kept),
        start=tuple(per_mm * (beam.position + distance * beam.frame[1])),
        start_distance=distance,
        sideways=sideways,
        forwards=forwards,
        upwards=upwards,
        quarter_solid_angle=solid_angle,
        side_scale=solid_angle / up_sine if solid_angle else side_sine,
        up_tangent=float(beam.half_tangents[1]),
        per_square=2**_SQUARE_BITS / highest**2,
    )
    return Model(tables, scalars)


def _flat(values: Any) -> np.ndarray:
    return np.array(values, np.float32).ravel()


def _typical_attenuation(material: Material, energy: float) -> float:
    """It only steers the choice of boxes and majorants, so it changes the speed and not the physics."""
    energies = energy / (1 + np.array(list(_SCATTERINGS)) * energy / ELECTRON_EV)
    total = cross_sections.attenuation(material, np.maximum(energies, LOWEST_EV)).sum(axis=0)
    return float(total @ list(_SCATTERINGS.values()))
