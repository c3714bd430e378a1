"""What a study asks of its report. It travels in the dataset, so that a report needs no config."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from kernelsweep.errors import unknown
from kernelsweep.study.axes import ALLOCATING, Schema, Value
from kernelsweep.study.config import Study
from kernelsweep.study.document import Document
from kernelsweep.variables import ADDENDA, METRIC_PREFIX, STAGE_PREFIX, VARIABLES

Variant = Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    baseline: dict[str, Value] = field(default_factory=dict)
    defaults: dict[str, dict[str, Value]] = field(default_factory=dict)  # Each target's tuning axes.
    max_error: float | None = None
    counters: bool | str = False
    derived_from: dict[str, list[str]] = field(default_factory=dict)
    allocating: list[str] = field(default_factory=lambda: list(ALLOCATING))
    space: int | None = None  # The size of the grids from which a `sample`, or a search's `budget`, is taken.
    sample: int | None = None
    budget: int | None = None
    x: str | None = None
    y: str | None = None
    color: str | None = None
    heatmap: list[str] = field(default_factory=list)

    def admits(self, error: float) -> bool:
        """Whether a point with this error may be the best."""
        return self.max_error is None or error <= self.max_error

    def named_baseline(self, target: str) -> dict[str, Value]:
        """Without the axes that the target's back end lacks."""
        return {name: value for name, value in self.baseline.items() if name in self.defaults.get(target, {})}

    def baselines(self, target: str, variants: Sequence[Variant]) -> list[int]:
        """The positions of those variants of one problem that gains refer to.

        They have the `baseline`'s values, and each other axis at its default where the grid has that.
        Without a `baseline`, every axis that varies must be at its default.
        """
        named, defaults = self.named_baseline(target), self.defaults.get(target, {})
        left = [i for i, variant in enumerate(variants) if all(variant.get(n) == v for n, v in named.items())]
        varied = [
            n for n in defaults if n not in self.allocating and len({each.get(n) for each in variants}) > 1
        ]
        for name in varied:
            usual = [i for i in left if variants[i].get(name) == defaults[name]]
            left = usual if usual or not named else left
        return left if named or varied else []


class Reader:
    """Types and checks a study's `baseline` and `report`. Every error names its place in the document."""

    def __init__(self, document: Document, name: str, study: Study, schema: Schema) -> None:
        self._study, self._axes, self._backends = study, schema.axes, schema.backends
        self._at = partial(document.at, "studies", name)

    def focus(self, problems: list[Variant]) -> dict[str, Value]:
        return self._values(("report", "focus"), self._study.report.focus, "problem", problems)

    def baseline(self, variants: list[Variant]) -> dict[str, Value]:
        return self._values(("baseline",), self._study.baseline, "tuning", variants)

    def first(self, backend: str) -> dict[str, Value]:
        """What a sample should hold, for gains to refer to: the baseline, at the focus."""
        axes = self._backends[backend]
        defaults = {name: axis.default for name, axis in axes.items() if axis.role == "tuning"}
        return defaults | self.baseline([]) | self.focus([])

    def charts(self) -> dict[str, Any]:
        report = self._study.report
        numbers = [name for name, variable in (VARIABLES | ADDENDA).items() if variable.kind == "number"]
        self._check("x", [report.x], "axis", self._axes)
        self._check("color", [report.color], "axis", [*self._axes, "target"])
        self._check("heatmap", report.heatmap, "axis", self._axes)
        if not str(report.y).startswith((STAGE_PREFIX, METRIC_PREFIX)):
            self._check("y", [report.y], "variable", numbers)
        if report.heatmap and not len(report.heatmap) == len(set(report.heatmap)) == 2:
            with self._at("report", "heatmap"):
                raise ValueError("expected two axes, as in [block_size, layout]")
        return report.model_dump(exclude={"focus"})

    def _check(self, key: str, names: Iterable[str | None], kind: str, known: Iterable[str]) -> None:
        for name in names:
            if name is not None and name not in known:
                with self._at("report", key):
                    raise ValueError(unknown(kind, name, known))

    def _values(
        self, place: tuple[str, ...], written: dict[str, Any], role: str, points: list[Variant]
    ) -> dict[str, Value]:
        axes = {name: axis for name, axis in self._axes.items() if axis.role == role}
        typed = {}
        for name, value in written.items():
            with self._at(*place, name):
                if name not in axes:
                    other = f"{name!r} is a {self._axes[name].role} axis: " if name in self._axes else ""
                    raise ValueError(other + unknown(f"{role} axis", name, axes))
                typed[name] = axes[name].convert(value)
                having = [point for point in points if name in point]
                points = [point for point in points if point.get(name, typed[name]) == typed[name]]
                if having and not any(name in point for point in points):
                    raise ValueError("no point of the study has this value")
        return typed
