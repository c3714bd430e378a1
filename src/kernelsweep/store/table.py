"""A study's dataset as a table, and as `points.csv`."""

from pathlib import Path

import pandas as pd
import xarray as xr

from kernelsweep.files import replacing
from kernelsweep.store.dataset import axis_names, axis_values

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def table(study: xr.Dataset) -> pd.DataFrame:
    """A row a point. Axes hold Python values of their declared type, and None where they do not apply."""
    axes = {name: pd.Series(axis_values(study, name), dtype=object) for name in axis_names(study)}
    measured = {name: variable.values for name, variable in study.data_vars.items() if variable.ndim == 1}
    return pd.DataFrame(
        {"target": study.target.values} | axes | measured | {"point_id": study.point_id.values}
    )


def write_points(study: xr.Dataset, path: Path) -> None:
    write_csv(table(study), path)


def write_csv(rows: pd.DataFrame, path: Path) -> None:
    texts = {name: column.map(_as_text) for name, column in rows.items() if _holds_text(column)}
    with replacing(path) as scratch:
        rows.assign(**texts).to_csv(scratch, index=False, date_format="%Y-%m-%dT%H:%M:%S.%fZ")


def _holds_text(column: pd.Series) -> bool:
    return bool(pd.api.types.infer_dtype(column) == "string")


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
