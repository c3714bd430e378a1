"""The settings that a study found, from its `best.json`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from kernelsweep.device.nvml import gpu_names
from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.files import read_json
from kernelsweep.study.axes import Value
from kernelsweep.study.values import to_float, to_ints


def best(path: Path | str, /, *, target: str | None = None, **problem: Any) -> dict[str, Any]:
    """The fastest settings for the measured problem that is nearest to this one.

    `path` is a `best.json`, or its study's folder. `target` is a target, a back end or a device model;
    by default, this machine's GPU if the study measured that model.
    """
    winners = Winners(path)
    for name in problem.keys() - winners.problem_axes:
        raise KernelsweepError(f"{winners.path}: {unknown('problem axis', name, winners.problem_axes)}")
    return winners.settings(winners.on(target), problem)


class Entry(BaseModel, defer_build=True):
    problem: dict[str, Value]
    target: str
    device: str
    backend: str = ""
    focus: bool = False
    outdated: bool = False
    seconds: float = 0
    settings: dict[str, Value] | None = None  # None: no variant was within `max_error`.


class _File(BaseModel, defer_build=True):
    kernel: str
    best: list[Entry]
    too_inexact: list[Entry] = []


class Winners:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path, "best.json") if Path(path).is_dir() else Path(path)
        try:
            content = _File.model_validate(read_json(self.path))
        except OSError as error:
            raise KernelsweepError(f"cannot read {self.path}: {error.strerror}") from None
        except ValueError as error:
            raise KernelsweepError(f"{self.path} is not a study's best.json: {error}") from None
        if not content.best:
            raise KernelsweepError(f"{self.path} holds no winner: see the study's report")
        self.kernel, self.entries = content.kernel, content.best + content.too_inexact
        self.problem_axes = {name for entry in self.entries for name in entry.problem}

    def on(self, *names: str | None) -> list[Entry]:
        """The entries of one device: that of the first of these `names` that the study has."""
        entries = self.entries
        if wanted := list(filter(None, names)):
            keys = ("target", "device", "backend")
            found = ([e for e in entries if getattr(e, key) == name] for name in wanted for key in keys)
            if not (entries := next(filter(None, found), [])):
                known = dict.fromkeys(name for entry in self.entries for name in (entry.target, entry.device))
                raise KernelsweepError(f"{self.path}: {unknown('target', wanted[0], known)}")
        if len(_places(entries)) > 1:
            here = gpu_names()
            entries = [entry for entry in entries if entry.device in here] or entries
        if len(places := _places(entries)) > 1:
            raise KernelsweepError(
                f"{self.path} has winners for {' and '.join(places)}: name a target or a device"
            )
        return entries

    def settings(self, entries: list[Entry], problem: Mapping[str, Any]) -> dict[str, Value]:
        def remoteness(entry: Entry) -> tuple[Any, ...]:
            gaps = [
                _gap(value, entry.problem[name]) for name, value in problem.items() if name in entry.problem
            ]
            return (
                gaps.count(math.inf),
                sum(gap for gap in gaps if gap < math.inf),
                entry.outdated,
                not entry.focus,
                -entry.seconds,
            )

        nearest = min(entries, key=remoteness)
        if nearest.settings is None:
            raise KernelsweepError(f"{self.path}: no variant was within max_error for {nearest.problem}")
        return nearest.settings


def _places(entries: list[Entry]) -> list[str]:
    return list(dict.fromkeys(f"{entry.target} ({entry.device})" for entry in entries))


def _gap(wanted: Any, measured: Any) -> float:
    """In factors between numbers, and between shapes' mean sides. Infinite between other values."""
    if str(wanted).casefold() == str(measured).casefold():
        return 0
    try:
        one, other = _magnitude(wanted), _magnitude(measured)
    except ValueError:
        return math.inf
    return abs(math.log(one / other)) if one * other > 0 else abs(one - other)


def _magnitude(value: Any) -> float:
    try:
        return to_float(value)
    except ValueError:
        sides = to_ints(value)
        return float(abs(math.prod(sides)) ** (1 / max(len(sides), 1)))
