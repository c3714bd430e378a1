"""Drives a shard's points through a worker, so that whatever a kernel does costs only that point."""

import math
import random
import socket
import statistics
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.measure.ceilings import forget_ceilings
from kernelsweep.measure.commands.group import GRACE_SECONDS
from kernelsweep.measure.process import WorkerProcess
from kernelsweep.measure.rematch import play
from kernelsweep.measure.reproduce import solve_command
from kernelsweep.measure.surroundings import Surroundings
from kernelsweep.study.axes import input_path
from kernelsweep.study.command import is_command
from kernelsweep.study.folders import Folders
from kernelsweep.study.identity import Point
from kernelsweep.study.input_files import file_digest, known_digest
from kernelsweep.study.kernel import as_own
from kernelsweep.study.leaders import Stored, software
from kernelsweep.study.shards import Shard
from kernelsweep.variables import REMATCH, USABLE

START_SECONDS = 600  # For imports from a slow shared disk, and the ceilings.
PREPARE_SECONDS = 60  # For a problem's inputs and reference, unless the study's time-out is longer.
MESSAGE_LENGTH = 4000

_ATTEMPTS = 4
_OF_THE_PROBLEM = "of_the_problem"  # Marks a failure that every variant shares.


class _CalledOff(Exception):
    """Why a rematch cannot go on."""


