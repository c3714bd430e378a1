"""The measured variables of records or of a store's file, as arrays. xarray would take 5 times as long."""

import threading
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelsweep.errors import KernelsweepError
from kernelsweep.store import journal
from kernelsweep.variables import FORMAT_VERSION, METRIC_PREFIX, STAGE_PREFIX, VARIABLES, Variable

POINT_ID = Variable("hash of all that defines the point", kind="text")

_NETCDF = threading.Lock()  # It crashes in threads, such as dask's and those of the progress bars.


class Arrays(NamedTuple):
    values: dict[str, np.ndarray]  # With `point_id`. A time is in microseconds.
    variables: dict[str, Variable]


def of_records(records: Sequence[dict[str, Any]], names: Collection[str] | None = None) -> Arrays:
    variables = VARIABLES | {"point_id": POINT_ID}
    if names is not None:
        variables = {name: variables[name] for name in names}
    for record in records if names is None else ():
        for name in record:
            if name.startswith(STAGE_PREFIX):
                variables[name] = Variable(f"median time of the stage {name.removeprefix(STAGE_PREFIX)}", "s")
            elif name.startswith(METRIC_PREFIX):
                variables[name] = Variable(name.removeprefix(METRIC_PREFIX), record["units"][name])
    return Arrays(
        {name: column(each, [r.get(name) for r in records]) for name, each in variables.items()}, variables
    )


def column(variable: Variable, values: Sequence[Any], width: int = 1) -> np.ndarray:
    """With a blank for each None."""
    if variable.kind == "text":
        return np.array([value or "" for value in values], object)
    if variable.kind == "time":
        return np.array([round(value * 1e6) for value in values], np.int64)
    if variable.kind == "number":
        return np.array(values, float)
    samples = np.full((len(values), max([width, *(len(row) for row in values if row)])), np.nan)
    for padded, row in zip(samples, values, strict=True):
        padded[: len(row or ())] = row or ()
    return samples


def read(path: Path, damaged: list[Path], names: Collection[str] | None = None) -> Arrays:
    """What can be read of a shard file or a journal. A file may lack variables that came after it."""
    if path.suffix == journal.SUFFIX:
        try:
            return of_records(journal.read(path, damaged), names)
        except FileNotFoundError:  # The job has just ended.
            path = path.with_suffix(".nc")
    import netCDF4

    try:
        with _NETCDF, netCDF4.Dataset(path) as shard:
            check_version(path, shard.format_version)
            shard.set_auto_maskandscale(False)
            variables = _measured(shard.variables) if names is None else of_records([], names).variables
            return Arrays({name: shard[name][:] for name in variables if name in shard.variables}, variables)
    except FileNotFoundError:
        pass
    except (OSError, RuntimeError, AttributeError, UnicodeError) as error:
        if isinstance(error, OSError) and (error.errno or 0) > 0:  # netCDF's own codes are negative.
            raise KernelsweepError(f"cannot read {path}: {error.strerror}") from None
        damaged.append(path)
    return of_records([], names)


def check_version(path: Path | str, version: int | None) -> None:
    if version is None:
        raise KernelsweepError(f"{path} is not a kernelsweep dataset: it has no format_version")
    if version > FORMAT_VERSION:
        raise KernelsweepError(f"{path} has format version {version}: upgrade kernelsweep to read it")


def _measured(stored: Mapping[str, Any]) -> dict[str, Variable]:
    own = {
        name: Variable(each.long_name, each.units)
        for name, each in stored.items()
        if name.startswith((STAGE_PREFIX, METRIC_PREFIX)) and "role" not in each.ncattrs()
    }
    return VARIABLES | {"point_id": POINT_ID} | own
