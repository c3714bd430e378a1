"""Where in a program's output its time, its metrics and its check stand."""

import json
import math
import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from kernelsweep.interface import Wrong
from kernelsweep.study.sections import AtKey, Number, Section, choice

SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60}
TAKES: dict[str, Callable[[list[float]], float]] = {"first": lambda v: v[0], "last": lambda v: v[-1]}
TAKES |= {"median": statistics.median, "min": min, "max": max, "sum": sum}

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# A decimal comma is taken in, to be refused: without it, 1,5 would read as 1.
_NUMBER = r"([-+]?(?:(?:\d+(?:,\d+)*\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|(?i:nan|inf)))"


class Unreadable(Exception):
    """What the output lacks. The point is `failed`."""


class Output:
    """What one run printed, and the folder in which it ran."""

    def __init__(self, stdout: str, stderr: str, folder: Path) -> None:
        self._printed, self._folder = f"{stdout}\n{stderr}", folder

    def text(self, file: str | None = None) -> str:
        if file is not None and not (self._folder / file).is_file():
            raise Unreadable(f"the program wrote no {file}")
        text = self._printed if file is None else (self._folder / file).read_text("utf-8-sig", "replace")
        return _COLOURS.sub("", text)


class Reading(Section, frozen=True):
    pattern: str | None = None
    json_: str | None = Field(None, alias="json")
    file: str | None = None

    @model_validator(mode="after")
    def _one_way(self) -> "Reading":
        if (self.pattern is None) == (self.json_ is None):
            raise ValueError("give either `pattern` or `json`")
        if self.file is not None and (Path(self.file).is_absolute() or ".." in Path(self.file).parts):
            raise AtKey("file", "give a name within the folder in which the program runs")
        try:
            groups = self._expression.groups if self.pattern is not None else None
        except re.error as error:
            raise AtKey("pattern", f"is no regular expression: {error}") from None
        if groups not in (None, self._groups):
            has = (
                "one {number}, or one group in parentheses"
                if self._groups
                else "`limit` or `equals` for its group"
            )
            raise AtKey("pattern", f"needs {has}. Write \\( and \\) for plain parentheses")
        return self

    @property
    def _groups(self) -> int:
        return 1

    @property
    def _expression(self) -> re.Pattern[str]:
        return re.compile(str(self.pattern).replace("{number}", rf"\s*{_NUMBER}"), re.MULTILINE)

    def _found(self, output: Output) -> list[Any]:
        text = output.text(self.file)
        if self.json_ is None:
            return self._expression.findall(text)
        return [value for document in _documents(text) for value in _under(document, self.json_.split("."))]

    def _numbers(self, output: Output, what: str) -> list[float]:
        if not (found := self._found(output)):
            raise Unreadable(f"the {what} is missing: {self._absent}")
        try:
            return [float(re.sub(r"(?<=[\d.])[dD]", "e", str(value))) for value in found]
        except ValueError as error:
            raise Unreadable(f"the {what} is no plain number: {str(error).rpartition(': ')[2]}") from None

    @property
    def _absent(self) -> str:
        where = self.file or "the output"
        return (
            f"{where} has no JSON with {self.json_!r}"
            if self.json_
            else f"nothing in {where} matches `{self.pattern}`"
        )


class Metric(Reading, frozen=True):
    unit: str = "1"
    take: Annotated[Literal["first", "last", "median", "min", "max", "sum"], choice(*TAKES)] | None = None

    def read(self, output: Output, what: str) -> float:
        values = self._numbers(output, what)
        if len(values) > 1 and self.take is None:
            raise Unreadable(
                f"the {what} is there more than once: add `take:` with one of {', '.join(TAKES)}"
            )
        return TAKES[self.take or "first"](values)


class Time(Metric, frozen=True):
    unit: Annotated[str, choice(*SECONDS)]

    def seconds(self, output: Output) -> float:
        if not 0 < (value := self.read(output, "time")) < math.inf:
            advice = ": the program must print more digits, or do more work" * (value == 0)
            raise Unreadable(f"the time is {value:g}{advice}")
        return value * SECONDS[self.unit]


class Check(Reading, frozen=True):
    """An error within a `limit`, a word that `equals` this, a true in JSON, or a pattern that is there."""

    limit: Annotated[Number, Field(ge=0)] | None = None
    equals: str | None = None

    @property
    def _groups(self) -> int:
        return int(self.limit is not None or self.equals is not None)

    def error(self, output: Output) -> float:
        """The worst, where the program prints several. A check without a `limit` raises Wrong, or gives 0."""
        if self.limit is not None:
            errors = [abs(value) for value in self._numbers(output, "error")]
            return math.nan if any(map(math.isnan, errors)) else max(errors)
        if not (found := self._found(output)):
            raise Wrong(f"the check did not pass: {self._absent}")
        for value in found if self._groups or self.json_ else ():
            if str(value).casefold() != (self.equals or "true").casefold():
                raise Wrong(f"the check gave {value!r}, not {self.equals or 'true'}")
        return 0


def _pattern_alone(given: Any) -> Any:
    return {"pattern": given} if isinstance(given, str) else given


SHORTHAND = BeforeValidator(_pattern_alone)


def _documents(text: str) -> Iterator[Any]:
    """JSON that begins a line, among whatever else is printed."""
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r"""(?m)^[ \t]*(?=\{\s*"|\[\s*\{)""", text):
        if start.end() >= end:
            with suppress(ValueError, RecursionError):
                document, end = decoder.raw_decode(text, start.end())
                yield document


def _under(value: Any, keys: list[str]) -> Iterator[Any]:
    """A list stands for all its items, unless the key is an index."""
    if isinstance(value, list):
        if keys and re.fullmatch(r"-?\d+", keys[0]):
            value, keys = value[int(keys[0]) :][:1], keys[1:]
        for item in value:
            yield from _under(item, keys)
    elif not keys:
        yield value
    elif isinstance(value, dict) and keys[0] in value:
        yield from _under(value[keys[0]], keys[1:])
