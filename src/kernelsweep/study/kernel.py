"""A kernel, imported from its snapshot: its schema, and calls to its functions."""

import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from kernelsweep.errors import CompileError, KernelsweepError, unknown
from kernelsweep.interface import Run
from kernelsweep.study.axes import BACKENDS, THREADS, Axis, Schema, Value, input_path
from kernelsweep.study.parameters import Declared, declare
from kernelsweep.study.source import tops

# Each function's leading parameters. Its others name axes.
FUNCTIONS: dict[str, tuple[str, ...]] = {"inputs": ("rng",), "error_limit": (), "programs": ()}
FUNCTIONS |= dict.fromkeys(("cuda", "cpu", "reference", "work"), ("data",))
FUNCTIONS |= {"check": ("result", "expected"), "metrics": ("result", "data"), "answer": ("result", "data")}


_OURS = str(Path(__file__).parents[1])


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """An annotation that is no axis's may name what only a type checker imports."""
    if sys.version_info >= (3, 14):  # The GPU tests run under an earlier one.
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


@dataclass(frozen=True)
class Kernel:
    module: ModuleType
    snapshot: Path
    origin: Path

    @staticmethod
    def load(snapshot: Path, origin: Path) -> "Kernel":
        """Imports under a name that holds the source's hash, so that no cache outlives an edit."""
        snapshot = snapshot.resolve()
        name = f"kernel_{tops(snapshot, origin)[0].name}"
        if name not in sys.modules:
            _expose_helpers(snapshot, origin)
            file = snapshot / "__init__.py" if snapshot.is_dir() else snapshot
            spec = importlib.util.spec_from_file_location(name, file)
            assert spec and spec.loader
            sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
        return _remembered(sys.modules[name], snapshot, origin)

    def has(self, name: str) -> bool:
        # `from numba import cuda` makes a module called `cuda`, which is no back end.
        return inspect.isfunction(inspect.unwrap(_python_function(getattr(self.module, name, None))))

    def call(self, name: str, *arguments: Any, axes: Mapping[str, Any]) -> Any:
        """Calls one of the kernel's functions with those axes that it names."""
        wanted = self._parameters(name)
        return getattr(self.module, name)(*arguments, **{key: axes[key] for key in wanted if key in axes})

    def named(self, name: str, axes: Mapping[str, Any]) -> list[Any]:
        """The values of those axes that one of its functions names, if it has that function."""
        return [axes.get(key) for key in self._parameters(name)] if self.has(name) else []

    def set_up(self, backend: str, data: Any, axes: Mapping[str, Any]) -> Run:
        run = self.call(backend, data, axes=axes)
        if not isinstance(run, Run) and not callable(run):
            raise TypeError(f"{backend}() must return the function to time, not {type(run).__name__}")
        return run if isinstance(run, Run) else Run(run)

    def arguments(self, backend: str, values: Mapping[str, Value], base: Path) -> dict[str, Any]:
        """A point's values as the functions declared them: files as paths, choices as enum members."""
        axes, declared = self.schema.backends[backend], self._declared[backend]
        arguments: dict[str, Any] = dict(values)
        for name, value in values.items():
            if axes[name].is_file(value):
                arguments[name] = input_path(base, str(value))
            elif name in declared and value is not None:
                arguments[name] = declared[name].adapter.validate_python(axes[name].unpack(value))
        return arguments

    @cached_property
    def schema(self) -> Schema:
        backends = {
            backend: {name: self._outside_snapshot(each.axis) for name, each in declared.items()}
            for backend, declared in self._declared.items()
        }
        if "cpu" in backends:
            backends["cpu"].setdefault("threads", THREADS)
        summary = (inspect.getdoc(self.module) or "").partition("\n")[0]
        program_axes = list(self._parameters("programs")) if self.has("programs") else None
        schema = Schema(summary, backends, program_axes)
        for name in filter(self.has, FUNCTIONS):
            known = self._parameters("inputs") if name == "reference" else schema.axes
            for key, parameter in self._parameters(name).items():
                if key not in known and parameter.default is parameter.empty:
                    raise KernelsweepError(f"{self.origin}: {name}() names an {unknown('axis', key, known)}")
        return schema

    def _outside_snapshot(self, axis: Axis) -> Axis:
        """A default such as `Path(__file__).with_name("table.npy")` means the user's own file."""
        if not axis.is_file(axis.default):
            return axis
        return replace(
            axis, default=str(axis.default).replace(str(self.snapshot.parent), str(self.origin.parent))
        )

    def _parameters(self, name: str) -> dict[str, inspect.Parameter]:
        parameters = list(_signature(getattr(self.module, name)).parameters.values())
        leading, named = parameters[: len(FUNCTIONS[name])], parameters[len(FUNCTIONS[name]) :]
        if len(leading) < len(FUNCTIONS[name]) or any(p.default not in (p.empty, None) for p in leading):
            raise KernelsweepError(
                f"{self.origin}: {name}() takes {' and '.join(FUNCTIONS[name])} before any axis"
            )
        return {p.name: p for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}

    @cached_property
    def _declared(self) -> dict[str, dict[str, Declared]]:
        """For each back end, the problem axes and then its own."""
        present = [backend for backend in BACKENDS if self.has(backend)]
        if not self.has("inputs") or not present:
            raise KernelsweepError(f"{self.origin}: a kernel needs a function `inputs`, and `cuda` or `cpu`")
        problem = self._declare("inputs", {})
        return {backend: self._declare(backend, problem) for backend in present}

    def _declare(self, name: str, inherited: dict[str, Declared]) -> dict[str, Declared]:
        namespace = vars(inspect.getmodule(_python_function(getattr(self.module, name))) or self.module)
        declared = dict(inherited)
        for key, parameter in self._parameters(name).items():
            try:
                if key not in inherited:
                    declared[key] = declare(parameter, "problem" if name == "inputs" else "tuning", namespace)
            except ValueError as error:
                raise KernelsweepError(f"{self.origin}: {name}()'s axis {key!r} {error}") from None
        return declared


