"""A kernel that is an existing program, described in YAML. docs/programs.md is its reference."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kernelsweep.errors import unknown
from kernelsweep.interface import Work, check_label
from kernelsweep.study.axes import ALLOCATING, THREADS, Axis, Backend, Schema, Value, input_path
from kernelsweep.study.document import Document
from kernelsweep.study.expressions import Expression
from kernelsweep.study.parameters import check_axis_name
from kernelsweep.study.readings import SHORTHAND, Check, Metric, Time
from kernelsweep.study.sections import AtKey, Number, Section, choice, listed, mapped, validated
from kernelsweep.study.values import to_float, to_int

SUFFIXES = (".yaml", ".yml")
MPI_LAUNCHERS = ("srun", "mpirun", "mpiexec")

PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}")

_FORMS: dict[str, dict[str, Any]] = {kind: {"type": kind} for kind in ("integer", "number", "boolean")}
_FORMS |= {"text": {"type": "string"}, "file": {"type": "string", "format": "path"}}
_SHELL = re.compile(r"[|&;<>]+|[12]>.*|(\S*=)?\$[A-Za-z({]\S*")


def _words(given: Any) -> Any:
    """Text is split as a shell would split it, before any value is filled in."""
    if not isinstance(given, str):
        return list(map(_unquoted, given)) if isinstance(given, list) else given
    words = shlex.split(given.replace("\\\n", " ").replace("\xa0", " "))
    for word in words:
        if _SHELL.fullmatch(word) or (word is words[0] and re.match(r"\w+=|cd$", word)):
            raise ValueError(
                f"there is no shell, so {word!r} would be plain text. Use `env`, or run a script"
            )
    return words


def _unquoted(given: Any) -> Any:
    """YAML reads a bare `{size}` as a mapping."""
    bare = isinstance(given, dict) and list(given.values()) == [""]
    return f"{{{next(iter(given))}}}" if bare else given


def _commands(given: Any) -> Any:
    """A line of text is one command, and so is a list of words."""
    if isinstance(given, str):
        return [line for line in given.replace("\\\n", " ").splitlines() if line.strip()]
    several = isinstance(given, list) and all(isinstance(item, list) or " " in item for item in given)
    return given if several else [given]


def _label(name: str) -> str:
    check_label(name)
    return name


Words = Annotated[list[str], BeforeValidator(_words), Field(min_length=1)]
Label = Annotated[str, AfterValidator(_label)]


class Declaration(Section, frozen=True):
    """Of an axis. A bare value is its default, and a list its choices."""

    type: Annotated[Literal["integer", "number", "boolean", "text", "file"], choice(*_FORMS)] | None = None
    default: str | None = None
    choices: list[str] = Field(default_factory=list)
    description: str = ""

    def axis(self, name: str, role: Any, folder: Path) -> Axis:
        check_axis_name(name)
        shown = self.choices or ([] if self.default is None else [self.default])
        if not (shown or self.type):
            raise ValueError("needs a default, a list of choices or a `type`")
        axis = Axis(name, role, [_FORMS[self.type or _type_of(shown)]], description=self.description)
        if self.choices:
            axis = replace(axis, forms=[{"enum": list(map(axis.convert, self.choices))}])
        if not shown:
            return replace(axis, required=True)
        default = axis.convert(shown[0] if self.default is None else self.default)
        return replace(axis, default=str(input_path(folder, str(default))) if axis.takes_files else default)


def _type_of(written: list[str]) -> str:
    if {text.casefold() for text in written} <= {"true", "false"}:
        return "boolean"
    for kind, convert in (("integer", to_int), ("number", to_float)):
        with suppress(ValueError):
            list(map(convert, written))
            return "number" if any("." in text for text in written) else kind
    return "text"


def _declaration(given: Any) -> Any:
    return given if isinstance(given, dict) else {"choices" if isinstance(given, list) else "default": given}


Axes = Annotated[dict[Label, Annotated[Declaration, BeforeValidator(_declaration)]], BeforeValidator(mapped)]


class Amounts(Section, frozen=True):
    """Expressions of the axes."""

    items: str | None = None
    bytes: str | None = None
    flops: str | None = None
    unit: str = "items"
    precision: Annotated[Literal["float32", "float64"], choice("float32", "float64")] | None = None

    @property
    def formulas(self) -> dict[str, str]:
        return self.model_dump(include={"items", "bytes", "flops"}, exclude_none=True)

    def of(self, values: Mapping[str, Value]) -> Work:
        amounts = {name: Expression(text)(values) for name, text in self.formulas.items()}
        return Work(**amounts, unit=self.unit, precision=self.precision)


class Command(Section, frozen=True):
    run: Words
    backend: Annotated[
        list[Annotated[Backend, choice("cuda", "cpu")]], BeforeValidator(listed), Field(min_length=1)
    ]
    summary: str = ""
    problem: Axes = Field(default_factory=dict)
    tuning: Axes = Field(default_factory=dict)
    build: Annotated[list[Words], BeforeValidator(_commands)] = Field(default_factory=list)
    build_timeout: Annotated[Number, Field(gt=0)] = 600
    sources: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list)
    env: Annotated[dict[Label, Annotated[str, BeforeValidator(_unquoted)]], BeforeValidator(mapped)] = Field(
        default_factory=dict
    )
    time: Annotated[Time, SHORTHAND] | None = None
    check: Annotated[Check, SHORTHAND] | None = None
    metrics: Annotated[dict[Label, Annotated[Metric, SHORTHAND]], BeforeValidator(mapped)] = Field(
        default_factory=dict
    )
    work: Amounts | None = None

    @model_validator(mode="after")
    def _known_axes(self) -> "Command":
        names = [*self.problem, *self.tuning, "threads"]
        for name in self.problem.keys() & self.tuning.keys():
            raise AtKey("tuning", f"{name!r} is a problem axis too")
        texts = {
            "run": self.run,
            "build": [w for words in self.build for w in words],
            "env": self.env.values(),
        }
        used = {
            key: {n for word in words for n in PLACEHOLDER.findall(word) if n} for key, words in texts.items()
        }
        try:
            used["work"] = {
                n for text in (self.work or Amounts()).formulas.values() for n in Expression(text).names()
            }
        except ValueError as error:
            raise AtKey("work", error) from None
        for key, own in used.items():
            for name in own.difference(names):
                raise AtKey(key, unknown("axis", name, names))
        for name in sorted(self.tuning.keys() - {*ALLOCATING, "ranks"}.union(*map(used.__getitem__, texts))):
            raise AtKey(
                "tuning", f"{{{name}}} is not in `run`, `build` or `env`, so its variants would be alike"
            )
        return self

    @property
    def uses_mpi(self) -> bool:
        return Path(self.run[0]).name in MPI_LAUNCHERS


def is_command(path: Path) -> bool:
    return path.suffix.casefold() in SUFFIXES


def read(path: Path, origin: Path | None = None) -> tuple[Command, Schema]:
    """From a kernel's file, or from the frozen copy of `origin`."""
    document = Document.read(path)
    command = validated(document, Command)
    axes = {}
    for role, declared in (("problem", command.problem), ("tuning", command.tuning)):
        for name, declaration in declared.items():
            with document.at(role, name):
                axes[name] = declaration.axis(name, role, (origin or path).parent)
    # Each rank would otherwise ask for a whole job's cores.
    threads = {"threads": axes.get("threads", replace(THREADS, default=1) if command.uses_mpi else THREADS)}
    backends = {str(each): axes | threads if each == "cpu" else axes for each in command.backend}
    allocating = (*ALLOCATING, "ranks") if command.uses_mpi else ALLOCATING
    return command, Schema(command.summary, backends, None, allocating)


def filled(word: str, values: Mapping[str, Any]) -> str:
    """With each `{axis}` replaced, once. Switches are 1 and 0."""

    def value(match: re.Match[str]) -> str:
        given = values[match[1]] if match[1] else match[0][0]
        return str(int(given) if isinstance(given, bool) else given)

    return PLACEHOLDER.sub(value, word)
