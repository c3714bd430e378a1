"""A CUDA kernel that can be compiled ahead of time, is cached by content, and launches through CuPy."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from kernelsweep.device import compile_time
from kernelsweep.device.compiler import Resources, argument_types, compile_cubin, toolchain
from kernelsweep.device.fingerprint import fingerprint
from kernelsweep.files import read_json, replacing, write_json
from kernelsweep.interface import Refused

Shape = int | tuple[int, ...]


@dataclass
class Cache:
    """Where cubins are kept, and the hash of the kernel source whose programs are being compiled."""

    folder: Path
    source: str = ""


cache = Cache(user_cache_path("kernelsweep") / "cubins")


class Program:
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
        self.signature, self.auxiliary = signature, auxiliary
        self._options: dict[str, Any] = {
            "fastmath": fastmath or bool(declared.get("fastmath")),
            "launch_bounds": launch_bounds or declared.get("launch_bounds"),
            "max_registers": max_registers or declared.get("max_registers"),
        }

    @property
    def name(self) -> str:
        return str(self.function.__name__)

    @cached_property
    def key(self) -> str:
        source = "" if self.function.__module__.startswith("kernelsweep.") else cache.source
        return fingerprint([source, toolchain(), self.function, self.signature, self._options])[:24]

    def _path(self, arch: str, suffix: str) -> Path:
        return cache.folder / f"{self.key}-{arch}{suffix}"

    def _cubin(self, arch: str, resources: Resources) -> Path:
        """The entry's name differs between processes, and two may compile one program at once."""
        return self._path(arch, f"-{fingerprint(resources.entry)[:8]}.cubin")

    def is_compiled(self, arch: str) -> bool:
        return self._path(arch, ".json").exists()

    def compile(self, arch: str) -> Resources:
        """The compiler's report for an architecture such as "sm_90". Needs no GPU."""
        if not self.is_compiled(arch):
            cubin, resources = compile_cubin(self.function, self.signature, arch, **self._options)
            with replacing(self._cubin(arch, resources)) as scratch:
                scratch.write_bytes(cubin)
            write_json(self._path(arch, ".json"), asdict(resources))
        return Resources(**read_json(self._path(arch, ".json")))

    @cached_property
    def _loaded(self) -> tuple[Any, Resources, tuple[Any, ...]]:
        import cupy

        with compile_time.compiling():
            arch = f"sm_{cupy.cuda.Device().compute_capability}"
            resources = self.compile(arch)
            kernel = cupy.RawModule(path=str(self._cubin(arch, resources))).get_function(resources.entry)
            return kernel, resources, argument_types(self.signature)

    def resident_blocks(self, block: Shape, shared_bytes: int = 0) -> int:
        """How many blocks the whole device runs at once. Refuses a block that it cannot run."""
        import cupy

        kernel, resources, _ = self._loaded
        device = cupy.cuda.Device().attributes
        threads = math.prod(_tuple(block))
        if not 0 < threads <= (most := kernel.max_threads_per_block):
            raise Refused(f"cannot launch {self.name} with {threads} threads a block; its limit is {most}")
        if (wanted := shared_bytes + resources.shared_bytes) > (
            most := device["MaxSharedMemoryPerBlockOptin"]
        ):
            raise Refused(
                f"cannot launch {self.name} with {wanted} bytes of shared memory; a block has {most}"
            )
        if shared_bytes > kernel.max_dynamic_shared_size_bytes:
            kernel.max_dynamic_shared_size_bytes = shared_bytes
        occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        return int(occupancy(kernel.kernel.ptr, threads, shared_bytes) * device["MultiProcessorCount"])

    def bind(self, grid: Shape, block: Shape, *arguments: Any, shared_bytes: int = 0) -> Callable[[], None]:
        """A function that launches on CuPy's current stream. The arguments are checked and packed once."""
        import cupy

        kernel, resources, types = self._loaded
        resident = self.resident_blocks(block, shared_bytes) * math.prod(_tuple(block))
        device = cupy.cuda.Device().attributes
        if any(
            not 0 < n <= device[f"MaxGridDim{axis}"] for n, axis in zip(_tuple(grid), "XYZ", strict=False)
        ):
            raise Refused(f"cannot launch {self.name} on a grid of {grid} blocks")
        if len(arguments) != len(types):
            raise TypeError(f"{self.name} takes ({self.signature}), but got {len(arguments)} arguments")
        packed = tuple(word for pair in zip(types, arguments, strict=True) for word in _pack(*pair))
        used = {
            "registers": resources.registers,
            "local_bytes": resources.local_bytes,
            "spill_bytes": resources.spill_bytes,
            "shared_bytes": resources.shared_bytes + shared_bytes,
            "occupancy": resident / device["MultiProcessorCount"] / device["MaxThreadsPerMultiProcessor"],
            "launch_waves": math.prod(_tuple(grid)) * math.prod(_tuple(block)) / max(resident, 1),
        }
        if not self.auxiliary:
            compile_time.current().launches.append(used)
        return partial(kernel, _tuple(grid), _tuple(block), packed, shared_mem=shared_bytes)


def _tuple(shape: Shape) -> tuple[int, ...]:
    return tuple(map(int, shape)) if isinstance(shape, tuple) else (int(shape),)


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
