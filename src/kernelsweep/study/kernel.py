"""A kernel, imported from its snapshot: its schema, and calls to its functions."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, get_type_hints

from pydantic import PydanticUserError, TypeAdapter

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.interface import Run
from kernelsweep.study.axes import BACKENDS, THREADS, Axis, Schema, Value, is_supported
from kernelsweep.variables import METRIC_PREFIX, RESERVED, STAGE_PREFIX

# Each function's count of leading positional parameters. Its other parameters name axes.
FUNCTIONS = {"inputs": 1, "cuda": 1, "cpu": 1, "reference": 1, "work": 1}
FUNCTIONS |= {"check": 2, "error_limit": 0, "metrics": 2, "answer": 2, "programs": 0}


@dataclass(frozen=True)
class Kernel:
    module: ModuleType
    snapshot: Path
    origin: Path

    @classmethod
    def load(cls, snapshot: Path, origin: Path) -> "Kernel":
        """Imports under a name that holds the source's hash, so that no cache outlives an edit."""
        snapshot = snapshot.resolve()
        name = f"kernel_{snapshot.parent.name}"
        if name not in sys.modules:
            _expose_helpers(snapshot)
            file = snapshot / "__init__.py" if snapshot.is_dir() else snapshot
            spec = importlib.util.spec_from_file_location(name, file)
            assert spec and spec.loader
            sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
        return cls(sys.modules[name], snapshot, origin)

    @property
    def digest(self) -> str:
        return self.snapshot.parent.name

    def has(self, name: str) -> bool:
        # `from numba import cuda` makes a module called `cuda`, which is no back end.
        return inspect.isfunction(inspect.unwrap(_python_function(getattr(self.module, name, None))))

    def call(self, name: str, *arguments: Any, axes: Mapping[str, Any]) -> Any:
        """Calls one of the kernel's functions with those axes that it names."""
        wanted = self._parameters(name)
        return getattr(self.module, name)(*arguments, **{key: axes[key] for key in wanted if key in axes})

    def set_up(self, backend: str, data: Any, axes: Mapping[str, Any]) -> Run:
        run = self.call(backend, data, axes=axes)
        if not isinstance(run, Run) and not callable(run):
            raise TypeError(f"{backend}() must return the function to time, not {type(run).__name__}")
        return run if isinstance(run, Run) else Run(run)

    def arguments(self, backend: str, values: Mapping[str, Value], base: Path) -> dict[str, Any]:
        """A point's values as the functions declared them: files as paths, choices as enum members."""
        axes, adapters = self.schema.backends[backend], self._adapters[backend]
        arguments: dict[str, Any] = {}
        for name, value in values.items():
            if axes[name].is_file(value):
                arguments[name] = base / Path(str(value)).expanduser()
            elif name in adapters and value is not None:
                arguments[name] = adapters[name].validate_python(value)
            else:
                arguments[name] = value
        return arguments

    @cached_property
    def schema(self) -> Schema:
        present = [backend for backend in BACKENDS if self.has(backend)]
        if not self.has("inputs") or not present:
            raise KernelsweepError(f"{self.origin}: a kernel needs a function `inputs`, and `cuda` or `cpu`")
        problem = self._axes("inputs", "problem")
        backends: dict[str, dict[str, Axis]] = {}
        for backend in present:
            tuning = {key: axis for key, axis in self._axes(backend, "tuning").items() if key not in problem}
            backends[backend] = problem | tuning
        if "cpu" in backends:
            backends["cpu"].setdefault("threads", THREADS)
        summary = (inspect.getdoc(self.module) or "").partition("\n")[0]
        schema = Schema(
            summary, backends, list(self._parameters("programs")) if self.has("programs") else None
        )
        for name in filter(self.has, FUNCTIONS):
            for key, parameter in self._parameters(name).items():
                known = problem if name == "reference" else schema.axes
                if key not in known and parameter.default is parameter.empty:
                    raise KernelsweepError(f"{self.origin}: {name}() names an {unknown('axis', key, known)}")
        return schema

    def _parameters(self, name: str) -> dict[str, inspect.Parameter]:
        parameters = list(inspect.signature(getattr(self.module, name)).parameters.values())
        named = parameters[FUNCTIONS[name] :]
        return {p.name: p for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}

    @cached_property
    def _adapters(self) -> dict[str, dict[str, TypeAdapter[Any]]]:
        problem = self._declared("inputs")
        return {backend: self._declared(backend) | problem for backend in self.schema.backends}

    def _declared(self, name: str) -> dict[str, TypeAdapter[Any]]:
        """The type of each axis that a function declares: its annotation, or else its default's."""
        inherited = self._parameters("inputs") if name != "inputs" else {}
        namespace = vars(inspect.getmodule(_python_function(getattr(self.module, name))) or self.module)
        adapters = {}
        for key, parameter in self._parameters(name).items():
            if key in inherited:
                continue
            annotation = parameter.annotation
            if annotation is parameter.empty:
                if parameter.default in (parameter.empty, None):
                    raise KernelsweepError(f"{self.origin}: give {name}()'s axis {key!r} a type or a default")
                annotation = type(parameter.default)
            holder = type("Holder", (), {"__annotations__": {key: annotation}})
            try:
                adapters[key] = TypeAdapter(get_type_hints(holder, namespace, include_extras=True)[key])
            except (PydanticUserError, NameError):
                raise self._unsupported(name, key) from None
        return adapters

    def _axes(self, name: str, role: Literal["problem", "tuning"]) -> dict[str, Axis]:
        axes = {}
        for key, adapter in self._declared(name).items():
            if key in RESERVED or key.startswith((STAGE_PREFIX, METRIC_PREFIX)):
                raise KernelsweepError(f"{self.origin}: rename the axis {key!r}: the dataset uses that name")
            declared = adapter.json_schema()
            forms = _forms(declared, declared.get("$defs", {}))
            if not all(map(is_supported, forms)):
                raise self._unsupported(name, key)
            default = self._parameters(name)[key].default
            required = default is inspect.Parameter.empty
            value = None if required else adapter.dump_python(default, mode="json", warnings=False)
            try:
                value = None if value is None else Axis(key, role, forms).convert(value)
            except ValueError as error:
                raise KernelsweepError(f"{self.origin}: the default of {key!r}: {error}") from None
            axes[key] = Axis(key, role, forms, value, required, declared.get("description", ""))
        return axes

    def _unsupported(self, name: str, key: str) -> KernelsweepError:
        kinds = "int, float, bool, str, Path, None, a Literal, an Enum or a union of those"
        return KernelsweepError(f"{self.origin}: {name}()'s axis {key!r} must be {kinds}")


