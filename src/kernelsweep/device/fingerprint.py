"""Tells apart the functions that one source can make: by their closures and the constants that they use."""

import hashlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

_LIBRARIES = ("numba", "numpy", "llvmlite", "cupy")


def fingerprint(value: Any) -> str:
    return hashlib.sha256("\n".join(_describe(value, {})).encode()).hexdigest()


def _describe(value: Any, seen: dict[int, int]) -> Iterator[str]:
    # The Python function behind a numba dispatcher, an intrinsic or a cache.
    behind = [getattr(value, "__dict__", {}).get(name) for name in ("py_func", "_defn", "__wrapped__")]
    if isinstance(value, types.ModuleType):
        # Which of two modules `numba.types` is depends on the order of the imports.
        package = value.__name__.partition(".")[0]
        yield package if package in _LIBRARIES else value.__name__
    elif function := next(filter(None, behind), None):
        yield from _describe(getattr(value, "targetoptions", {}).get("fastmath"), seen)
        yield from _describe(function, seen)
    elif isinstance(value, types.FunctionType):
        yield from _describe_function(value, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple | list | dict):
        yield f"{type(value).__name__} {len(value)}"
        for item in value.items() if isinstance(value, dict) else value:
            yield from _describe(item, seen)
    elif isinstance(value, set | frozenset):  # Their order differs between processes.
        yield f"set {sorted(map(fingerprint, value))}"
    else:
        yield repr(value)


def _describe_function(function: types.FunctionType, seen: dict[int, int]) -> Iterator[str]:
    if id(function) in seen:
        yield f"function {seen[id(function)]}"
        return
    seen[id(function)] = len(seen)
    yield function.__qualname__
    if str(function.__module__).partition(".")[0] in _LIBRARIES:
        return
    for code in _nested(function.__code__):
        constants = [item for item in code.co_consts if not isinstance(item, types.CodeType)]
        yield f"{code.co_code.hex()} {code.co_names}"
        yield from _describe(constants, seen)
        for name in code.co_names:
            if name in function.__globals__:
                yield from _describe(function.__globals__[name], seen)
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _describe([closure, function.__defaults__], seen)


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)
