"""Opening a study from Python."""

import math
from pathlib import Path

import xarray as xr

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.store import dataset

MAX_CELLS = 10_000_000


def open(path: Path | str) -> xr.Dataset:
    """A study's dataset, from its `study.nc` or the folder that holds it."""
    return dataset.read(Path(path, "study.nc") if Path(path).is_dir() else path)


def cube(study: xr.Dataset, variable: str = "seconds", max_cells: int = MAX_CELLS) -> xr.DataArray:
    """One variable, with a dimension for `target` and each axis that varies. Gaps are NaN."""
    if variable not in study.data_vars:
        raise KernelsweepError(unknown("variable", variable, study.data_vars))
    for target, own in study.groupby("target"):
        if len(devices := set(own.device.values) - {""}) > 1:
            mixed = ", ".join(sorted(devices))
            raise KernelsweepError(f"the target {target} ran on {mixed}: select one `device` first")
    names = ["target", *dataset.axis_names(study)]
    lengths = {name: study[name].to_series().nunique(dropna=False) for name in names}
    varying = [name for name in names if lengths[name] > 1]
    cells = math.prod(lengths.values()) * study[variable].size // study.sizes["point"]
    if cells > max_cells:
        shape = " × ".join(f"{lengths[name]} {name}" for name in varying)
        raise KernelsweepError(f"a cube of {shape} has {cells:,} cells: select fewer, or raise max_cells")
    fixed = {name: study[name].values[0] for name in names if name not in varying}
    values = study[variable].drop_vars([*fixed, "point_id"]).assign_coords(fixed)
    if not varying:
        return values.squeeze("point")
    if len(varying) == 1:
        return values.swap_dims(point=varying[0])
    return values.set_index(point=varying).unstack("point")
