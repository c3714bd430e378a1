"""A point of a study, as a light view of the table's columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd


class Columns(dict[str, Sequence[Any]]):
    """Turns a column into Python values when it is first asked for."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.names: dict[str, None] = dict.fromkeys(table.columns)

    def __missing__(self, name: str) -> Sequence[Any]:
        column = self.table[name]  # A list of floats would take four times the array's memory.
        return self.setdefault(
            name, memoryview(column.to_numpy()) if column.dtype == float else column.tolist()
        )


class Row(Mapping[str, Any]):
    """Items are the point's axes and variables. `ties.weigh` sets the attributes of usable points."""

    __slots__ = ("_columns", "margin", "noise", "position", "reach", "time")

    time: float  # What ranks it: its `seconds`, corrected by its rematch.
    reach: float | None  # How far apart, in logarithms, two leaders of its rematch must be to differ.
    noise: float  # The standard deviation of a time's logarithm from one set-up to the next.
    margin: float  # What that noise can put between two variants of its contest.

    def __init__(self, columns: Columns, position: int) -> None:
        self._columns, self.position = columns, position

    def __getitem__(self, name: str) -> Any:
        return self._columns[name][self.position]

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._columns.names else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns.names)

    def __len__(self) -> int:
        return len(self._columns.names)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return self.position
