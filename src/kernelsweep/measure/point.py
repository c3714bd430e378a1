"""Measures one point: set up, call, check, time, check again."""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from kernelsweep.device.arrays import leaves, on_device, to_host, type_name
from kernelsweep.device.base import Activity, Device
from kernelsweep.interface import Run, Work, Wrong
from kernelsweep.measure import check, records
from kernelsweep.measure.problem import Passed, Problem
from kernelsweep.measure.sampling import Timing, sample, turn
from kernelsweep.measure.timer import Timed, host_timer
from kernelsweep.study.kernel import Kernel
from kernelsweep.variables import STAGE_PREFIX

if TYPE_CHECKING:
    from kernelsweep.device.gpu import Gpu

_FETCHES = 3  # That are timed of one result. The first is often several times slower.
_DRIFTS = "If run() builds on its last result, give Run a `reset`, or say that it is `stateful`."


@dataclass
class Trial:
    """`record` fills as the steps succeed, so a point that fails keeps what was learned before."""

    kernel: Kernel
    backend: str
    device: Device
    problem: Problem
    axes: dict[str, Any]
    cold: bool
    deadline: float
    record: dict[str, Any] = field(default_factory=dict)
    result: Any = None

    def measure(self) -> None:
        start, held = time.perf_counter(), self.device.held_bytes()
        run = self.first_call()
        self.record["footprint_bytes"] = self._footprint(held)
        self._describe(self._fetch_and_verify())

        judged = self.problem.checked and not run.stateful
        timing, timer = self._time(Timed.whole(run, self.cold), self.problem.best_seconds, judged)
        state = self.device.state()
        if judged:
            if run.reset:
                run.reset()
            self.result = run.call()
            self.device.synchronize()
            try:
                self._verify(self.result)
            except Wrong as error:
                raise Wrong(f"right at first, but wrong after timing: {error}. {_DRIFTS}") from None
        stages = {name: self._time(Timed.stage(run, name, self.cold))[0].median for name in run.stages}

        self.problem.best_seconds = min(self.problem.best_seconds, timing.median)
        self.record |= state | {f"{STAGE_PREFIX}{name}": value for name, value in stages.items()}
        self.record |= records.of_timing(timing, timer, self.record)
        self.record["wall_seconds"] = time.perf_counter() - start - self.record["compile_seconds"]
        self.record |= records.of_success(self.problem.checked, "the kernel has no reference")

    def time_again(self, timer: str) -> None:
        """One reading from a fresh set-up, by the `timer` that the point's measurement proved."""
        timed = Timed.whole(self.first_call(), self.cold)
        if timer == "host":
            batch = host_timer(self.device, timed).batch
        else:
            from kernelsweep.measure.gpu_timer import gpu_timer

            batch = gpu_timer(cast("Gpu", self.device), timed, proven=timer).batch
        self.record["seconds"] = turn(batch)

    def first_call(self) -> Run:
        self.problem.poison_free_memory()
        self.problem.on_the_host = self.backend == "cpu"
        # A GPU variant only uploads its inputs, so it is spared the copy.
        data = self.problem.inputs.view() if self.backend == "cuda" else self.problem.inputs.copy()
        with self.device.watch() as activity:
            with self.problem.uploads.serving(self.device):
                run: Run = self._clocked(
                    "setup_seconds", activity, lambda: self.kernel.set_up(self.backend, data, self.axes)
                )
            if run.reset:
                run.reset()
                self.device.synchronize()
            self.result = self._clocked("first_call_seconds", activity, run.call)
        self.problem.on_the_host |= not all(map(on_device, leaves(self.result)))
        self.record["compile_seconds"] = activity.compile_seconds
        for name in {name for launch in activity.launches for name in launch}:
            worst = min if name == "occupancy" else max
            self.record[name] = worst(launch[name] for launch in activity.launches if name in launch)
        return run

    def _fetch_and_verify(self) -> Any:
        """The result on the host, unless nothing needs it there: the same bits were fetched before."""
        passed = None if self.kernel.has("metrics") else self._recognised(self.result)
        if passed and len(passed.fetches) >= _FETCHES:
            self.record["fetch_seconds"] = statistics.median(passed.fetches)
            self._judge(passed.error)
            return None
        fetched = self._clocked("fetch_seconds", Activity(), lambda: self._fetch(self.result))
        if passed:
            passed.fetches.append(self.record["fetch_seconds"])
        self._verify(self.result, fetched)
        return fetched

    def _fetch(self, result: Any) -> Any:
        self.problem.on_the_host = True
        return to_host(result)

    def _footprint(self, held_before: int | None) -> int | None:
        if held_before is None:
            return self.problem.inputs.nbytes + sum(
                getattr(leaf, "nbytes", 0) for leaf in leaves(self.result)
            )
        return max((self.device.held_bytes() or 0) - held_before, 0) or None

    def _precision(self) -> str:
        """The narrowest floating-point type that the inputs, the result or an axis shows."""
        types = (
            *self.problem.inputs.dtypes,
            *(type_name(leaf) for leaf in leaves(self.result) if hasattr(leaf, "dtype")),
        )
        seen = {*map(str, types), *(value for value in self.axes.values() if isinstance(value, str))}
        if seen & {"float16", "float32", "complex64"}:
            return "float32"
        return "float64" if seen & {"float64", "complex128"} else ""

    def _clocked(self, name: str, activity: Activity, step: Callable[[], Any]) -> Any:
        before, start = activity.spared_seconds - activity.compile_seconds, time.perf_counter()
        outcome = step()
        self.device.synchronize()
        self.record[name] = (
            time.perf_counter() - start + activity.spared_seconds - activity.compile_seconds - before
        )
        return outcome

    def _recognised(self, result: Any) -> Passed | None:
        """A result with the very bits of the last one that passed has its error too."""
        passed = self.problem.passed
        alike = passed and passed.terms == self.kernel.named("check", self.axes)
        return passed if alike and self.device.recognises(result) else None

    @cached_property
    def _limit(self) -> float:
        if self.kernel.has("error_limit"):
            return float(self.kernel.call("error_limit", axes=self.axes))
        return check.default_limit(self.result, self.problem.expected)

    def _error(self, result: Any, fetched: Any = None) -> float:
        if passed := self._recognised(result):
            return passed.error
        kernel, expected = self.kernel, self.problem.expected
        fetched = self._fetch(result) if fetched is None else fetched
        if kernel.has("check"):
            error = kernel.call("check", fetched, expected, axes=self.axes)
            if np.asarray(error).dtype == bool:  # A verdict, as from np.allclose, and not a distance.
                error = 0 if error else math.inf
        else:
            error = check.distance(fetched, expected)
        if (error := float(error)) <= self._limit:
            self.device.remember(result)
            self.problem.passed = Passed(
                kernel.named("check", self.axes), error, [self.record["fetch_seconds"]]
            )
        return float(error)

    def _verify(self, result: Any, fetched: Any = None) -> None:
        if self.problem.checked:
            self._judge(self._error(result, fetched))

    def _judge(self, error: float) -> None:
        if error == math.inf and self.kernel.has("check"):
            self.record |= {"error": error, "error_limit": self._limit}
            raise Wrong("the kernel's check failed")
        records.judge(self.record, error, self._limit)

    def _is_right(self, result: Any) -> bool:
        try:
            return self._error(result) <= self._limit
        except Wrong:
            return False

    def _describe(self, fetched: Any) -> None:
        """Records the kernel's own account of the point: its work and its metrics."""
        if self.kernel.has("work"):
            work = self.kernel.call("work", self.problem.inputs.view(), axes=self.axes)
            if not isinstance(work, Work):
                raise TypeError(f"work() must return kernelsweep.Work, not {type(work).__name__}")
            self.record |= records.of_work(work)
            if work.flops is not None and not work.precision:
                self.record["work_precision"] = self._precision()
        if self.kernel.has("metrics"):
            metrics = self.kernel.call("metrics", fetched, self.problem.inputs.view(), axes=self.axes)
            self.record |= records.of_metrics(metrics)

    def _time(self, timed: Timed, best: float = math.inf, judged: bool = False) -> tuple[Timing, str]:
        if self.backend == "cuda":
            from kernelsweep.measure.gpu_timer import Outran, gpu_timer

            with suppress(Outran):  # A call may wait for the device only now and then.
                timer = gpu_timer(cast("Gpu", self.device), timed, self._is_right if judged else None)
                return sample(timer.batch, best, self.deadline, tick=timer.tick), timer.name
        timer = host_timer(self.device, timed)
        return sample(timer.batch, best, self.deadline), timer.name
