"""A range in a grid, whose values are made only as they are asked for."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal, DecimalException
from typing import Any

from kernelsweep.errors import unknown
from kernelsweep.study.values import MAX_INTEGER, exact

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
        short = Decimal(f"{by:.27e}")  # The logarithm of thousands of digits takes minutes.
        try:
            steps = (stop - start) / by if "step" in written else (stop / start).ln() / short.ln()
        except DecimalException:
            steps = Decimal("inf")
        if steps < 0:
            raise ValueError(f"this range leads away from {written['to']}")
        if steps >= MOST_VALUES:
            raise ValueError(f"this range has over {MOST_VALUES:,} values")

        def value(i: int) -> Decimal:
            return start + i * by if "step" in written else start * by**i

        # The slack lets `times: sqrt(2)` land on its end. Integers get none: 2**31 is beyond 2**31 - 1.
        last = math.floor(steps + Decimal("1e-9"))
        if start == int(start) and by == int(by) and stop.same_quantum(1) and abs(stop) <= MAX_INTEGER:
            last -= (value(last) - stop) * (stop - start) > 0
        self._count = last + 1
        self._value = lambda i: convert(value(i))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._value(range(self._count)[index])
