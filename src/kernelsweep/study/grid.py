"""A study's grids, `derive` and `where`, expanded to the axis values of each point."""

import ast
import itertools
import math
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from kernelsweep.errors import unknown
from kernelsweep.study.axes import Axis, Schema, Value, input_path
from kernelsweep.study.config import Study
from kernelsweep.study.document import Document, Place
from kernelsweep.study.expressions import CONSTANTS, Expression
from kernelsweep.study.values import exact

MAX_POINTS = 5_000_000
_RANGE_KEYS = ("from", "to", "step", "times")


@dataclass(frozen=True)
class Expansion:
    """The points of one back end, and the axes and conditions that it had to leave out."""

    points: list[dict[str, Value]]
    dropped: list[str]


class Space:
    """The points that one study describes. Every error names its place in the document."""

    def __init__(self, document: Document, name: str, study: Study, schema: Schema) -> None:
        self._document, self._study, self._schema = document, study, schema
        self._at = partial(document.at, "studies", name)
        grids = study.grid if isinstance(study.grid, list) else [study.grid or {}]
        places = [("grid", i) if isinstance(study.grid, list) else ("grid",) for i in range(len(grids))]
        self._grids: list[tuple[Place, dict[str, Any]]] = list(zip(places, grids, strict=True))
        for place, grid in self._grids:
            self._check_names(place, grid)
        self._check_names(("derive",), study.derive)
        self._derive = self._derivations()
        self._where = [self._expression(("where", i), text) for i, text in enumerate(study.where)]

    def expand(self, backend: str) -> Expansion:
        axes = self._schema.backends[backend]
        derive: dict[str, Expression] = {}
        lost = set(self._schema.dropped(backend, self._schema.axes))
        for name, expression in self._derive.items():
            if name in axes and expression.names() & lost:
                with self._at("derive", name):
                    lacking = ", ".join(sorted(expression.names() & lost))
                    raise ValueError(f"needs {lacking}, which the {backend} back end does not have")
            if name in axes:
                derive[name] = expression
        where = {i: condition for i, condition in enumerate(self._where) if not condition.names() & lost}

        grids = [self._columns(place, grid, axes) for place, grid in self._grids]
        if (count := sum(math.prod(map(len, grid.values())) for grid in grids)) > MAX_POINTS:
            with self._at("grid"):
                raise ValueError(f"{count:,} points are over the limit of {MAX_POINTS:,}")
        points = {}
        for grid in grids:
            for values in itertools.product(*grid.values()):
                point = dict(zip(grid, values, strict=True))
                if self._complete(point, axes, derive, where):
                    points[tuple(point.values())] = point
        if not points:
            with self._at("where" if where else "grid"):
                raise ValueError(f"no point is left for the {backend} back end")

        named = dict.fromkeys([*(name for _, grid in self._grids for name in grid), *self._derive])
        conditions = [f"`{c.text}`" for i, c in enumerate(self._where) if i not in where]
        return Expansion(list(points.values()), [*self._schema.dropped(backend, named), *conditions])

    def derived_from(self) -> dict[str, list[str]]:
        """For each derived axis, every axis that its value follows from."""
        sources: dict[str, set[str]] = {}
        for name, expression in self._derive.items():
            sources[name] = set().union(*({other, *sources.get(other, ())} for other in expression.names()))
        return {name: sorted(names) for name, names in sources.items()}

    def _check_names(self, place: Place, given: Any) -> None:
        if not isinstance(given, dict):
            with self._at(*place):
                raise ValueError("expected axes and their values, such as size: [1, 2]")
        for name in given:
            with self._at(*place, name):
                if name not in self._schema.axes:
                    raise ValueError(unknown("axis", name, self._schema.axes))
                if place[0] == "grid" and name in self._study.derive:
                    raise ValueError(f"{name!r} is also under `derive`")

    def _expression(self, place: Place, text: str) -> Expression:
        with self._at(*place):
            expression = Expression(text)
            expression.tree = _Choices(self._schema).visit(expression.tree)
            expression.refuse_slips()
            for name in sorted(expression.names() - self._schema.axes.keys()):
                raise ValueError(unknown("axis", name, self._schema.axes))
        return expression

    def _derivations(self) -> dict[str, Expression]:
        """The derived axes, each after those that it needs."""
        parsed = {name: self._expression(("derive", name), text) for name, text in self._study.derive.items()}
        needs = {name: expression.names() & parsed.keys() for name, expression in parsed.items()}
        with self._at("derive"):
            try:
                return {name: parsed[name] for name in TopologicalSorter(needs).static_order()}
            except CycleError as error:
                raise ValueError(f"these depend on each other: {' -> '.join(error.args[1])}") from None

    def _columns(self, place: Place, grid: dict[str, Any], axes: dict[str, Axis]) -> dict[str, list[Value]]:
        given = {}
        for name, written in grid.items():
            axis = axes.get(name) or self._schema.axes[name]  # A dropped axis is checked too.
            with self._at(*place, name):
                listed = _range(written) if isinstance(written, dict) else written
                if listed == []:
                    raise ValueError("the list of values is empty")
            values = []
            for i, value in enumerate(listed if isinstance(listed, list) else [listed]):
                with self._at(*place, name, i):
                    values.append(self._convert(axis, value))
            given[name] = list(dict.fromkeys(values))
        for name, axis in axes.items():
            if axis.required and name not in given and name not in self._derive:
                with self._at(*place):
                    raise ValueError(f"the axis {name!r} has no default, so it needs a value")
        return {name: given.get(name, [axis.default]) for name, axis in axes.items()}

    def _convert(self, axis: Axis, written: object) -> Value:
        value = axis.convert(written)
        if axis.is_file(value):
            check_file(axis, self._document.path.parent, str(value))
        return value

    def _complete(
        self,
        point: dict[str, Value],
        axes: dict[str, Axis],
        derive: dict[str, Expression],
        where: dict[int, Expression],
    ) -> bool:
        """Adds the derived values, and says whether the point stays.

        A condition is tested as soon as it can be, so that it can guard a derivation.
        """
        waiting = set(derive)
        for name in (None, *derive):
            if name is not None:
                with self._at("derive", name):
                    point[name] = self._convert(axes[name], derive[name](point))
                waiting.remove(name)
            for i, condition in where.items():
                if not waiting or waiting.isdisjoint(condition.names()):
                    with self._at("where", i):
                        holds = condition(point)
                        if not isinstance(holds, bool):
                            advice = "join conditions with `and`, and write 2000 without a comma"
                            raise ValueError(f"{condition.text!r} is {holds!r}, not true or false: {advice}")
                        if not holds:
                            return False
        return True


