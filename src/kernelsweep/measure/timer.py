"""What a timer is, and the one that reads the host's clock. docs/timing.md gives the reasons."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kernelsweep.device.base import Device
from kernelsweep.interface import Run

# Shorter warm calls are repeated within a sample, so that reading the clock does not count.
_SHORTEST_SAMPLE = 1e-4


@dataclass(frozen=True)
class Timer:
    name: str
    batch: Callable[[], list[float]]  # Gives one or more samples, in seconds a call.
    tick: float = 0  # The step in which its readings come.


@dataclass(frozen=True)
class Timed:
    """A call, with the untimed steps before it: the reset, then a flush, then any earlier stages."""

    call: Callable[[], Any]
    cold: bool
    reset: Callable[[], Any] | None = None
    earlier: tuple[Callable[[], Any], ...] = ()

    @classmethod
    def whole(cls, run: Run, cold: bool) -> "Timed":
        return cls(run.call, cold, run.reset)

    @classmethod
    def stage(cls, run: Run, name: str, cold: bool) -> "Timed":
        earlier = tuple(run.stages.values())[: list(run.stages).index(name)]
        return cls(run.stages[name], cold, run.reset, earlier)

    @property
    def repeats_freely(self) -> bool:
        return not (self.cold or self.reset or self.earlier)

    def restart(self) -> None:
        if self.reset:
            self.reset()

    def lead_up(self, device: Device) -> None:
        if self.cold:
            device.flush_cache()
        for stage in self.earlier:
            stage()


def host_timer(device: Device, timed: Timed) -> Timer:
    repeats = 1

    def batch() -> list[float]:
        nonlocal repeats
        timed.restart()
        timed.lead_up(device)
        device.synchronize()
        time.perf_counter()  # Brings the clock's own code back into the cache.
        start = time.perf_counter()
        for _ in range(repeats):
            timed.call()
        device.synchronize()
        elapsed = time.perf_counter() - start
        if elapsed < _SHORTEST_SAMPLE and timed.repeats_freely:
            repeats *= 4
            return batch()
        return [elapsed / repeats]

    return Timer("host", batch)
