"""Opening a study from Python."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.store import dataset

MAX_CELLS = 10_000_000


def open(path: Path | str) -> xr.Dataset:
    """A study's dataset, from its `study.nc` or the folder that holds it."""
    return dataset.read(dataset.file_of(Path(path)))


def cube(study: xr.Dataset, variable: str = "seconds", max_cells: int = MAX_CELLS) -> xr.DataArray:
    """One variable, with a dimension for `target` and each axis that varies. Gaps are NaN."""
    if variable not in study.data_vars:
        raise KernelsweepError(unknown("variable", variable, study.data_vars))
    for target, own in study.groupby("target"):
        if len(devices := set(own.device.values) - {""}) > 1:
            mixed = ", ".join(sorted(devices))
            raise KernelsweepError(f"the target {target} ran on {mixed}: select one `device` first")
    # Not `unstack`, which puts the points that lack an axis on top of those with its last value.
    names = ["target", *dataset.axis_names(study)]
    levels = {name: pd.factorize(study[name].values, use_na_sentinel=False) for name in names}
    varying = {name: level for name, level in levels.items() if len(level[1]) > 1}
    values = study[variable]
    shape = [len(labels) for _, labels in varying.values()] + list(values.shape[1:])
    if (cells := math.prod(shape)) > max_cells:
        sides = " × ".join(f"{len(labels)} {name}" for name, (_, labels) in varying.items())
        raise KernelsweepError(f"a cube of {sides} has {cells:,} cells: select fewer, or raise max_cells")
    rows = np.full(shape[: len(varying)], -1)
    rows[tuple(codes for codes, _ in varying.values())] = np.arange(len(values)) if varying else 0
    coordinates = {name: labels if name in varying else labels[0] for name, (_, labels) in levels.items()}
    index = xr.DataArray(rows, coordinates, list(varying))
    return values.reset_coords(drop=True).isel(point=index).where(index >= 0)
