"""Numbers and switches as people write them. Each function raises ValueError for anything else."""

import math
import re
from decimal import Decimal, InvalidOperation
from numbers import Integral, Real

from kernelsweep.study.expressions import Expression

_SWITCHES = {"true": True, "yes": True, "on": True, "1": True}
_SWITCHES |= {"false": False, "no": False, "off": False, "0": False}

# The largest that a dataset's 64-bit integers hold, less the value that marks "not set".
MAX_INTEGER = 2**63 - 1


def exact(value: object) -> Decimal:
    """The number that `value` means, as in `1e9`, `1_000`, `2**20` or `2^20`, without binary rounding."""
    number = _evaluate(value) if isinstance(value, str) else value
    if isinstance(number, bool) or not isinstance(number, Real | Decimal):
        raise ValueError(f"{value!r} is not a number")
    result = Decimal(int(number) if isinstance(number, Integral) else str(number))
    if not result.is_finite() or math.isinf(result):
        raise ValueError(f"{value!r} is not a finite number")
    return result


def _evaluate(text: str) -> object:
    # `[1,000]` is a list of 1 and 000, and YAML reads 010 as eight.
    if re.search(r"^[+-]?0\d+$|\d,\d", text.strip()) and "(" not in text:
        raise ValueError(f"{text!r} is ambiguous: write 1000, 1_000 or 1.5, and lists as [1, 2]")
    try:
        return Decimal(text)
    except InvalidOperation:
        pass
    try:
        expression = Expression(text)
    except ValueError:
        return None
    return None if expression.names() else expression({})


def to_float(value: object) -> float:
    return float(exact(value))


def to_int(value: object) -> int:
    if type(value) is int and abs(value) <= MAX_INTEGER:  # A derived axis comes here for each point.
        return value
    number = exact(value)
    if abs(number) > MAX_INTEGER:
        raise ValueError(f"{value!r} does not fit in 64 bits")
    if number != number.to_integral_value():
        raise ValueError(f"{value} is not a whole number")
    return int(number)


def to_ints(value: object) -> list[int]:
    """Several whole numbers: a list, or text such as `250x300x170`, `250 × 300` or `(250, 300, 170)`."""
    if isinstance(value, str):
        value = re.split("[x×,]", value.strip().strip("()[]").casefold())
    if not isinstance(value, list | tuple):
        return [to_int(value)]
    return [to_int(part.strip() if isinstance(part, str) else part) for part in value]


def to_bool(value: object) -> bool:
    try:
        return _SWITCHES[str(value).strip().casefold()]
    except KeyError:
        raise ValueError(f"{value!r} is not true or false") from None
