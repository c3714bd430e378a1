"""Reduces a store's files to one dataset, in a dask tree, with a row for every planned point."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from kernelsweep.store import addenda, dataset, index, searched, shard
from kernelsweep.variables import FORMAT_VERSION

FILES_A_LEAF = 64
BRANCHES = 8


def aggregate(store: Path, manifest: dict[str, Any], processes: int = 1) -> xr.Dataset:
    manifest = searched.listed(store, manifest)
    measured = _reduce(index.files(store), processes)
    rows = pd.Index(measured.point_id.values).get_indexer(manifest["ids"])
    # A point that has no record gets -1, and so this last row.
    blank = dataset.from_records([{"point_id": "", "status": "pending", "measured_at": 0}])
    blank["measured_at"].values[:] = np.datetime64("NaT")
    blank["message"].values[:] = "not measured yet"
    study = _concatenate([measured, blank]).isel(point=rows)
    study = study.assign_coords(point_id=study.point_id.copy(data=np.array(manifest["ids"], object)))
    study = study.isel(sample=slice(max(1, int(study.sample_seconds.count("sample").max()))))
    leftovers = [name for name in study.data_vars if name not in blank and study[name].isnull().all()]
    study.attrs = {key: manifest[key] for key in ("study", "kernel", "kernel_digest")}
    study.attrs |= {key: json.dumps(manifest[key]) for key in ("focus", "question", "recipe")}
    study.attrs["format_version"] = FORMAT_VERSION
    study = dataset.with_addenda(study.drop_vars(leftovers), addenda.read(store))
    return dataset.label(study, manifest["targets"], manifest["axes"])


def _reduce(paths: list[Path], processes: int) -> xr.Dataset:
    import dask

    leaves = [paths[i : i + FILES_A_LEAF] for i in range(0, len(paths), FILES_A_LEAF)] or [[]]
    level = [dask.delayed(_read)(leaf) for leaf in leaves]
    while len(level) > 1:
        level = [dask.delayed(_newest)(level[i : i + BRANCHES]) for i in range(0, len(level), BRANCHES)]
    # netCDF4 is not safe in threads.
    scheduler = "processes" if len(leaves) > 1 and processes > 1 else "synchronous"
    reduced: xr.Dataset = level[0].compute(scheduler=scheduler, num_workers=processes, chunksize=1)
    return reduced


def _read(paths: list[Path]) -> xr.Dataset:
    return _newest([dataset.from_records([]), *map(shard.read, paths)])


def _newest(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """A retry appends, and the newest record of a point wins."""
    joined = _concatenate(parts)
    order = np.argsort(joined.measured_at.values, kind="stable")
    superseded = pd.Index(joined.point_id.values[order]).duplicated(keep="last")
    return joined.isel(point=order[~superseded])


def _concatenate(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """Parts may differ in their count of samples, and in their stages and metrics."""
    width = max(part.sizes["sample"] for part in parts)
    columns = {}
    for name, model in {name: v for part in parts for name, v in part.variables.items()}.items():
        pieces = []
        for part in parts:
            piece = part.variables[name].values if name in part else np.full(part.sizes["point"], np.nan)
            if piece.ndim == 2:
                piece = np.pad(piece, [(0, 0), (0, width - piece.shape[1])], constant_values=np.nan)
            pieces.append(piece.astype(object) if piece.dtype.kind in "UT" else piece)
        columns[name] = xr.Variable(model.dims, np.concatenate(pieces), model.attrs)
    return xr.Dataset(columns).set_coords("point_id")
