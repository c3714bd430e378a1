"""What measuring needs of a device, whichever back end it has."""

import platform
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import Any

_LIBRARIES = ("kernelsweep", "numpy", "numba", "numba-cuda", "cupy-cuda12x", "cupy-cuda13x", "torch")


@dataclass
class Activity:
    """What a kernel did while it was watched."""

    compile_seconds: float = 0
    spared_seconds: float = 0  # What its uploads would have taken longer, had none been kept.
    # For each CUDA program: its registers, local_bytes, spill_bytes, shared_bytes, occupancy and waves.
    launches: list[dict[str, float]] = field(default_factory=list)


class Device(ABC):
    name: str
    cache_bytes: int
    arch: str | None = None
    bus_id: str | None = None

    @abstractmethod
    def flush_cache(self) -> None:
        """Evicts what a kernel left in the cache. It reads, since a write would leave lines to write back."""

    @abstractmethod
    def measure_ceilings(self) -> dict[str, float]: ...

    @abstractmethod
    def watch(self) -> AbstractContextManager[Activity]: ...

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def scrub(self, result: Any) -> None:
        """Overwrites a finished point's result, which the next point could otherwise pass off as its own."""

    def remember(self, result: Any) -> None:  # noqa: B027
        """Keeps a copy of a result that is cheaper to compare with than to check again, or else none."""

    def forget_problem(self) -> None:  # noqa: B027
        """Frees what was kept for the variants of the last problem."""

    def recognises(self, result: Any) -> bool:
        """Whether a result is the remembered one, bit for bit."""
        return False

    def release_memory(self) -> None:  # noqa: B027
        """Overwrites and frees what a finished point allocated."""

    def held_bytes(self) -> int | None:
        """The memory that kernels have allocated, where the device counts it."""
        return None

    def is_healthy(self) -> bool:
        return True

    def passes_self_test(self) -> bool:
        return True

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError)

    def state(self) -> dict[str, Any]:
        """Clocks and throttling at this moment."""
        return {}

    def facts(self) -> dict[str, Any]:
        """What is recorded with every point."""
        used = ", ".join([f"python {platform.python_version()}", *versions(*_LIBRARIES)])
        return {"device": self.name, "cache_bytes": self.cache_bytes, "versions": used}


def versions(*packages: str) -> list[str]:
    """Of those that are installed."""
    found = []
    for package in packages:
        with suppress(PackageNotFoundError):
            found.append(f"{package} {version(package)}")
    return found
