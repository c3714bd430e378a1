"""The worker for a kernel that is a program. It holds no CUDA context: the GPU is the program's."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from kernelsweep.device.context import try_context
from kernelsweep.device.cores import available_cores
from kernelsweep.errors import KernelsweepError
from kernelsweep.measure.commands.executable import Executable
from kernelsweep.measure.commands.group import Failed
from kernelsweep.measure.commands.machine import Machine
from kernelsweep.measure.commands.trial import Trial
from kernelsweep.measure.serving import serve
from kernelsweep.study.folders import Folders
from kernelsweep.study.identity import Point
from kernelsweep.study.shards import Shard

_TURN_SECONDS = 0.1


class Worker:
    """It answers the requests of `measure.worker.Worker`. A `fault` in a reply ends the job."""

    def open(self, shard: Shard, cores: int, begun: float) -> dict[str, Any]:
        self._shard, self._cores, folders = shard, cores, Folders(shard.root)
        try:
            self._machine = Machine(shard.backend, cores, shard.threads is not None)
            built_for = f"{shard.target} {self._machine.name}"
            self._executable = Executable(shard.snapshot, shard.origin, folders.programs, built_for)
            self._executable.verify()
        except KernelsweepError as error:
            return {"status": "failed", "message": str(error)}
        return self._machine.facts() | {"arch": None, "bus_id": self._machine.bus_id}

    def self_test(self) -> dict[str, Any]:
        try:
            try_context()
        except KernelsweepError as error:
            return {"status": "failed", "message": str(error)}
        return {}

    def calibrate(self) -> dict[str, Any]:
        """One rank's ceilings would say nothing of several."""
        several = self._executable.spec.uses_mpi and self._shard.backend == "cpu"
        return {} if several else self._machine.ceilings(self._shard)

    def build(self, points: list[Point]) -> dict[str, Any]:
        """Side by side. A point whose build fails says so when it is measured."""

        def attempt(values: dict[str, Any]) -> None:
            with suppress(Failed):
                self._executable.build(values)

        distinct = {self._executable.build_key(values): values for values in map(self._values, points)}
        with ThreadPoolExecutor(available_cores()) as pool:
            list(pool.map(attempt, distinct.values()))
        return {}

    def prepare(self, point: Point, checked: bool) -> dict[str, Any]:
        self._best = math.inf
        return {}

    def measure(self, point: Point, brief: float | None = None) -> dict[str, Any]:
        trial = Trial(self._executable, self._values(point), self._shard.measure.timeout)
        try:
            self._executable.verify()
            try:
                trial.record |= self._cores_of(trial.values)
                trial.measure(self._best, brief)
                self._best = min(self._best, trial.record["seconds"])
            except Failed as failure:
                trial.record |= {"status": failure.status, "message": str(failure)}
            self._executable.verify()
        except KernelsweepError as error:
            return {"fault": str(error)}
        return trial.record

    def time_again(self, point: Point, timer: str) -> dict[str, Any]:
        reply = self.measure(point, brief=_TURN_SECONDS)
        return {"seconds": reply["seconds"]} if "seconds" in reply else reply

    def _values(self, point: Point) -> dict[str, Any]:
        return self._executable.values(point.axes, self._shard.base, self._cores)

    def _cores_of(self, values: Any) -> dict[str, Any]:
        if not (self._executable.spec.uses_mpi and self._shard.backend == "cpu"):
            return {}
        cores = values["threads"] * values.get("ranks", 1) / values.get("nodes", 1)
        if "SLURM_JOB_ID" not in os.environ and cores > available_cores():
            raise Failed(
                "invalid", f"its ranks need {cores:g} cores, and this machine has {available_cores()}"
            )
        return {"cpu_cores": cores}


if __name__ == "__main__":
    serve(Worker())
