"""A study's dataset as a table, and as `points.csv`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from kernelsweep.files import replacing
from kernelsweep.store.dataset import axis_names, axis_values

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile('[,"\r\n]')
_BLOCK_ROWS = 16384


def table(study: xr.Dataset) -> pd.DataFrame:
    """A row a point. Axes hold Python values of their declared type, and None where they do not apply."""
    columns = {name: pd.Series(each, dtype=each.dtype, copy=False) for name, each in _columns(study).items()}
    return pd.DataFrame(columns, copy=False)


def _columns(study: xr.Dataset) -> dict[Any, np.ndarray]:
    axes = {name: np.array(axis_values(study, name), object) for name in axis_names(study)}
    measured = {name: variable.values for name, variable in study.data_vars.items() if variable.ndim == 1}
    columns = {"target": study.target.values} | axes | measured | {"point_id": study.point_id.values}
    return {name: each.astype(object) if each.dtype.kind == "U" else each for name, each in columns.items()}


def write_points(study: xr.Dataset, path: Path) -> None:
    _write(_columns(study), path)


def write_csv(rows: pd.DataFrame, path: Path) -> None:
    _write({name: column.to_numpy() for name, column in rows.items()}, path)


def _write(columns: Mapping[Any, np.ndarray], path: Path) -> None:
    """pandas would word a value each time that it occurs, and take five times as long."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        stream.write(",".join(map(_cell, columns)) + "\n")
        for start in range(0, max(map(len, columns.values())), _BLOCK_ROWS):
            cells = [_cells(each[start : start + _BLOCK_ROWS]) for each in columns.values()]
            stream.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def _cells(values: np.ndarray) -> Any:
    codes, distinct = pd.factorize(values)  # A blank has the code -1.
    if values.dtype.kind == "M":
        texts = np.datetime_as_string(distinct, "us", "UTC").tolist()
    else:
        texts = list(map(_cell if values.dtype == object else repr, distinct.tolist()))
    return np.array([*texts, ""], object)[codes].tolist()


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return str(value)
    # A spreadsheet would run a cell that starts like a formula.
    text = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
