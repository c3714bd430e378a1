"""One step of a photon: to its next collision, real or not, or to the face of its box."""

from typing import Any

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from kernelsweep.device.intrinsics import value_of
from kernelsweep.device.unrolling import inlined, like, pointer

from .lookup import coefficients, entry_of
from .photon import ABSORBED, COMPTON, ESCAPED, FLYING, RAYLEIGH
from .randomness import four, optical_depth, uniform
from .regions import MIXED, VOXELWISE


@inlined
def _epsilon(example: Any) -> Any:
    of_float64 = like(example, 1 + 2.0**-52) - f32(1)
    return of_float64 if of_float64 else like(example, 2.0**-23)


@inlined
def below(face: Any) -> Any:
    """The last position before a face. A voxel owns its low faces."""
    return face * (f32(1) - _epsilon(face) / f32(2))


@inlined
def _find_voxel(photon: Any, scalars: Any) -> Any:
    i, j, k = u32(i32(photon.x)), u32(i32(photon.y)), u32(i32(photon.z))
    photon.voxel = i + value_of(scalars.size[0]) * u32(j + value_of(scalars.size[1]) * k)
    return i, j, k


@inlined
def _find_region(photon: Any, world: Any, i: Any, j: Any, k: Any) -> None:
    size, shifts, cells = world.scalars.size, world.scalars.cell_shifts, world.scalars.cells
    before = (photon.x < f32(0)) | (photon.y < f32(0)) | (photon.z < f32(0))
    if (not before) & (i < value_of(size[0])) & (j < value_of(size[1])) & (k < value_of(size[2])):
        row = u32(_cell(j, shifts[1]) + value_of(cells[1]) * _cell(k, shifts[2]))
        photon.region = world.tables.region_of_cell[u32(_cell(i, shifts[0]) + value_of(cells[0]) * row)]
    else:
        photon.status = ESCAPED


@inlined
def _cell(index: Any, shift: Any) -> Any:
    return u32(index >> (value_of(shift) & u32(31)))


@inlined
def locate(photon: Any, world: Any) -> None:
    i, j, k = _find_voxel(photon, world.scalars)
    _find_region(photon, world, i, j, k)


@inlined
def _last_in_box(position: Any, rate: Any, low: Any, high: Any) -> Any:
    low, high = like(position, u32(low).view(f32)), like(position, u32(high).view(f32))
    return low if rate < f32(0) else below(high)


@inlined
def _last_in_voxel(position: Any, rate: Any) -> Any:
    low = like(position, i32(position))
    return low if rate < f32(0) else below(low + f32(1))


@inlined
def _path_to(last: Any, position: Any, rate: Any) -> Any:
    return abs(last - position) / (abs(rate) + f32(1e-30))


@inlined
def _beyond(last: Any, rate: Any) -> Any:
    gap = last * _epsilon(last) + f32(1e-30)
    return last - gap if rate < f32(0) else last + gap


@inlined
def fly(photon: Any, world: Any) -> None:
    tables, per_mm = world.tables, world.scalars.voxels_per_mm
    x, y, z = photon.x, photon.y, photon.z
    u, v, w = photon.u * value_of(per_mm[0]), photon.v * value_of(per_mm[1]), photon.w * value_of(per_mm[2])
    box = pointer(tables.boxes, photon.region * u32(8))
    (low_x, low_y, low_z, material), (high_x, high_y, high_z, mode) = four(box), four(pointer(box, 4))
    last_x, last_y = _last_in_box(x, u, low_x, high_x), _last_in_box(y, v, low_y, high_y)
    last_z = _last_in_box(z, w, low_z, high_z)
    if mode == u32(VOXELWISE):
        material = u32(tables.voxels[photon.voxel])
        last_x, last_y, last_z = _last_in_voxel(x, u), _last_in_voxel(y, v), _last_in_voxel(z, w)
    entry = entry_of(photon, world, material)
    majorant, total = coefficients(photon, entry, 0)
    majorant = majorant if mode == u32(MIXED) else total

    to_x, to_y, to_z = _path_to(last_x, x, u), _path_to(last_y, y, v), _path_to(last_z, z, w)
    nearest = min(to_x, to_y, to_z)
    # Rounding must not carry a collision over a face: metal's dose would land in the air beside it.
    free_path, room = optical_depth(photon) / majorant, nearest * (f32(1) - f32(4) * _epsilon(x))
    path, share = min(free_path, room), uniform(photon) * majorant
    photon.x, photon.y, photon.z = x + path * u, y + path * v, z + path * w
    collides = free_path < room
    if not collides:
        photon.x = _beyond(last_x, u) if to_x == nearest else photon.x
        photon.y = _beyond(last_y, v) if to_y == nearest else photon.y
        photon.z = _beyond(last_z, w) if to_z == nearest else photon.z

    i, j, k = _find_voxel(photon, world.scalars)
    if collides:
        if mode == u32(MIXED):
            material = u32(tables.voxels[photon.voxel])
            entry = entry_of(photon, world, material)
            total = coefficients(photon, entry, 0)[1]
        absorbing, not_compton = coefficients(photon, entry, 1)
        kind = COMPTON if share < total else FLYING
        kind = RAYLEIGH if share < not_compton else kind
        photon.material, photon.status = material, ABSORBED if share < absorbing else kind
    else:
        _find_region(photon, world, i, j, k)
