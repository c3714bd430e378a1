"""Rows of numbers from a text file, a .npy file or an array. Kernels may import this."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernelsweep.interface import Refused
from kernelsweep.study.row_layout import Columns, listed
from kernelsweep.study.row_text import has_room, read_text


@dataclass(frozen=True, eq=False)
class Rows:
    values: np.ndarray  # (rows, columns) of finite float64, in C order. There may be no rows.
    name: str
    lines: np.ndarray | None = None  # Each row's line, if they came from text.

    def place(self, indices: ArrayLike) -> str:
        """Names rows for a message, as their author would look for them."""
        chosen = np.atleast_1d(np.asarray(indices, np.intp))
        if self.lines is None:
            return f"{listed('row', chosen)} (counted from 0)"
        return listed("line", self.lines[chosen])


def read(
    given: Any,
    columns: Mapping[str, str],
    what: str,
    most_rows: int,
    *,
    row: str = "",
    loose: bool = False,
    optional: Mapping[str, str] | None = None,
) -> Rows:
    """Reads a `Path` or an array-like, which messages call `what`. They call one row of it `row`.

    `columns` maps each column's name, in order, to a pattern for its whole heading, less any unit.
    With `loose`, one column may have any heading if the others are named and no more are left over.
    The `optional` columns come last, and are read if a heading names them or a row without one has room.
    """
    name = given.name if isinstance(given, Path) else what
    wanted, widest = (
        Columns(each, row or f"a row of {', '.join(each)}", loose)
        for each in (columns, {**columns, **(optional or {})})
    )
    try:
        if isinstance(given, Path) and given.suffix.casefold() != ".npy":
            values, lines = read_text(
                given, widest if optional and has_room(given, wanted, widest) else wanted, most_rows
            )
            return Rows(values, name, lines)
        given = mapped(given) if isinstance(given, Path) else given
        rows = Rows(
            _floats(given, widest if optional and _has_room(given, widest) else wanted, most_rows), name
        )
        if (bad := np.flatnonzero(~np.isfinite(rows.values).all(axis=1))).size:
            raise ValueError(f"NaN, infinity or no value in {rows.place(bad)}. Give finite numbers")
        return rows
    except OSError as error:
        raise Refused(f"cannot read {what} {given}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Refused(f"{name} is not UTF-8 text: save it as such, or as a .npy file") from None
    except ValueError as error:
        raise Refused(f"{name}: {error}") from None


def mapped(path: Path) -> np.ndarray:
    """A .npy file's array, which is read as it is needed. A ValueError completes "the file: ..."."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError:
        raise
    except Exception:  # A damaged header raises errors of many kinds.
        raise ValueError(
            "it is cut short, holds Python objects or is no .npy file. Save an array of numbers with np.save"
        ) from None


def _fields(given: Any) -> list[Any]:
    """A data frame and a record array have headings."""
    return list(getattr(given, "columns", getattr(getattr(given, "dtype", None), "names", None) or []))


def _has_room(given: Any, columns: Columns) -> bool:
    if headings := [field for field in _fields(given) if isinstance(field, str)]:
        return len(columns.named(headings)) == len(columns.patterns)
    first = given[:1] if isinstance(given, list | tuple) and given and np.ndim(given[0]) else given
    return (np.shape(first) or (0,))[-1] == len(columns.patterns)


def _floats(given: Any, columns: Columns, most_rows: int) -> np.ndarray:
    width = len(columns.patterns)
    expected = f"Give the shape (n, {width}), where each is {columns.row}"
    fields = _fields(given)
    if columns.named(headings := [str(field) for field in fields]):
        given = np.ma.column_stack([given[fields[at]] for at in columns.positions(headings)])
    try:
        array = np.asarray(given)
    except ValueError:
        odd = [at for at, row in enumerate(given) if np.asarray(row, object).shape != (width,)] or [0]
        raise ValueError(
            f"not {width} numbers in {listed('row', odd)} (counted from 0). {expected}"
        ) from None
    if array.dtype.kind not in "iufOU":
        raise ValueError(f"it holds {array.dtype} values. Give real numbers")
    if array.shape[:1] != (0,) and (array.ndim > 2 or array.shape[-1:] != (width,)):
        hint = ". It seems to be transposed" if array.ndim == 2 and len(array) == width else ""
        raise ValueError(f"its shape is {array.shape}{hint}. {expected}")
    if (count := array.size // width) > most_rows:
        raise ValueError(f"its {count:,} rows are over the limit of {most_rows:,}. Give fewer")
    try:
        values = np.array(array, np.float64, order="C")
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{error}. Give real numbers") from None
    if np.ma.is_masked(given):
        values[given.mask] = np.nan
    return values.reshape(-1, width)
