"""A numba CUDA kernel that can be compiled ahead of time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernelsweep.device.compiler import Resources, argument_types, compile_cubin, toolchain
from kernelsweep.device.cubin import Cubin, cache


class Program(Cubin):
    """One specialisation of a numba CUDA kernel.

    `function` is a plain function or a `numba.cuda.jit` one, and `signature` lists its argument types,
    as in "float32[::1], int64". Constants from its closure are compiled in. The resources of an
    `auxiliary` program, such as one that only sets up the data, are left out of a point's.
    """

    def __init__(
        self,
        function: Callable[..., None],
        signature: str,
        *,
        fastmath: bool = False,
        launch_bounds: int | tuple[int, ...] | None = None,
        max_registers: int | None = None,
        auxiliary: bool = False,
    ) -> None:
        declared = getattr(function, "targetoptions", {})
        self.function = getattr(function, "py_func", function)
        self.name, self.signature, self.auxiliary = str(self.function.__name__), signature, auxiliary
        self._options: dict[str, Any] = {
            "fastmath": fastmath or bool(declared.get("fastmath")),
            "launch_bounds": launch_bounds or declared.get("launch_bounds"),
            "max_registers": max_registers or declared.get("max_registers"),
        }

    @property
    def _source(self) -> str:
        return "" if self.function.__module__.startswith("kernelsweep.") else cache.source

    def _identity(self) -> list[Any]:
        return [self._source, toolchain(), self.function, self.signature, self._options]

    def _build(self, arch: str) -> tuple[bytes, Resources]:
        return compile_cubin(self.function, self.signature, arch, **self._options)

    def _pack(self, arguments: Sequence[Any], resources: Resources) -> list[Any]:
        if len(arguments) != len(types := argument_types(self.signature)):
            raise TypeError(f"{self.name} takes ({self.signature}), but got {len(arguments)} arguments")
        return [word for pair in zip(types, arguments, strict=True) for word in _pack(*pair)]


def _pack(declared: Any, value: Any) -> list[Any]:
    """One argument, as the words that numba's calling convention makes of it."""
    from numba import types

    if isinstance(declared, types.BaseTuple):
        return [word for pair in zip(declared.types, value, strict=True) for word in _pack(*pair)]
    if not isinstance(declared, types.Array | types.CPointer):
        return [np.dtype(str(declared)).type(value)]
    if not hasattr(value, "__cuda_array_interface__"):
        raise TypeError(f"expected a device array for {declared}, but got {type(value).__name__}")
    if isinstance(declared, types.CPointer):
        if value.dtype != str(declared.dtype) or not value.flags.c_contiguous:
            raise TypeError(f"expected {declared}, but got {value.dtype}, strides {value.strides}")
        return [value]
    ordered = declared.layout == "A" or getattr(value.flags, f"{declared.layout.lower()}_contiguous")
    if value.dtype != str(declared.dtype) or value.ndim != declared.ndim or not ordered:
        raise TypeError(f"expected {declared}, but got {value.dtype} {value.shape}, strides {value.strides}")
    # No memory manager or parent object; then size, item size, data, shape and strides.
    head, tail = (0, 0, value.size, value.itemsize), (*value.shape, *value.strides)
    return [*map(np.int64, head), value, *map(np.int64, tail)]
