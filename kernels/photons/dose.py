"""A run's answer, as a dataset."""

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
    fields = {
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
        "emitted_ev": totals.emitted,
        "deposited_ev": totals.emitted - totals.escaped,
        "escaped_ev": totals.escaped,
        "unscattered_fraction": totals.unscattered,
    }
    return xarray.Dataset(
        {
            name: ([*centres], values, {"long_name": words, "units": units})
            for name, (values, words, units) in fields.items()
        },
        centres,
        {name: total / totals.histories for name, total in sums.items()},
    )
