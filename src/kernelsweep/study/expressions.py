"""Arithmetic and conditions as users type them. Nothing in them can run code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import simpleeval

from kernelsweep.errors import unknown

MAX_POWER_BITS = 1024
MAX_LENGTH = 100_000
MAX_DEPTH = 200  # Each pass over a tree recurses.

_REMEMBERED = 2**14
_SEQUENCES = (str, bytes, list, tuple)


def _round(number: float, digits: int | None = None) -> float:
    if digits is not None and abs(digits) > MAX_POWER_BITS:  # Python would compute 10**digits.
        raise ValueError("too many digits to round to")
    return round(number, digits)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "float": float,
    "floor": math.floor,
    "int": int,
    "log2": math.log2,
    "max": max,
    "min": min,
    "round": _round,
    "sqrt": math.sqrt,
}
CONSTANTS = {"true": True, "false": False}

_SYNTAX = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call),
    *(ast.Name, ast.Constant, ast.List, ast.Tuple),
    *(ast.boolop, ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
_QUOTED_CARET_OR_SPACE = re.compile(r"""("[^"]*"|'[^']*')|(\^)|[^\S\n]""")


def _power(base: float, exponent: float) -> float:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_POWER_BITS:
        raise ValueError("a power is too large")
    return base**exponent


def _on_numbers(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """On text and lists, `*` and `%` make gigabytes from a few characters."""
    if isinstance(left, _SEQUENCES) or isinstance(right, _SEQUENCES):
        raise ValueError("`*` and `%` take numbers, not text or lists")
    result = operation(left, right)
    if isinstance(result, int) and result.bit_length() > 4 * MAX_POWER_BITS:
        raise ValueError("a product is too large")
    return result


_OPERATORS = simpleeval.DEFAULT_OPERATORS | {
    ast.Pow: _power,
    ast.Mult: partial(_on_numbers, operator.mul),
    ast.Mod: partial(_on_numbers, operator.mod),
    # Python's `is` would hold for `size is 256`, and not for `size is 512`.
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
}


def _parse(text: str) -> ast.expr:
    too_long = f"{text[:40]!r}... has over {MAX_LENGTH:,} characters, or nests deeper than {MAX_DEPTH}"
    if len(text) > MAX_LENGTH:
        raise ValueError(too_long)
    source = _QUOTED_CARET_OR_SPACE.sub(lambda match: match[1] or ("**" if match[2] else " "), text.strip())
    try:
        tree = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"cannot read {text!r}: {error.msg}") from None
    except (RecursionError, MemoryError):  # The parser's own limits on depth.
        raise ValueError(too_long) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise ValueError(too_long)


class Expression:
    """A parsed expression, in which `^` is a power. Parsing and evaluating raise ValueError."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = _parse(text)
        for node in ast.walk(self.tree):
            if not isinstance(node, _SYNTAX):
                raise ValueError(f"{text!r} may hold only arithmetic, comparisons, `and`, `or`, `not`, `if`")
            if isinstance(node, ast.Call) and ast.unparse(node.func) not in FUNCTIONS:
                raise ValueError(unknown("function", ast.unparse(node.func), FUNCTIONS))
        self._evaluator = simpleeval.EvalWithCompoundTypes(_OPERATORS, dict(FUNCTIONS))

    @property
    def tree(self) -> ast.expr:
        """Assign it again after changing it."""
        return self._tree

    @tree.setter
    def tree(self, tree: ast.expr) -> None:
        nodes = list(ast.walk(tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        used = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        self._tree, self._names = tree, sorted(used - CONSTANTS.keys())
        # An expression names few of a grid's axes, so most points repeat an earlier one's values.
        self._remembered = lru_cache(_REMEMBERED, typed=True)(self._evaluate)

    def refuse_slips(self) -> None:
        """What is valid Python, but never what the writer meant."""
        for node in ast.walk(self.tree):
            operands = node.values if isinstance(node, ast.BoolOp) else []
            if any(isinstance(operand, ast.Constant) for operand in operands):
                raise ValueError(f"{self.text!r} has a bare value beside `and` or `or`: write `x in [a, b]`")
            middle = node.comparators[:-1] if isinstance(node, ast.Compare) else []
            if isinstance(node, ast.BitOr) or any(
                isinstance(getattr(m, "op", None), ast.BitAnd) for m in middle
            ):
                raise ValueError(f"in {self.text!r}, write `and` and `or`, not & and |")

    def names(self) -> set[str]:
        """The names that need a value."""
        return set(self._names)

    def __call__(self, values: Mapping[str, Any]) -> Any:
        try:
            given = [values[name] for name in self._names]
        except KeyError as error:
            raise ValueError(f"cannot evaluate {self.text!r}: {error} has no value") from None
        result = self._remembered(*given)
        # The cache takes -0.0 for 0.0, but a point's id does not.
        return self._evaluate(*given) if isinstance(result, float) and not result else result

    def _evaluate(self, *given: Any) -> Any:
        self._evaluator.names = dict(zip(self._names, given, strict=True), **CONSTANTS)
        try:
            return self._evaluator.eval(self.text, previously_parsed=self.tree)
        except (simpleeval.InvalidExpression, ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"cannot evaluate {self.text!r}: {error}") from None
