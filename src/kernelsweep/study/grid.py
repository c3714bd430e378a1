"""A study's grids, `derive` and `where`, expanded to the axis values of each point."""

import ast
import os
from collections.abc import Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from pathlib import Path
from typing import Any

from kernelsweep.errors import unknown
from kernelsweep.study.axes import Axis, Schema, Value, input_path
from kernelsweep.study.config import Study
from kernelsweep.study.document import Document, Place
from kernelsweep.study.expressions import CONSTANTS, Expression
from kernelsweep.study.lattice import MAX_POINTS, MOST_MISSES, Grid, Lattice, Values
from kernelsweep.study.ranges import Range

_LONGEST_LIST = 10_000  # The values of a longer range are made one by one.


class Space:
    """The points that one study describes. Every error names its place in the document."""

    def __init__(
        self, document: Document, name: str, study: Study, schema: Schema, planned: bool = False
    ) -> None:
        """Once it is `planned`, its input files need not exist."""
        self._planned = planned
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

    def lattice(self, backend: str) -> Lattice:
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
        return Lattice(
            grids, frozenset(derive), partial(self._complete, axes=axes, derive=derive, where=where)
        )

    def points(self, backend: str, first: Values) -> list[Values]:
        """All of them, or the study's `sample`, which begins with `first` where it can."""
        lattice, wanted = self.lattice(backend), self._study.sample
        if wanted is None and lattice.size > MAX_POINTS:
            with self._at("grid"):
                raise ValueError(
                    f"{lattice.size:,} points are over the limit of {MAX_POINTS:,}. Measure a part of them "
                    "with `sample: 1000`, or look for the fastest with `search: {budget: 300}`"
                )
        points = list(lattice.every() if wanted is None else islice(lattice.spread(first), wanted))
        if len(points) < (wanted or 0) and lattice.size > MAX_POINTS:
            with self._at("where"):
                raise ValueError(
                    f"after {len(points):,} points, {MOST_MISSES:,} draws in a row met no more that the "
                    "conditions allow. Narrow the grid, or turn an equation into a `derive`"
                )
        return self.nonempty(points, backend)

    def nonempty(self, points: list[Any], backend: str) -> list[Any]:
        if not points:
            with self._at("where" if self._where else "grid"):
                raise ValueError(f"no point is left for the {backend} back end")
        return points

    def dropped(self, backend: str) -> list[str]:
        """The axes and conditions that a back end has to leave out."""
        lost = set(self._schema.dropped(backend, self._schema.axes))
        named = dict.fromkeys([*(name for _, grid in self._grids for name in grid), *self._derive])
        conditions = [f"`{condition.text}`" for condition in self._where if condition.names() & lost]
        return [*self._schema.dropped(backend, named), *conditions]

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

    def _columns(self, place: Place, grid: dict[str, Any], axes: dict[str, Axis]) -> Grid:
        # A dropped axis is checked too.
        given = {
            name: self._column((*place, name), axes.get(name) or self._schema.axes[name], written)
            for name, written in grid.items()
        }
        for name, axis in axes.items():
            if axis.required and name not in given and name not in self._derive:
                with self._at(*place):
                    raise ValueError(f"the axis {name!r} has no default, so it needs a value")
        return {name: given.get(name, [axis.default]) for name, axis in axes.items()}

    def _column(self, place: Place, axis: Axis, written: Any) -> Sequence[Value]:
        def convert(value: object, *index: int) -> Value:
            with self._at(*place, *index):
                return self._convert(axis, value)

        with self._at(*place):
            if written == []:
                raise ValueError("the list of values is empty")
            if not isinstance(written, dict):
                listed = written if isinstance(written, list) else [written]
                return list(dict.fromkeys(convert(value, i) for i, value in enumerate(listed)))
            values = Range(written, convert)
            short = len(values) <= _LONGEST_LIST
            as_list = short or any(isinstance(values[i], str) for i in (0, 1, -1))
            if as_list and len(values) > MAX_POINTS:
                raise ValueError(f"a range of text is over the limit of {MAX_POINTS:,} values")
        if as_list:
            return list(dict.fromkeys(values))
        return values

    def _convert(self, axis: Axis, written: object) -> Value:
        value = axis.convert(written)
        if axis.is_file(value) and not self._planned:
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
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own raises for a name that is too long)
        also = f"; and {unknown('value', name, axis.choices)}" if axis.choices and not path.suffix else ""
        raise ValueError(f"there is no file {path}{also}")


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