def check_file(axis: Axis, base: Path, name: str) -> None:
    path = input_path(base, name)
    if not path.is_file():
        also = f"; and {unknown('value', name, axis.choices)}" if axis.choices and not path.suffix else ""
        raise ValueError(f"there is no file {path}{also}")


def _range(written: dict[str, Any]) -> list[Any]:
    """`from` up or down to `to`, inclusive, in decimal arithmetic: steps of 0.1 do reach 0.3."""
    for key in written.keys() - _RANGE_KEYS:
        raise ValueError(unknown("key", key, _RANGE_KEYS))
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
    if steps >= MAX_POINTS:
        raise ValueError(f"this range has over {MAX_POINTS:,} values")
    count = math.floor(float(steps) + 1e-9) + 1
    return [start + i * by if "step" in written else start * by**i for i in range(count)]


class _Choices(ast.NodeTransformer):
    """Types what an axis is compared with, so that `layout == AoS` holds and `layout == aso` is an error."""

    def __init__(self, schema: Schema) -> None:
        self._axes = schema.axes
        self._words = {c for axis in self._axes.values() for c in axis.choices if isinstance(c, str)}

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = [node.left, *node.comparators]
        axes = [self._axes[side.id] for side in sides if isinstance(side, ast.Name) and side.id in self._axes]
        # `"16" in precision` looks inside the text, and compares nothing with the axis.
        inside = isinstance(node.ops[0], ast.In | ast.NotIn) and isinstance(node.comparators[0], ast.Name)
        if len(axes) == 1 and not inside:
            node.left, *node.comparators = (self._typed(side, axes[0]) for side in sides)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(node.id) if node.id in self._words - self._axes.keys() else node

    def _typed(self, node: ast.expr, axis: Axis) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple):
            node.elts = [self._typed(item, axis) for item in node.elts]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            return ast.Constant(axis.convert(node.value))
        elif isinstance(node, ast.Name) and node.id not in {*self._axes, *CONSTANTS}:
            worded = any(isinstance(choice, str) for choice in axis.choices) and not axis.takes_files
            if worded or axis.forms == [{"type": "boolean"}]:
                return ast.Constant(axis.convert(node.id))
        return node