class Supervisor:
    """Its methods raise where the machine is at fault."""

    def __init__(
        self,
        shard: Shard,
        cores: int,
        granted_bytes: float = 0,
        deadline: Callable[[], float] = lambda: math.inf,
    ) -> None:
        """`granted_bytes` and `deadline` are the job's memory and end, where a scheduler limits them."""
        self._around = Surroundings(deadline)
        self._shard, self._granted = shard, granted_bytes
        self._available, self._is_command = cores, is_command(shard.origin)
        self._cores = min(shard.threads or cores, cores)
        self._worker: WorkerProcess | None = None
        self._builder: WorkerProcess | None = None
        self._seasoned: WorkerProcess | None = None  # The worker, once it has timed a point.
        self._opening, self._begun = False, time.time()
        self._arch: str | None = None
        self._compiling: list[Point] | None = None
        self._prepared: tuple[WorkerProcess, tuple[Any, ...]] | None = None
        self._facts: dict[str, Any] = {}

    def __enter__(self) -> "Supervisor":
        """Starts the processes, and does not wait for them."""
        self._launch()
        self._begin_compiling(self._shard.points)
        return self

    def __exit__(self, *_: object) -> None:
        for process in (self._worker, self._builder):
            if process and process.alive:
                process.kill()

    def compile(self, points: list[Point]) -> None:
        """For points that the shard did not name."""
        self._start()
        self._begin_compiling(points)
        self._end_compiling()

    def records(self, variants: list[Point]) -> Iterator[dict[str, Any]]:
        """A record for each variant of one problem, as soon as it is measured."""
        failure: dict[str, Any] = {}
        if self._lacks_cores:
            self._start()
            failure = {"status": "invalid", "message": self._lacks_cores}
        # Shuffled, so that a drift in the clocks does not look like an axis's effect.
        for point in random.Random(variants[0].id).sample(variants, len(variants)):
            fields = failure or self._trusted(point, True, "measure")
            if fields.pop(_OF_THE_PROBLEM, False):
                failure = fields
            yield self._record(point, fields)

    def rematch(self, leaders: list[Point], records: list[Stored]) -> list[dict[str, Any]]:
        """The fields of each leader. A rematch that cannot be held has a message in place of its rounds."""

        def turn(point: Point, timer: str) -> float:
            reply = self._trusted(point, False, "time_again", timer)
            if "status" in reply:
                named = ", ".join(
                    f"{n}={v}" for n, v in point.tuning.items() if any(p.tuning[n] != v for p in leaders)
                )
                raise _CalledOff(storable(f"{named} had the status {reply['status']}: {reply['message']}"))
            return float(reply["seconds"])

        self._start()
        if self._is_command:  # An earlier job's builds may be gone.
            self.compile(leaders)
        shared: dict[str, Any] = dict.fromkeys(REMATCH) | {"rematch_id": uuid.uuid4().hex[:12]}
        try:
            if obstacle := self._lacks_cores or self._unlike(records[0]):
                raise _CalledOff(obstacle)
            turns = [partial(turn, point, each.timer) for point, each in zip(leaders, records, strict=True)]
            rounds = play(turns, self._shard.measure.timeout)
        except (_CalledOff, TimeoutError) as reason:
            return [shared | {"rematch_message": str(reason)} for _ in leaders]
        return [
            shared | {"rematch_round_seconds": own, "rematch_seconds": statistics.median(own)}
            for own in rounds
        ]

    def _unlike(self, record: Stored) -> str:
        if self._facts["device"] != record.device:
            return f"its job ran on {self._facts['device']}"
        now, then = (software(record.backend, each) for each in (self._facts["versions"], record.versions))
        return "" if now == then else "its job had other versions of the driver or the libraries"

    def _trusted(self, point: Point, checked: bool, request: str, *arguments: Any) -> dict[str, Any]:
        """The reply to a request, once nothing but the kernel can be behind it."""
        doubt, killed = "", False
        for _ in range(_ATTEMPTS):
            worker = self._start()
            self._around.settle()
            fields = self._prepare(point, checked) or self._ask(request, point, *arguments)
            status, doubt = fields.get("status", "ok"), self._around.disturbance()
            if status not in (*USABLE, "invalid"):
                self._check_work()
                self._around.rule_out(fields["message"])
                died = status == "out_of_memory" and (self._is_command or not worker.alive)
                self._test_gpu()
                if died and not killed:  # An earlier point may have leaked, or a neighbour on the node.
                    killed, doubt = True, "a process was killed"
                elif status == "out_of_memory" and not died:
                    self._around.short_of_memory()
                    if self._seasoned is worker and worker.alive:  # numba defers frees, and modules stay.
                        worker.kill()
                        doubt = "earlier points may still have held memory"
            elif status != "invalid":
                self._seasoned = worker
            if not doubt:
                return fields
            print(f"Measuring {point.axes} again, as {doubt}", file=sys.stderr)
        raise self._around.fault(doubt)

    def _test_gpu(self) -> None:
        """Raises if the GPU fails its test in a new worker too."""
        if self._shard.backend == "cuda" and (worker := self._start()).ask(PREPARE_SECONDS, "self_test"):
            if worker.alive:
                worker.kill()
            self._start()

    @property
    def _lacks_cores(self) -> str:
        if self._shard.backend == "cpu" and (threads := self._shard.threads or 0) > self._available:
            return f"{threads} threads need as many cores, and this job has {self._available}"
        return ""

    def _prepare(self, point: Point, checked: bool) -> dict[str, Any]:
        """Makes the point's inputs, unless the worker has them. Gives the failure, if there is one."""
        worker = self._start()
        if self._prepared == (worker, point.problem_key):
            return {}
        seconds = max(self._shard.measure.timeout, PREPARE_SECONDS)
        failure = self._with_stack(worker.ask(seconds, "prepare", point, checked))
        if failure and failure["status"] != "invalid":
            failure["message"] += "\n(while making the inputs and the reference)"
        self._check_files(point.problem)
        self._prepared = None if failure else (worker, point.problem_key)
        return failure and failure | {_OF_THE_PROBLEM: True}

    def _ask(self, request: str, point: Point, *arguments: Any) -> dict[str, Any]:
        # A program's own worker ends it on time, and can then say what it had printed.
        seconds = self._shard.measure.timeout + 3 * GRACE_SECONDS * self._is_command
        reply = self._start().ask(seconds, request, point, *arguments)
        if "fault" in reply:
            raise KernelsweepError(reply["fault"])
        self._check_files(point.tuning)
        return self._with_stack(reply)

    def _with_stack(self, reply: dict[str, Any]) -> dict[str, Any]:
        """Adds where in the kernel's own files a worker was when it died."""
        paths = self._shard.snapshot, self._shard.origin
        if stack := reply.pop("stack", ""):
            print(stack, file=sys.stderr)
            own = [line for line in stack.splitlines() if as_own(line, *paths) != line]
            reply["message"] = as_own("\n".join([reply["message"], *reversed(own)]), *paths)
        return reply

    def _launch(self) -> None:
        module = "commands.worker" if self._is_command else "worker"
        self._worker = WorkerProcess(
            module, self._cores, self._granted, self._around.glance, self._is_command
        )
        self._opening = True
        self._worker.send("open", self._shard, self._cores, self._begun)

    def _start(self) -> WorkerProcess:
        """The worker, once it is ready. A dead one is replaced."""
        if not (self._worker and self._worker.alive):
            self._launch()
        assert self._worker
        if self._opening:
            self._facts, self._opening = self._essential(self._worker.reply(START_SECONDS)), False
            self._arch = self._facts.pop("arch")
            self._end_compiling()
            if bus_id := self._facts.pop("bus_id"):
                self._around.watch_gpu(bus_id, self._is_command)
                self._essential(self._worker.ask(START_SECONDS, "self_test"))
            self._calibrate(self._worker)
        return self._worker

    def _calibrate(self, worker: WorkerProcess) -> None:
        for _ in range(_ATTEMPTS):
            self._around.settle()
            begun = time.time()
            self._facts |= self._essential(worker.ask(START_SECONDS, "calibrate"))
            if not (doubt := self._around.disturbance()):
                return
            forget_ceilings(Folders(self._shard.root).ceilings, begun)
        raise self._around.fault(doubt)

    def _begin_compiling(self, points: list[Point]) -> None:
        self._compiling = points
        if self._shard.backend == "cuda" and not self._is_command:
            if not (self._builder and self._builder.alive):
                self._builder = WorkerProcess("builder", 1, self._granted, self._around.glance)
            self._builder.send("compile", self._shard, points, self._arch, self._cores)

    def _end_compiling(self) -> None:
        """If the compiler crashes or hangs here, the point that needs that program finds out."""
        if self._is_command and self._worker:
            self._essential(self._worker.ask(math.inf, "build", self._compiling))
        while self._builder and (points := self._compiling) is not None:
            self._compiling = None
            reply = self._builder.reply(max(self._shard.measure.timeout, START_SECONDS))
            if reply.get("arch", self._arch) != self._arch:  # It had to guess.
                self._begin_compiling(points)

    def _essential(self, reply: dict[str, Any]) -> dict[str, Any]:
        if "status" in reply:
            self._check_work()
            raise self._around.fault(reply["message"])
        return reply

    def _check_work(self) -> None:
        if not self._shard.snapshot.exists():
            raise KernelsweepError(f"{self._shard.snapshot} was deleted while this job ran. Run again")

    def _check_files(self, values: dict[str, Any]) -> None:
        """After they were read, so that a point's id never stands for other content."""
        shard = self._shard
        inputs = {name: input_path(shard.base, name) for name in shard.file_digests.keys() & values.values()}
        changed = [p for n, p in inputs.items() if not p.is_file() or file_digest(p) != shard.file_digests[n]]
        changed += [Path(n) for n, planned in shard.own_digests.items() if known_digest(Path(n)) != planned]
        for path in changed:
            raise KernelsweepError(f"{path} changed after this job was planned. Run again to measure it")

    def _record(self, point: Point, fields: dict[str, Any]) -> dict[str, Any]:
        record: dict[str, Any] = self._facts | fields
        record |= {"point_id": point.id, "target": point.target, "axes": point.axes}
        record |= {
            "backend": self._shard.backend,
            "cache": "" if self._is_command else self._shard.measure.cache,
        }
        record |= {"host": socket.gethostname(), "measured_at": time.time()}
        if record["status"] not in USABLE:
            record["solve_command"] = storable(solve_command(self._shard, point))
        return record | {"message": storable(record.get("message", ""))}


def storable(message: str) -> str:
    """What netCDF can hold as text."""
    return message[:MESSAGE_LENGTH].replace("\0", "").encode(errors="replace").decode()
