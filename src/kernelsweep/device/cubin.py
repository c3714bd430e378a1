"""What all programs share: a cubin that is cached by content, and its launch through CuPy."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from kernelsweep.device import compile_time
from kernelsweep.device.compiler import Resources
from kernelsweep.device.fingerprint import fingerprint
from kernelsweep.device.packs import Packs
from kernelsweep.errors import CompileError
from kernelsweep.files import read_json, replacing, write_json, write_text
from kernelsweep.interface import Refused

Shape = int | tuple[int, ...]


@dataclass
class Cache:
    """Where cubins are kept, and the kernel whose programs are being compiled."""

    folder: Path
    packs: Packs | None = None  # In a job, where earlier jobs have left theirs.
    source: str = ""  # Its hash.
    tops: tuple[Path, Path] | None = None  # Its frozen copy, and the folder that this mirrors.
    tried_since: float = math.inf  # A compile error from after this time is not worth another try.


cache = Cache(user_cache_path("kernelsweep") / "cubins")


@functools.cache
def _attributes(device: int) -> dict[str, int]:
    import cupy

    return dict(cupy.cuda.Device(device).attributes)


def _device() -> dict[str, int]:
    import cupy

    return _attributes(cupy.cuda.runtime.getDevice())


class Cubin(ABC):
    name: str
    auxiliary: bool

    @functools.cached_property
    def key(self) -> str:
        return fingerprint(self._identity())[:24]

    @abstractmethod
    def _identity(self) -> list[Any]:
        """All that decides what the compiler makes."""

    @abstractmethod
    def _build(self, arch: str) -> tuple[bytes, Resources]: ...

    @abstractmethod
    def _pack(self, arguments: Sequence[Any], resources: Resources) -> list[Any]:
        """The arguments as CuPy passes them, or a TypeError."""

    @property
    def _source(self) -> str:
        """The hash of the kernel that the program belongs to, if any."""
        return cache.source

    @functools.cached_property
    def _owner(self) -> str:
        return self._source or "kernelsweep"

    def _path(self, arch: str, suffix: str) -> Path:
        return cache.folder / self._owner / f"{self.key}-{arch}{suffix}"

    def _cubin(self, arch: str, resources: Resources) -> Path:
        """The entry's name differs between processes, and two may compile one program at once."""
        return self._path(arch, f".{fingerprint(resources.entry)[:8]}.cubin")

    def is_compiled(self, arch: str) -> bool:
        report = self._path(arch, ".json")
        if cache.packs and not report.exists():
            cache.packs.unpack(self._owner, report.stem)
        return report.exists()

    def compile(self, arch: str) -> Resources:
        """The compiler's report for an architecture such as "sm_90". Needs no GPU."""
        if not self.is_compiled(arch):
            log = self._path(arch, ".log")
            if log.exists() and log.stat().st_mtime > cache.tried_since:
                raise CompileError(log.read_text(encoding="utf-8"))
            try:
                cubin, resources = self._build(arch)
            except CompileError as error:
                write_text(log, str(error))
                raise
            with replacing(self._cubin(arch, resources)) as scratch:
                scratch.write_bytes(cubin)
            write_json(self._path(arch, ".json"), asdict(resources))
        return Resources(**read_json(self._path(arch, ".json")))

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any, Resources]:
        import cupy

        with compile_time.compiling():
            arch = f"sm_{cupy.cuda.Device().compute_capability}"
            resources = self.compile(arch)
            module = cupy.RawModule(path=str(self._cubin(arch, resources)))
            return module, module.get_function(resources.entry), resources

    def resident_blocks(self, block: Shape, shared_bytes: int = 0) -> int:
        """How many blocks the whole device runs at once. Refuses a block that it cannot run."""
        import cupy

        (_, kernel, resources), device = self._loaded, _device()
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
        (_, kernel, resources), device = self._loaded, _device()
        resident = self.resident_blocks(block, shared_bytes) * math.prod(_tuple(block))
        if any(
            not 0 < n <= device[f"MaxGridDim{axis}"] for n, axis in zip(_tuple(grid), "XYZ", strict=False)
        ):
            raise Refused(f"cannot launch {self.name} on a grid of {grid} blocks")
        packed = tuple(self._pack(arguments, resources))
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
        return functools.partial(kernel, _tuple(grid), _tuple(block), packed, shared_mem=shared_bytes)


def _tuple(shape: Shape) -> tuple[int, ...]:
    return tuple(map(int, shape)) if isinstance(shape, tuple) else (int(shape),)
