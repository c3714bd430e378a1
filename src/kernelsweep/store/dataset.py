"""Records as an xarray dataset with one row a point, and that dataset in netCDF."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import replacing
from kernelsweep.store import arrays
from kernelsweep.study.axes import Value
from kernelsweep.variables import ADDENDA, FORMAT_VERSION, VARIABLES, Variable

_CHUNK = 8192, 10  # Points and samples. Most points have few samples, and a chunk without any is not written.
_NOT_SET = np.iinfo(np.int64).min
_TIME = {"units": "microseconds since 1970-01-01", "dtype": "int64", "_FillValue": _NOT_SET}
_TYPES: dict[str, type] = {"boolean": bool, "integer": int, "number": float, "text": str}


def from_records(records: Sequence[dict[str, Any]]) -> xr.Dataset:
    """The measured variables, labelled by `point_id`."""
    values, variables = arrays.of_records(records)
    columns = {name: described(variables[name], each) for name, each in values.items()}
    return xr.Dataset(columns, attrs={"format_version": FORMAT_VERSION}).set_coords("point_id")


def described(variable: Variable, values: Any) -> xr.Variable:
    if variable.kind == "time":
        moments = values.view("datetime64[us]").astype("datetime64[ns]")
        return xr.Variable("point", moments, {"long_name": variable.long_name})
    attributes = {"long_name": variable.long_name, "units": variable.units}
    # Without the fast path, xarray has pandas copy every text, to see if it is a date.
    return xr.Variable(("point", "sample")[: values.ndim], values, attributes, fastpath=True)


def _column(variable: Variable, values: list[Any], width: int = 1) -> xr.Variable:
    return described(variable, arrays.column(variable, values, width))


def complete(dataset: xr.Dataset) -> xr.Dataset:
    """With a blank for each variable that the file was written without."""
    blanks, width = [None] * dataset.sizes["point"], dataset.sizes["sample"]
    variables = VARIABLES | ADDENDA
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
    # xarray reads integers with gaps as floats, which would round these.
    huge = kind == "integer" and None in values and any(abs(int(v or 0)) > 2**53 for v in values)
    if kind == "text" or huge:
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
    blanks = ("",) if python is float else ("", _NOT_SET)
    codes, distinct = pd.factorize(dataset[name].values)  # NaN has the code -1.
    typed = [None if value in blanks else python(value) for value in distinct.tolist()]
    return list(np.array([*typed, None], object)[codes])


def write(dataset: xr.Dataset, path: Path) -> None:
    """Samples go block by block, since all of them, padded, may not fit in memory."""
    import netCDF4

    samples = {str(name): each.variable for name, each in dataset.items() if each.ndim == 2}
    with replacing(path) as scratch:
        try:
            rest = dataset.drop_vars(samples).drop_encoding()
            rest.to_netcdf(scratch, engine="netcdf4", encoding={"measured_at": _TIME})
            with netCDF4.Dataset(scratch, "a") as file:
                file.createDimension("sample", dataset.sizes["sample"])
                for name, variable in samples.items():
                    _write_samples(file, name, variable)
        except RuntimeError as error:  # netCDF does not pass the system's reason on.
            raise KernelsweepError(f"cannot write {path}: is the disk or the quota full? ({error})") from None


def _write_samples(file: Any, name: str, variable: xr.Variable) -> None:
    count, width = variable.shape
    chunk = max(1, min(count, _CHUNK[0])), min(width, _CHUNK[1])
    stored = file.createVariable(
        name, "f8", variable.dims, zlib=True, complevel=1, chunksizes=chunk, fill_value=np.nan
    )
    stored.setncatts(variable.attrs | {"coordinates": file["seconds"].coordinates})
    for row in range(0, count, chunk[0]):
        for column in range(0, width, chunk[1]):
            block = slice(row, row + chunk[0]), slice(column, column + chunk[1])
            if np.isnan(values := variable[block].values).all():
                break
            stored[block] = values


def file_of(path: Path) -> Path:
    """A study's dataset may be named by its folder."""
    return path / "study.nc" if path.is_dir() else path


def read(path: Path | str) -> xr.Dataset:
    with _opened(path) as dataset:
        return dataset.load()


def read_lean(path: Path) -> xr.Dataset:
    """In the form that was written, with each text held once, and samples left in the file until used.

    xarray would make every text as long as its column's longest.
    """
    import netCDF4

    with _reading(path), netCDF4.Dataset(path) as file:
        texts = {
            name: xr.Variable(each.dimensions, _shared(each[:]), vars(each), fastpath=True)
            for name, each in file.variables.items()
            if each.dtype is str
        }
        order, labels = (
            list(file.variables),
            getattr(file.variables.get("seconds"), "coordinates", "").split(),
        )
    dataset = _opened(
        path,
        drop_variables=list(texts),
        mask_and_scale={name: name == "measured_at" for name in order},
        decode_coords=False,
    )
    lean = dataset.assign(texts)[order].set_coords(labels)
    lean.set_close(dataset.close)
    return lean


def _shared(texts: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(texts)
    return np.asarray(distinct[codes])


def _opened(path: Path | str, **options: Any) -> xr.Dataset:
    with _reading(path):
        dataset = xr.open_dataset(path, engine="netcdf4", **options)
    arrays.check_version(path, dataset.attrs.get("format_version"))
    return dataset


@contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise KernelsweepError(f"cannot read {path} as a dataset: {error.strerror}") from None
