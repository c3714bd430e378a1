"""The cores of this job, as a device."""

import platform
import timeit
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from kernelsweep.device.arrays import poison_host
from kernelsweep.device.base import Activity, Device
from kernelsweep.device.compile_time import counting_compilation
from kernelsweep.device.cores import own_cores

_SMALLEST_CACHE = 2**23
_MATRIX_SIDE = 1024
_STREAMS = 6


def _caches(cores: Iterable[int]) -> dict[int, int]:
    """For each level, the bytes of the data caches that these cores use, added up."""
    levels: dict[int, dict[str, int]] = {}
    for core in cores:
        for folder in Path(f"/sys/devices/system/cpu/cpu{core}/cache").glob("index*"):
            level, kind, size, sharers = (
                (folder / name).read_text().strip() for name in ("level", "type", "size", "shared_cpu_list")
            )
            if kind != "Instruction":
                levels.setdefault(int(level), {})[sharers] = int(size.removesuffix("K")) * 1024
    return {level: sum(caches.values()) for level, caches in sorted(levels.items())}


def _model() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return " ".join(line.partition(":")[2].split())
    return f"{platform.machine()} CPU"


class Cpu(Device):
    def __init__(self, threads: int, threads_are_an_axis: bool) -> None:
        self.threads = threads
        self.cache_bytes = max([*_caches(own_cores()).values(), _SMALLEST_CACHE])
        # Jobs with other core counts must not be ranked together, unless the study asks for that.
        self.name = _model() if threads_are_an_axis else f"{_model()}, {threads} thread{'s' * (threads > 1)}"
        self._pool = ThreadPoolExecutor(threads)

    def facts(self) -> dict[str, Any]:
        inner = list(_caches(sorted(own_cores())[: self.threads]).items())[:-1]
        caches = {f"l{level}_cache_bytes": size for level, size in inner if level <= 2}
        return super().facts() | caches | {"cpu_cores": self.threads}

    @cached_property
    def _eviction(self) -> list[np.ndarray]:
        return self._buffers(2 * self.cache_bytes)

    def _buffers(self, total_bytes: int) -> list[np.ndarray]:
        """One for each thread, first touched there."""
        count = total_bytes // self.threads // 4
        return list(self._pool.map(lambda _: np.ones(count, np.float32), range(self.threads)))

    def flush_cache(self) -> None:
        list((self._pool.map if self.threads > 1 else map)(np.max, self._eviction))

    def measure_ceilings(self) -> dict[str, float]:
        size = min(max(4 * self.cache_bytes, 2**27), 2**30)
        source, copy = self._buffers(size), self._buffers(size)
        read = numba.njit(_read, nogil=True, fastmath=True)
        ceilings = {
            "ceiling_read": size / _fastest(lambda: list(self._pool.map(read, source))),
            "ceiling_copy": 2 * size / _fastest(lambda: list(self._pool.map(np.copyto, copy, source))),
        }
        for precision in ("float32", "float64"):
            matrix = np.random.default_rng(0).random((2, _MATRIX_SIDE, _MATRIX_SIDE)).astype(precision)
            ceilings[f"ceiling_{precision}"] = 2 * _MATRIX_SIDE**3 / _fastest(partial(np.matmul, *matrix))
        return ceilings

    @contextmanager
    def watch(self) -> Iterator[Activity]:
        activity = Activity()
        with counting_compilation(activity):
            yield activity

    def synchronize(self) -> None:
        """A call on the CPU has ended when it returns."""

    def scrub(self, result: Any) -> None:
        poison_host(result)


def _read(values: np.ndarray) -> np.float32:
    """In several streams at once, which a core needs in order to read at its full rate."""
    length, total = values.size // _STREAMS, np.float32(0)
    for i in range(length):
        for stream in range(_STREAMS):
            total += values[np.uint64(i + stream * length)]
    return total


def _fastest(call: Callable[[], object], repeats: int = 8) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))