_remembered = cache(Kernel)  # With its schema, which takes longer than a small problem.


def explain(error: BaseException, snapshot: Path, origin: Path) -> str:
    """An exception, then its traceback from the kernel's first frame on, naming the user's own files."""
    if isinstance(error, CompileError):  # The compiler's log names the place.
        return as_own(str(error), snapshot, origin)
    folder = str(tops(snapshot.resolve(), origin)[0])
    frames = traceback.extract_tb(error.__traceback__)
    first = next((i for i, frame in enumerate(frames) if frame.filename.startswith(folder)), len(frames))
    last = max((i for i, frame in enumerate(frames) if frame.filename.startswith(folder)), default=first)
    # Below the kernel's last frame, the first and the last of a library's say enough.
    shown = frames[first : last + 2] + frames[last + 2 :][-1:]
    shown = [
        frame for frame in shown if frame.filename.startswith(folder) or not frame.filename.startswith(_OURS)
    ]
    text = "".join([*traceback.format_exception_only(error), *traceback.format_list(shown)])
    if error.__cause__ and (cause := explain(error.__cause__, snapshot, origin)):
        text += f"Caused by {cause}"
    return as_own(text, snapshot, origin).strip()


def as_own(text: str, snapshot: Path, origin: Path) -> str:
    """With the user's own files in place of their frozen copies. numba names them relatively."""
    frozen, own = tops(snapshot.resolve(), origin)
    for written in (str(frozen), os.path.relpath(frozen)):
        text = text.replace(written + os.sep, os.path.join(own, ""))  # noqa: PTH118
    return text


def _python_function(candidate: Any) -> Callable[..., Any]:
    """The function behind a numba dispatcher; anything else as it is."""
    return getattr(candidate, "py_func", candidate)


_exposed: list[str] = []


def _expose_helpers(snapshot: Path, origin: Path) -> None:
    """Lets the kernel import its frozen neighbours by their plain names.

    Modules of those names may be loaded already: the last kernel's, or the user's own from before an edit.
    """
    sys.path[:] = [entry for entry in sys.path if entry not in _exposed]
    own = [origin.parent / path.name for path in snapshot.parent.iterdir() if path != snapshot]
    outdated = tuple(f"{path}{os.sep}" for path in (*_exposed, *own))
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        if f"{file}{os.sep}".startswith(outdated) and name != "__main__":
            del sys.modules[name]
    _exposed[:] = [str(snapshot.parent)]
    alone = [path.name for path in snapshot.parent.glob("[!_]*")] == [snapshot.name]
    # A lone kernel called `signal.py` must not hide the module of that name.
    sys.path.insert(len(sys.path) if alone else 0, str(snapshot.parent))
