"""A run's answer, as a dataset."""

from typing import Any

import numpy as np
import xarray

from . import ledger
from .job import Job
from .result import Result

_JOULES_PER_EV = 1.602176634e-19
_KG_PER_MM3 = 1e-6  # At 1 g/cm³.


def dataset(result: Result, job: Job) -> xarray.Dataset:
    scene, totals = job.scene, ledger.total(result.ledger)
    masses = (
        np.array([material.density for material in scene.materials]) * np.prod(scene.voxel_size) * _KG_PER_MM3
    )
    dose = np.empty(scene.voxels.shape, np.float32)
    for z, layer in enumerate(scene.voxels):
        dose[z] = result.energy[z] * (_JOULES_PER_EV / masses)[layer]
    fields: dict[str, tuple[Any, ...]] = {
        "energy": (result.energy, "energy deposited per history", "eV"),
        "dose": (dose, "absorbed dose per history", "Gy"),
        "uncertainty": (result.uncertainty, "relative standard error of the energy and the dose", "1"),
        "material": (scene.voxels, "number of the material", "1"),
    }
    centres = {
        axis: (axis, (np.arange(count) + 0.5) * size, {"long_name": "centre of the voxel", "units": "mm"})
        for axis, count, size in zip("zyx", scene.voxels.shape, scene.voxel_size[::-1], strict=True)
    }
    sums = {
        "emitted": (totals.emitted, "energy emitted per history", "eV"),
        "deposited": (totals.deposited, "energy deposited in all voxels per history", "eV"),
        "escaped": (totals.escaped, "energy that leaves or misses the grid per history", "eV"),
        "unscattered": (totals.unscattered, "share of the photons that have no collision", "1"),
    }
    fields |= {name: (total / totals.histories, *labels) for name, (total, *labels) in sums.items()}
    variables = {
        name: ([*centres][: np.ndim(values)], values, {"long_name": words, "units": units})
        for name, (values, words, units) in fields.items()
    }
    return xarray.Dataset(variables, centres)
