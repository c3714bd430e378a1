"""Many records in little memory: a value that repeats is held once, and samples without their padding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.core import indexing

from kernelsweep.store.arrays import Arrays
from kernelsweep.variables import Variable

_NO_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Column:
    """Row i is `values[starts[i]]`, or `lengths[i]` samples from there on. A start of -1 is a blank."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray | None = None

    @classmethod
    def of(cls, array: np.ndarray) -> "Column":
        if array.ndim == 1:
            starts, values = pd.factorize(array)
            return cls(values, _narrow(starts))
        present = ~np.isnan(array)
        lengths = present.sum(axis=1)
        return cls(array[present], _narrow(np.cumsum(lengths) - lengths), _narrow(lengths))

    @classmethod
    def joined(cls, columns: Sequence["Column | int"]) -> "Column":
        """A number stands for so many blanks."""
        own = [each for each in columns if isinstance(each, Column)]
        starts, lengths, offset = [], [], np.int64(0)
        for each in columns:
            if isinstance(each, int):
                each = cls(np.empty(0), np.full(each, -1), np.zeros(each, np.int8))
            starts.append(_narrow(np.where(each.starts < 0, -1, each.starts + offset)))
            lengths += [] if each.lengths is None else [each.lengths]
            offset += len(each.values)
        values = np.concatenate([each.values for each in own])
        ragged = own[0].lengths is not None
        return cls(values, np.concatenate(starts), np.concatenate(lengths) if ragged else None)

    def take(self, rows: np.ndarray) -> "Column":
        """The row -1 is a blank."""
        lengths = None if self.lengths is None else np.append(self.lengths, np.int8(0))[rows]
        return Column(self.values, np.append(self.starts, np.int8(-1))[rows], lengths)

    @property
    def width(self) -> int:
        return 0 if self.lengths is None else int(self.lengths.max(initial=0))

    def unpacked(self, width: int) -> Any:
        """Samples are padded only as they are read."""
        if self.lengths is not None:
            return indexing.LazilyIndexedArray(_Padded(self, width))
        blank = {"O": "", "f": np.nan, "i": _NO_TIME}[self.values.dtype.kind]
        values = np.append(self.values, np.array(blank, self.values.dtype))
        used = values[np.flatnonzero(np.bincount(self.starts.astype(int) % len(values)))]
        if len(used) and (pd.isna(used).all() or (used == used[0]).all()):  # As most columns are.
            return np.broadcast_to(used[:1], self.starts.shape)
        return values[self.starts]


class _Padded(xr.backends.BackendArray):
    def __init__(self, column: Column, width: int) -> None:
        self._column, self.shape, self.dtype = column, (len(column.starts), width), np.dtype(float)

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, Any]) -> Any:
        assert self._column.lengths is not None
        places = np.arange(self.shape[1])[key[1]]
        present = np.greater.outer(self._column.lengths[key[0]], places)
        padded = np.full(present.shape, np.nan)
        padded[present] = self._column.values[np.add.outer(self._column.starts[key[0]], places)[present]]
        return padded


@dataclass
class Table:
    keys: np.ndarray
    ages: np.ndarray  # Of the rows with one key, the greatest counts.
    columns: dict[str, Column]
    variables: dict[str, Variable]

    @classmethod
    def of(cls, keys: np.ndarray, ages: np.ndarray, arrays: Arrays) -> "Table":
        return cls(
            keys, ages, {name: Column.of(each) for name, each in arrays.values.items()}, arrays.variables
        )

    @classmethod
    def newest(cls, tables: Sequence["Table"]) -> "Table":
        """One row for each key. This empties `tables`, so that nothing is held twice."""
        keys, ages = (np.concatenate([getattr(each, name) for each in tables]) for name in ("keys", "ages"))
        order = np.argsort(ages, kind="stable")
        rows = order[~_index(keys[order]).duplicated(keep="last")]
        variables = {name: variable for each in tables for name, variable in each.variables.items()}
        columns = {
            name: Column.joined([each.columns.pop(name, len(each.keys)) for each in tables]).take(rows)
            for name in dict.fromkeys(name for each in tables for name in each.columns)
        }
        return cls(keys[rows], ages[rows], columns, variables)

    def select(self, keys: Iterable[str]) -> dict[str, Column]:
        """With blanks for a key that has no row. This empties the table."""
        rows = _index(self.keys).get_indexer(_index(keys))
        return {name: self.columns.pop(name).take(rows) for name in list(self.columns)}

    def shared(self) -> "Table":
        """With each value once, after a join of many small tables."""
        for name, each in self.columns.items():
            if each.lengths is None:
                self.columns[name] = Column.of(each.values).take(each.starts)
        return self


def _index(keys: Any) -> pd.Index:
    return pd.Index(keys, dtype=object, copy=False)


def _narrow(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(-1 - numbers.max(initial=0)))
