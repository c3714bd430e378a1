"""Points, and their ids. An id changes exactly when the point must be measured again."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kernelsweep.study.axes import Axis, Schema, Value

_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(frozen=True, slots=True)
class Point:
    id: str
    target: str
    problem: dict[str, Value]
    tuning: dict[str, Value]

    @property
    def axes(self) -> dict[str, Value]:
        return self.problem | self.tuning

    @property
    def problem_key(self) -> tuple[Value, ...]:
        return tuple(self.problem.values())


@dataclass(frozen=True)
class Identity:
    """Names the points of one target."""

    target: str
    shared: list[str | None]  # What an id holds besides the axes and their files.
    axes: dict[str, Axis]
    file_digests: dict[str, str]

    def files(self, values: dict[str, Value]) -> list[str]:
        return [
            value for key, value in values.items() if isinstance(value, str) and self.axes[key].is_file(value)
        ]

    @cached_property
    def _problem_axes(self) -> list[str]:
        return [key for key, axis in self.axes.items() if axis.role == "problem"]

    def point(self, values: dict[str, Value]) -> Point:
        digests = [self.file_digests[file] for file in self.files(values)] if self.file_digests else []
        identity = _encode([self.shared, values, digests])
        tuning = dict(values)
        problem = {key: tuning.pop(key) for key in self._problem_axes}
        return Point(hashlib.sha256(identity.encode()).hexdigest()[:20], self.target, problem, tuning)


def tabulate(schema: Schema, points: list[Point]) -> dict[str, Any]:
    """The part of a manifest that lists the points."""
    values = [point.axes for point in points]
    axes = {}
    for name, axis in schema.axes.items():
        column = [point.get(name) for point in values]
        if any(value is not None for value in column):
            axes[name] = {"role": axis.role, "description": axis.description, "values": column}
    return {"ids": [p.id for p in points], "targets": [p.target for p in points], "axes": axes}
