"""The process in which a kernel's code runs. It answers the supervisor's requests, one at a time."""

import gc
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kernelsweep.device.cubin import cache
from kernelsweep.errors import KernelsweepError
from kernelsweep.interface import Wrong
from kernelsweep.measure.ceilings import ceilings
from kernelsweep.measure.devices import open_device
from kernelsweep.measure.job_cache import use_job_cache
from kernelsweep.measure.loading import load_kernel
from kernelsweep.measure.point import Trial
from kernelsweep.measure.problem import Problem
from kernelsweep.measure.serving import serve
from kernelsweep.study.folders import Folders
from kernelsweep.study.identity import Point
from kernelsweep.study.kernel import explain
from kernelsweep.study.shards import Shard


class Worker:
    """Each public method is a request. It returns fields for the record, with a `status` if it failed."""

    _problem: Problem | None = None

    def open(self, shard: Shard, cores: int, begun: float = math.inf) -> dict[str, Any]:
        """What fails here is the machine's fault, and none of a point's. `begun` is the job's start."""
        self._shard = shard
        use_job_cache(shard)
        cache.tried_since = begun
        try:
            self._device = open_device(shard.backend, cores, shard.threads is not None)
            self._kernel = load_kernel(shard.snapshot, shard.origin)
        except KernelsweepError as error:
            return {"status": "failed", "message": str(error)}
        except Exception as error:
            message = f"cannot import {shard.origin}: {explain(error, shard.snapshot, shard.origin)}"
            return {"status": "failed", "message": message}
        return self._device.facts() | {"arch": self._device.arch, "bus_id": self._device.bus_id}

    def self_test(self) -> dict[str, Any]:
        try:
            passed = self._device.passes_self_test()
            self._device.release_memory()
        except Exception as error:
            return {"status": "failed", "message": f"the GPU failed its self-test: {error}"}
        return (
            {} if passed else {"status": "wrong", "message": "the GPU failed its self-test: a copy differs"}
        )

    def calibrate(self) -> dict[str, Any]:
        measured = ceilings(self._device, Folders(self._shard.root).ceilings)
        self._device.flush_cache()  # Allocates its buffer now, outside any point.
        gc.collect()
        gc.freeze()  # Collecting after each point then passes over all that the imports made.
        return measured

    def prepare(self, point: Point, checked: bool = True) -> dict[str, Any]:
        self._problem = None
        self._device.forget_problem()
        try:
            self._problem = Problem(self._kernel, self._arguments(point.problem), checked)
        except BaseException as error:
            return self._failure(error)
        return {}

    def measure(self, point: Point) -> dict[str, Any]:
        return self.try_out(point, Trial.measure)

    def time_again(self, point: Point, timer: str) -> dict[str, Any]:
        return self.try_out(point, lambda trial: trial.time_again(timer))

    def try_out(self, point: Point, step: Callable[[Trial], None]) -> dict[str, Any]:
        assert self._problem
        shard, device = self._shard, self._device
        deadline = time.monotonic() + shard.measure.timeout
        cold = shard.measure.cache == "cold"
        trial = Trial(self._kernel, shard.backend, device, self._problem, {}, cold, deadline)
        try:
            trial.axes = self._arguments(point.axes)
            step(trial)
        except BaseException as error:
            trial.record |= self._failure(error)
        if trial.record.get("status") != "crashed":
            with suppress(TypeError, ValueError):  # A result that is no array has failed already.
                device.scrub(trial.result)
            trial.result = None
            gc.collect()
            device.release_memory()
        return trial.record

    def _arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        return self._kernel.arguments(self._shard.backend, values, self._shard.base)

    def _failure(self, error: BaseException) -> dict[str, Any]:
        message = explain(error, self._shard.snapshot, self._shard.origin)
        if not self._device.is_healthy():
            return {"status": "crashed", "message": message}
        if isinstance(error, KernelsweepError):
            return {"status": "wrong" if isinstance(error, Wrong) else "invalid", "message": str(error)}
        return {
            "status": "out_of_memory" if self._device.is_out_of_memory(error) else "failed",
            "message": message,
        }


if __name__ == "__main__":
    serve(Worker())