def explain(error: BaseException, snapshot: Path, origin: Path) -> str:
    """An exception, then its traceback from the kernel's first frame on, naming the user's own files."""
    folder = str(snapshot.resolve().parent)
    frames = traceback.extract_tb(error.__traceback__)
    first = next((i for i, frame in enumerate(frames) if frame.filename.startswith(folder)), len(frames))
    text = "".join([*traceback.format_exception_only(error), *traceback.format_list(frames[first:])])
    return text.replace(folder, str(origin.parent)).strip()


def _python_function(candidate: Any) -> Callable[..., Any]:
    """The function behind a numba dispatcher; anything else as it is."""
    return getattr(candidate, "py_func", candidate)


def _forms(schema: dict[str, Any], definitions: dict[str, Any]) -> list[dict[str, Any]]:
    if "$ref" in schema:
        return _forms(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return [form for part in schema["anyOf"] for form in _forms(part, definitions)]
    if "const" in schema:
        return [{"enum": [schema["const"]]}]
    if str(schema.get("format")).endswith("path"):
        return [{"type": "string", "format": "path"}]
    return [schema]


_exposed: list[str] = []


def _expose_helpers(snapshot: Path) -> None:
    """Lets the kernel import its neighbours by their plain names, in place of the last kernel's."""
    while _exposed:
        folder = _exposed.pop()
        sys.path[:] = [entry for entry in sys.path if entry != folder]
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder):
                del sys.modules[name]
    _exposed.append(str(snapshot.parent))
    alone = [path.name for path in snapshot.parent.glob("[!_]*")] == [snapshot.name]
    # A lone kernel called `signal.py` must not hide the module of that name.
    sys.path.insert(len(sys.path) if alone else 0, str(snapshot.parent))
