"""The job's GPU, as a device. Importing this needs the CUDA packages."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import cupy
import numpy as np
from cupy.cuda import runtime
from numba.cuda.dispatcher import _Kernel

from kernelsweep.device import probes
from kernelsweep.device.arrays import POISON, as_cupy, leaves, on_device, poison_host, poison_value
from kernelsweep.device.base import Activity, Device
from kernelsweep.device.compile_time import compiling, counting_compilation
from kernelsweep.device.nvml import Monitor
from kernelsweep.device.streams import Event
from kernelsweep.device.witness import Witness
from kernelsweep.interface import Refused

_OUT_OF_MEMORY = 2  # The code in both the driver and the runtime.
_CEILING_BYTES = 2**32
_SELF_TEST_VALUES = 2**18


class Gpu(Device):
    def __init__(self, context_seconds: float = 0) -> None:
        """`context_seconds` is what the context took, if it has been created already."""
        start = time.perf_counter()
        runtime.free(0)  # Creates the context.
        self.context_seconds = context_seconds + time.perf_counter() - start
        self._device = cupy.cuda.Device()
        self.name = runtime.getDeviceProperties(self._device.id)["name"].decode()
        self.arch = f"sm_{self._device.compute_capability}"
        self._attributes = self._device.attributes
        self.cache_bytes = self._attributes["L2CacheSize"]
        self.bus_id = self._device.pci_bus_id
        self._monitor = Monitor(self._device.pci_bus_id)
        self._sink = cupy.empty(1, "float32")
        self._sizes: dict[int, int] = {}
        self._allocator = cupy.cuda.PythonFunctionAllocator(self._malloc, self._free)
        self._pool = cupy.cuda.MemoryPool(self._allocator.malloc)
        self._witness = Witness(self._allocator.malloc)
        self.allocations = 0
        cupy.cuda.set_allocator(self._allocate)

    def _allocate(self, size: int) -> Any:
        self.allocations += 1
        return self._pool.malloc(size)

    def _malloc(self, size: int, _: int) -> int:
        pointer: int = runtime.malloc(size)
        self._sizes[pointer] = size
        return pointer

    def _free(self, pointer: int, _: int, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if exiting():  # The modules may be gone.
            return
        runtime.memset(pointer, POISON, self._sizes.pop(pointer))
        runtime.free(pointer)

    def release_memory(self) -> None:
        self._pool.free_all_blocks()
        if torch := _torch():
            for segment in torch.memory_snapshot():
                address = segment["address"]
                for block in segment["blocks"]:
                    if block["state"] == "inactive":
                        runtime.memset(address, POISON, block["size"])
                    address += block["size"]
            self.synchronize()
            torch.empty_cache()

    def held_bytes(self) -> int:
        return int(self._pool.used_bytes() + (torch.memory_allocated() if (torch := _torch()) else 0))

    def uncharged(self) -> AbstractContextManager[None]:
        """No point is charged for what is allocated within this."""
        return cupy.cuda.using_allocator(self._allocator.malloc)

    def remember(self, result: Any) -> None:
        self._witness.remember(result)

    def forget_problem(self) -> None:
        self._witness.remember(None)
        cupy.get_default_pinned_memory_pool().free_all_blocks()  # It keeps a block of each upload's size.

    def recognises(self, result: Any) -> bool:
        return self._witness.recognises(result)

    def scrub(self, result: Any) -> None:
        poison_host(result)
        for array in device_arrays(result):
            poison(array)

    def synchronize(self) -> None:
        runtime.deviceSynchronize()

    def is_healthy(self) -> bool:
        """An illegal access poisons the context: every later call fails."""
        try:
            self.synchronize()
        except runtime.CUDARuntimeError:
            return False
        return True

    def passes_self_test(self) -> bool:
        """Whether noise comes back unchanged from an upload, a launch that copies it, and a download."""
        noise = np.random.default_rng(0).random(_SELF_TEST_VALUES, dtype="float32")
        values, out = cupy.asarray(noise), cupy.empty(noise.size, "float32")
        probes.COPY.bind(noise.size // probes.COPY_TILE, probes.BLOCK, values, out)()
        return np.array_equal(out.get(), noise)

    def is_out_of_memory(self, error: BaseException) -> bool:
        code = getattr(error, "status", getattr(error, "code", None))
        from_cuda = type(error).__name__.casefold().startswith("cuda") and code == _OUT_OF_MEMORY
        return super().is_out_of_memory(error) or from_cuda or type(error).__name__ == "OutOfMemoryError"

    def state(self) -> dict[str, Any]:
        return self._monitor.state()

    def facts(self) -> dict[str, Any]:
        facts = super().facts()
        major, minor = divmod(runtime.runtimeGetVersion() // 10, 100)
        versions = f"driver {self._monitor.driver}, CUDA {major}.{minor}, {facts['versions']}"
        return facts | {"versions": versions, "context_seconds": self.context_seconds}

    def reader(self, values: Any) -> Callable[[], None]:
        """A launch that reads the whole tiles of a float32 array and does nothing else."""
        return probes.READ.bind(values.size // probes.READ_TILE, probes.BLOCK, values, self._sink)

    @cached_property
    def _flush(self) -> Callable[[], None]:
        return self.reader(cupy.zeros(2 * self.cache_bytes // 4, "float32"))

    def flush_cache(self) -> None:
        self._flush()

    def measure_ceilings(self) -> dict[str, float]:
        size = 2 ** int(math.log2(min(_CEILING_BYTES, self._device.mem_info[0] / 3)))
        values, out = cupy.empty(size // 4, "float32"), cupy.empty(size // 4, "float32")
        _fill_with_noise(values)
        copy = probes.COPY.bind(values.size // probes.COPY_TILE, probes.BLOCK, values, out)
        ceilings = {"ceiling_read": size / _fastest(self.reader(values))}
        ceilings["ceiling_copy"] = 2 * size / _fastest(copy)
        for precision, program in probes.MULTIPLY_ADD.items():
            blocks = 16 * program.resident_blocks(probes.BLOCK)
            operations = 2 * probes.CHAINS * probes.ROUNDS * blocks * probes.BLOCK
            launch = program.bind(blocks, probes.BLOCK, 0.7, self._sink)
            ceilings[f"ceiling_{precision}"] = operations / _fastest(launch)
        return ceilings

    @contextmanager
    def watch(self) -> Iterator[Activity]:
        """Also notes the resources of plain `numba.cuda.jit` kernels, and why one cannot launch."""
        activity = Activity()
        launch = _Kernel.launch
        most_threads = self._attributes["MaxThreadsPerMultiProcessor"]

        def watched(kernel: Any, args: Any, grid: Any, block: Any, stream: Any = 0, shared: int = 0) -> None:
            with compiling():
                function = kernel._codelibrary.get_cufunc()
            threads, limits = math.prod(block), function.attrs
            try:
                launch(kernel, args, grid, block, stream, shared)
            except Exception as error:
                if type(error).__name__ != "CUDAError" or not self.is_healthy():
                    raise
                shape = f"{grid} blocks of {threads} threads (at most {limits.maxthreads})"
                raise Refused(
                    f"cannot launch {shape} with {shared} bytes of shared memory: {error}"
                ) from None
            blocks = function.kernel.occupancy.max_active_blocks_per_multiprocessor(threads, shared)
            used = {
                "registers": limits.regs,
                "local_bytes": limits.local,
                "shared_bytes": limits.shared + shared,
            }
            waves = math.prod(grid) / (max(blocks, 1) * self._attributes["MultiProcessorCount"])
            activity.launches.append(
                used | {"occupancy": blocks * threads / most_threads, "launch_waves": waves}
            )

        with counting_compilation(activity), patch.object(_Kernel, "launch", watched):
            yield activity


def device_arrays(result: Any) -> list[Any]:
    return [as_cupy(leaf) for leaf in leaves(result) if on_device(leaf)]


def poison(array: Any) -> None:
    if array.flags.forc:  # This needs no kernel, which CuPy would have to compile.
        array.data.memset_async(POISON, array.nbytes)
    else:
        array.fill(poison_value(array.dtype))


def duplicate(array: Any) -> Any:
    """For a dense array, without the kernel that `copy` compiles."""
    copy = cupy.empty_like(array)
    cupy.copyto(copy, array)
    return copy


def _torch() -> Any:
    """`torch.cuda`, once a kernel has used it. It has a memory pool of its own."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _fill_with_noise(values: Any) -> None:
    """Zeros can move faster than real data."""
    filled = 2**20
    values[:filled].set(np.random.default_rng(0).random(filled, dtype="float32"))
    while filled < values.size:
        cupy.copyto(values[filled : 2 * filled], values[:filled])
        filled *= 2


def _fastest(launch: Callable[[], None], repeats: int = 8) -> float:
    marks = [Event() for _ in range(repeats + 1)]
    launch()
    for mark in marks:
        mark.record()
        launch()
    runtime.deviceSynchronize()
    return min(end.seconds_since(start) for start, end in pairwise(marks))
