"""A range in a grid, whose values are made only as they are asked for."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from kernelsweep.errors import unknown
from kernelsweep.study.values import exact

KEYS = ("from", "to", "step", "times")
MOST_VALUES = 10**15


class Range(Sequence[Any]):
    """`from` up or down to `to`, inclusive, in decimal arithmetic: steps of 0.1 do reach 0.3."""

    def __init__(self, written: dict[str, Any], convert: Callable[[Decimal], Any]) -> None:
        for key in written.keys() - KEYS:
            raise ValueError(unknown("key", key, KEYS))
        if not {"from", "to"} <= written.keys() or ("step" in written) == ("times" in written):
            raise ValueError("a range needs `from`, `to`, and one of `step` and `times`")
        start, stop = exact(written["from"]), exact(written["to"])
        by = exact(written.get("step", written.get("times")))
        if "times" in written and (by <= 0 or by == 1 or start * stop <= 0):
            raise ValueError("`times` must be positive and not 1, with `from` and `to` on one side of zero")
        if by == 0:
            raise ValueError("`step` cannot be zero")
        steps = (stop - start) / by if "step" in written else (stop / start).ln() / by.ln()
        if steps < 0:
            raise ValueError(f"this range leads away from {written['to']}")
        if steps >= MOST_VALUES:
            raise ValueError(f"this range has over {MOST_VALUES:,} values")
        self._count = math.floor(steps + Decimal("1e-9")) + 1
        self._value = lambda i: convert(start + i * by if "step" in written else start * by**i)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._value(range(self._count)[index])
