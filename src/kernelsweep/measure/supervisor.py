"""Drives a shard's points through a worker, so that whatever a kernel does costs only that point."""

import random
import socket
import time
from collections.abc import Iterator
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.measure.process import WorkerProcess
from kernelsweep.study.axes import input_path
from kernelsweep.study.points import file_digest
from kernelsweep.study.shards import Point, Shard, by_problem

START_SECONDS = 600  # For imports from a slow shared disk, and the ceilings.
PREPARE_SECONDS = 60  # For a problem's inputs and reference, unless the study's time-out is longer.
MESSAGE_LENGTH = 4000


class Supervisor:
    def __init__(self, shard: Shard, cores: int, granted_bytes: float = 0) -> None:
        """`granted_bytes` is the job's memory, where a scheduler limits it."""
        self._shard, self._granted = shard, granted_bytes
        self._available = cores
        self._cores = min(shard.threads or cores, cores)
        self._worker: WorkerProcess | None = None
        self._compiled = False
        self._facts: dict[str, Any] = {}

    def records(self, points: list[Point]) -> Iterator[dict[str, Any]]:
        """One record for each point, as soon as it is measured. Raises where the machine is at fault."""
        try:
            for variants in by_problem(points):
                # Shuffled, so that a drift in the clocks does not look like an axis's effect.
                random.Random(variants[0].id).shuffle(variants)
                for point, fields in self._measure_problem(variants):
                    yield self._record(point, fields)
        finally:
            if self._worker and self._worker.alive:
                self._worker.kill()

    def _measure_problem(self, variants: list[Point]) -> Iterator[tuple[Point, dict[str, Any]]]:
        timeout = self._shard.measure.timeout
        prepared_in = None
        failure: dict[str, Any] = {}
        if self._shard.backend == "cpu" and (threads := self._shard.threads or 0) > self._available:
            self._start()
            message = f"{threads} threads need as many cores, and this job has {self._available}"
            failure = {"status": "invalid", "message": message}
        for point in variants:
            if not failure and (worker := self._start()) is not prepared_in:
                failure = worker.ask(max(timeout, PREPARE_SECONDS), "prepare", point)
                if failure and failure["status"] != "invalid":
                    failure["message"] += "\n(while making the inputs and the reference)"
                self._check_files(point.problem)
                prepared_in = worker
            fields = failure or worker.ask(timeout, "measure", point)
            self._check_files(point.tuning)
            yield point, fields

    def _start(self) -> WorkerProcess:
        """The worker, after replacing a dead one."""
        while not (self._worker and self._worker.alive):
            self._worker = worker = WorkerProcess(self._cores, self._granted)
            self._facts = self._essential(worker.ask(START_SECONDS, "open", self._shard, self._cores))
            if not self._compiled:
                # If the compiler crashes or hangs here, the point that needs that program finds out.
                self._compiled = True
                worker.ask(max(self._shard.measure.timeout, START_SECONDS), "compile")
            if worker.alive:
                self._facts |= self._essential(worker.ask(START_SECONDS, "calibrate"))
        return self._worker

    def _essential(self, reply: dict[str, Any]) -> dict[str, Any]:
        if "status" in reply:
            raise KernelsweepError(f"cannot start measuring: {reply['message']}")
        return reply

    def _check_files(self, values: dict[str, Any]) -> None:
        """After they were read, so that a point's id never stands for other content."""
        for name in self._shard.file_digests.keys() & values.values():
            path = input_path(self._shard.base, name)
            if not path.is_file() or file_digest(path) != self._shard.file_digests[name]:
                raise KernelsweepError(f"{path} changed after this job was planned. Run again to measure it")

    def _record(self, point: Point, fields: dict[str, Any]) -> dict[str, Any]:
        record: dict[str, Any] = self._facts | fields
        record |= {"point_id": point.id, "target": point.target, "axes": point.axes}
        record |= {"backend": self._shard.backend, "cache": self._shard.measure.cache}
        record |= {"host": socket.gethostname(), "measured_at": time.time()}
        # What netCDF can hold as text.
        message = record.get("message", "")[:MESSAGE_LENGTH].replace("\0", "")
        return record | {"message": message.encode(errors="replace").decode()}
