"""A kernel's axes, and the conversion of what users write to each axis's declared type."""

import operator
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kernelsweep.errors import unknown
from kernelsweep.study.values import to_bool, to_float, to_int, to_ints

Value = int | float | bool | str | None
Backend = Literal["cuda", "cpu"]
BACKENDS: tuple[Backend, ...] = ("cuda", "cpu")

# These axes also set the job's allocation.
ALLOCATING = ("threads", "gpus", "nodes")

# A shape, such as `tuple[int, int]`, is one value of an axis. Plans and datasets hold it as text: "32x16".
_SHAPE_MARK = "x"

_CONVERTERS: dict[str, Any] = {"integer": to_int, "number": to_float, "boolean": to_bool, "string": str}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "exclusiveMinimum": (operator.gt, "above"),
    "maximum": (operator.le, "at most"),
    "exclusiveMaximum": (operator.lt, "below"),
    "multipleOf": (lambda value, step: value % step == 0, "a multiple of"),
}


@dataclass(frozen=True)
class Axis:
    """`forms` are the JSON schemas of the annotation's alternatives: `int | None` has two."""

    name: str
    role: Literal["problem", "tuning"]
    forms: list[dict[str, Any]]
    default: Value = None
    required: bool = False
    description: str = ""

    @property
    def choices(self) -> list[Value]:
        return [choice for form in self.forms for choice in form.get("enum", ())]

    @property
    def takes_files(self) -> bool:
        return any(form.get("format") == "path" for form in self.forms)

    def is_file(self, value: Value) -> bool:
        return self.takes_files and isinstance(value, str) and value not in self.choices

    def summary(self) -> str:
        """What the axis accepts, in a few words."""
        return " | ".join(map(_summary, self.forms))

    def convert(self, value: object) -> Value:
        """`value` as the declared type, or a ValueError."""
        if getattr(value, "ndim", 0):
            value = list(value)  # type: ignore[call-overload]
        if isinstance(value, list | tuple | dict):
            if isinstance(value, dict) or not any(map(_is_shape, self.forms)):
                raise ValueError(f"expected one value, not {value!r}")
            value = _SHAPE_MARK.join(map(str, to_ints(value)))
        errors = []
        # Any text is a valid string or path, so those forms come last.
        for form in sorted(self.forms, key=lambda form: form.get("type") == "string" and "enum" not in form):
            try:
                return _convert(form, value)
            except ValueError as error:
                if form.get("type") != "null":
                    errors.append(str(error))
        raise ValueError("; and ".join(dict.fromkeys(errors)))

    def unpack(self, value: Value) -> Value | tuple[int, ...]:
        """A converted value, with a shape as the tuple that its text stands for."""
        if isinstance(value, str) and value not in self.choices:
            for form in filter(_is_shape, self.forms):
                with suppress(ValueError):
                    return tuple(to_ints(_convert(form, value)))
        return value


def input_path(base: Path, written: str) -> Path:
    return base / os.path.expanduser(written)  # noqa: PTH111 (Path's own raises for an unknown user)


def is_supported(form: dict[str, Any]) -> bool:
    return "enum" in form or form.get("type") in {*_CONVERTERS, "null"} or _is_shape(form)


def _is_shape(form: dict[str, Any]) -> bool:
    return {part.get("type") for part in form.get("prefixItems", ())} == {"integer"}


def _convert(form: dict[str, Any], value: object) -> Value:
    if "enum" in form:
        return _choose(form["enum"], value)
    if form["type"] == "null":
        if str(value).casefold() in ("none", "null", "~"):
            return None
        raise ValueError
    if value is None or value == "":
        raise ValueError("a value is missing")
    if _is_shape(form):
        numbers, parts = to_ints(value), form["prefixItems"]
        if len(numbers) != len(parts):
            raise ValueError(f"{value} is not {_summary(form)}")
        return _SHAPE_MARK.join(str(_convert(*pair)) for pair in zip(parts, numbers, strict=True))
    converted: Value = _CONVERTERS[form["type"]](value)
    for key, (holds, words) in _BOUNDS.items():
        if key in form and not holds(converted, form[key]):
            raise ValueError(f"{value} must be {words} {form[key]}")
    return converted


def _choose(choices: list[Value], value: object) -> Value:
    if isinstance(value, str) and value in choices:
        return str(value)
    for choice in choices:
        if _means(value, choice):
            return choice
    raise ValueError(unknown("value", value, choices))


def _means(value: object, choice: Value) -> bool:
    try:
        if isinstance(choice, bool):
            return to_bool(value) == choice
        if isinstance(choice, int | float):
            return to_float(value) == choice
    except ValueError:
        return False
    return str(value).strip().casefold() == str(choice).casefold()


def _summary(form: dict[str, Any]) -> str:
    if "enum" in form:
        return " | ".join(map(str, form["enum"]))
    if form.get("format") == "path":
        return "a file"
    if _is_shape(form):
        example = _SHAPE_MARK.join(str(32 * (i + 1)) for i in range(len(form["prefixItems"])))
        return f"{len(form['prefixItems'])} integers, as in {example}"
    bounds = [f"{words} {form[key]}" for key, (_, words) in _BOUNDS.items() if key in form]
    return ", ".join([{"null": "none", "string": "text"}.get(form["type"], form["type"]), *bounds])


THREADS = Axis(
    "threads",
    "tuning",
    [{"type": "integer", "minimum": 1}, {"type": "null"}],
    description="CPU threads; by default, every core of the job",
)


@dataclass(frozen=True)
class Schema:
    """What planning needs to know of a kernel: the axes of each back end that it has."""

    summary: str
    backends: dict[str, dict[str, Axis]] = field(default_factory=dict)
    program_axes: list[str] | None = None  # Those that `programs` names, if the kernel has it.
    allocating: tuple[str, ...] = ALLOCATING
    own_files: dict[str, str] = field(default_factory=dict)  # The user's code that it imports from elsewhere.

    @property
    def axes(self) -> dict[str, Axis]:
        """Every axis of any back end, in the order of declaration."""
        merged: dict[str, Axis] = {}
        for axes in self.backends.values():
            merged |= {name: axis for name, axis in axes.items() if name not in merged}
        return merged

    def dropped(self, backend: str, names: Iterable[str]) -> list[str]:
        """Those of `names` that only the other back end has."""
        return [name for name in names if name not in self.backends[backend]]
