"""Records as an xarray dataset with one row a point, and that dataset in netCDF."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import replacing
from kernelsweep.study.axes import Value
from kernelsweep.variables import ADDENDA, FORMAT_VERSION, METRIC_PREFIX, STAGE_PREFIX, VARIABLES, Variable

_NOT_SET = np.iinfo(np.int64).min
_TIME = {"units": "microseconds since 1970-01-01", "dtype": "int64", "_FillValue": _NOT_SET}
_TYPES: dict[str, type] = {"boolean": bool, "integer": int, "number": float, "text": str}


def from_records(records: Sequence[dict[str, Any]]) -> xr.Dataset:
    """The measured variables, labelled by `point_id`."""
    variables = dict(VARIABLES)
    for record in records:
        for name in record:
            if name.startswith(STAGE_PREFIX):
                variables[name] = Variable(f"median time of the stage {name.removeprefix(STAGE_PREFIX)}", "s")
            elif name.startswith(METRIC_PREFIX):
                variables[name] = Variable(name.removeprefix(METRIC_PREFIX), record["units"][name])
    columns = {
        name: _column(variable, [r.get(name) for r in records]) for name, variable in variables.items()
    }
    ids = _column(
        Variable("hash of all that defines the point", kind="text"), [r["point_id"] for r in records]
    )
    return xr.Dataset(columns, {"point_id": ids}, {"format_version": FORMAT_VERSION})


def _column(variable: Variable, values: list[Any], width: int = 1) -> xr.Variable:
    attributes = {"long_name": variable.long_name, "units": variable.units}
    if variable.kind == "text":
        return xr.Variable("point", np.array([value or "" for value in values], object), attributes)
    if variable.kind == "time":
        moments = np.array([round(value * 1e6) for value in values], "datetime64[us]")
        return xr.Variable("point", moments.astype("datetime64[ns]"), {"long_name": variable.long_name})
    if variable.kind == "number":
        return xr.Variable("point", np.array(values, float), attributes)
    samples = np.full((len(values), max([width, *(len(row) for row in values if row)])), np.nan)
    for padded, row in zip(samples, values, strict=True):
        padded[: len(row or ())] = row or ()
    return xr.Variable(("point", "sample"), samples, attributes)


def with_addenda(dataset: xr.Dataset, addenda: Mapping[tuple[str, int], dict[str, Any]]) -> xr.Dataset:
    moments = dataset.measured_at.values.astype("datetime64[us]").astype(np.int64).tolist()
    rows = [addenda.get(key, {}) for key in zip(dataset.point_id.values.tolist(), moments, strict=True)]
    columns = {
        name: _column(each, [row.get(name) for row in rows], dataset.sizes["sample"])
        for name, each in ADDENDA.items()
    }
    # A rematch may have more rounds than any point has samples.
    samples = dataset.sample_seconds.variable
    padded = samples.pad(
        sample=(0, columns["rematch_round_seconds"].shape[1] - samples.shape[1]), keep_attrs=True
    )
    return dataset.drop_vars("sample_seconds").assign(columns | {"sample_seconds": padded})


def complete(dataset: xr.Dataset, variables: Mapping[str, Variable] = VARIABLES | ADDENDA) -> xr.Dataset:
    """With a blank for each variable that the file was written without."""
    blanks, width = [None] * dataset.sizes["point"], dataset.sizes["sample"]
    return dataset.assign(
        {name: _column(each, blanks, width) for name, each in variables.items() if name not in dataset}
    )


def label(dataset: xr.Dataset, targets: list[str], axes: dict[str, dict[str, Any]]) -> xr.Dataset:
    """Adds `target` and the axes as coordinates, in the form in which they are written."""
    coordinates = {"target": _column(Variable("where the point ran", kind="text"), targets)}
    for name, axis in axes.items():
        described = {"long_name": axis.get("description") or name, "units": "1", "role": axis["role"]}
        coordinates[name] = _coordinate(axis["values"], described)
    return dataset.assign_coords(coordinates).assign_attrs(axes=" ".join(axes))


def _coordinate(values: list[Value], attributes: dict[str, Any]) -> xr.Variable:
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {int, float}:
        kinds = {float}
    kind = next((name for name, python in _TYPES.items() if kinds == {python}), "text")
    attributes = attributes | {"type": kind}
    if kind == "text":
        if others := {str(value): value for value in values if not isinstance(value, str | None)}:
            attributes["not_text"] = json.dumps(others)
        return xr.Variable(
            "point", np.array(["" if v is None else str(v) for v in values], object), attributes
        )
    if kind == "number" or None not in values:
        return xr.Variable("point", np.array(values, _TYPES[kind]), attributes)
    whole = np.array([_NOT_SET if value is None else value for value in values], np.int64)
    return xr.Variable("point", whole, attributes | {"_FillValue": _NOT_SET})


def axis_names(dataset: xr.Dataset, role: str | None = None) -> list[str]:
    return [name for name in dataset.attrs["axes"].split() if role in (None, dataset[name].attrs["role"])]


def as_stored(dataset: xr.Dataset, values: Mapping[str, Value]) -> dict[str, Value]:
    """Axes' values in the types that `axis_values` gives: an axis that holds a shape is all text."""

    def typed(name: str, value: Value) -> Value:
        return (
            str(value)
            if value is not None and name in dataset.coords and dataset[name].attrs["type"] == "text"
            else value
        )

    return {name: typed(name, value) for name, value in values.items()}


def declared_values(dataset: xr.Dataset, name: str) -> dict[Value, Value]:
    """What those texts of an axis stand for that were numbers or switches."""
    values: dict[Value, Value] = json.loads(dataset[name].attrs.get("not_text", "{}"))
    return values


def axis_values(dataset: xr.Dataset, name: str) -> list[Value]:
    """An axis in its declared type, with None where a point does not have it."""
    python = _TYPES[dataset[name].attrs["type"]]
    return [
        None if value in ("", _NOT_SET) or value != value else python(value)
        for value in dataset[name].values.tolist()
    ]


def write(dataset: xr.Dataset, path: Path) -> None:
    encoding: dict[str, dict[str, Any]] = {"measured_at": _TIME}
    encoding |= {
        str(name): {"zlib": True, "complevel": 1} for name, each in dataset.items() if each.ndim == 2
    }
    with replacing(path) as scratch:
        dataset.drop_encoding().to_netcdf(scratch, engine="netcdf4", encoding=encoding)


def file_of(path: Path) -> Path:
    """A study's dataset may be named by its folder."""
    return path / "study.nc" if path.is_dir() else path


def read(path: Path | str) -> xr.Dataset:
    try:
        dataset = xr.load_dataset(path, engine="netcdf4")
    except FileNotFoundError:
        raise
    except OSError as error:
        raise KernelsweepError(f"cannot read {path} as a dataset: {error.strerror}") from None
    version = dataset.attrs.get("format_version")
    if version is None:
        raise KernelsweepError(f"{path} is not a kernelsweep dataset: it has no format_version")
    if version > FORMAT_VERSION:
        raise KernelsweepError(f"{path} has format version {version}: upgrade kernelsweep to read it")
    return dataset
