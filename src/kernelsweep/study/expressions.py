"""Arithmetic and conditions as users type them. Nothing in them can run code."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import simpleeval

from kernelsweep.errors import unknown

MAX_POWER_BITS = 1024

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "float": float,
    "floor": math.floor,
    "int": int,
    "log2": math.log2,
    "max": max,
    "min": min,
    "round": round,
    "sqrt": math.sqrt,
}
CONSTANTS = {"true": True, "false": False}

_SYNTAX = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Call),
    *(ast.Name, ast.Constant, ast.List, ast.Tuple),
    *(ast.boolop, ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
_QUOTED_OR_CARET = re.compile(r"""("[^"]*"|'[^']*')|\^""")


def _power(base: float, exponent: float) -> float:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_POWER_BITS:
        raise ValueError("a power is too large")
    return base**exponent


class Expression:
    """A parsed expression, in which `^` is a power. Parsing and evaluating raise ValueError."""

    def __init__(self, text: str) -> None:
        self.text = text
        source = _QUOTED_OR_CARET.sub(lambda match: match[1] or "**", text.strip())
        try:
            self.tree = ast.parse(source, mode="eval").body
        except SyntaxError as error:
            raise ValueError(f"cannot read {text!r}: {error.msg}") from None
        for node in ast.walk(self.tree):
            if not isinstance(node, _SYNTAX):
                raise ValueError(f"{text!r} may hold only arithmetic, comparisons, `and`, `or`, `not`, `if`")
            if isinstance(node, ast.Call) and ast.unparse(node.func) not in FUNCTIONS:
                raise ValueError(unknown("function", ast.unparse(node.func), FUNCTIONS))
        self._evaluator = simpleeval.EvalWithCompoundTypes(functions=dict(FUNCTIONS))
        self._evaluator.operators[ast.Pow] = _power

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
        called = {node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        used = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node not in called}
        return used - CONSTANTS.keys()

    def __call__(self, values: Mapping[str, Any]) -> Any:
        self._evaluator.names = {**CONSTANTS, **values}
        try:
            return self._evaluator.eval(self.text, previously_parsed=self.tree)
        except (simpleeval.InvalidExpression, ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"cannot evaluate {self.text!r}: {error}") from None
