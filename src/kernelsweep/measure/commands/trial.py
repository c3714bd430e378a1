"""Measures one point of a program. Each run is a sample, and each is checked."""

import math
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernelsweep.interface import Wrong
from kernelsweep.measure import records
from kernelsweep.measure.commands.executable import Executable, Values
from kernelsweep.measure.commands.group import Failed, Ran
from kernelsweep.measure.sampling import Timing, sample, turn
from kernelsweep.study.readings import Output, Unreadable

_PATIENCE_SECONDS = 5  # Starting a process can take most of the usual budget.


@dataclass
class Trial:
    """Its methods raise Failed. `record` keeps what was learned before."""

    executable: Executable
    values: Values
    limit: float  # Seconds for all its runs.
    record: dict[str, Any] = field(default_factory=dict)
    last: Ran | None = None
    _metrics: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def measure(self, best: float = math.inf, brief: float | None = None, keep_output: bool = False) -> Path:
        """Gives the folder in which it ran. `brief` asks for one reading, from so many seconds of runs."""
        spec, built = self.executable.spec, self.executable.build(self.values)
        start = time.monotonic()
        with self.executable.fresh_folder(built, keep_output) as folder:

            def batch() -> list[float]:
                return [self._run(folder, start + self.limit - time.monotonic())]

            if brief is None:
                timing = sample(batch, best, start + self.limit, patience=_PATIENCE_SECONDS)
            else:
                timing = Timing([turn(batch, brief)], "")
        if spec.work:
            try:
                self.record |= records.of_work(spec.work.of(self.values))
            except ValueError as error:
                raise Failed("failed", f"work: {error}") from None
        metrics = {n: (statistics.median(own), spec.metrics[n].unit) for n, own in self._metrics.items()}
        self.record |= records.of_metrics(metrics)
        self.record |= records.of_timing(timing, "reported" if spec.time else "process", self.record)
        self.record |= records.of_success(spec.check is not None, "the kernel has no `check`")
        self.record["wall_seconds"] = time.monotonic() - start
        return folder

    def _run(self, folder: Path, limit: float) -> float:
        spec = self.executable.spec
        self.last = ran = self.executable.run(self.values, folder, limit)
        self.record.setdefault("first_call_seconds", ran.seconds)
        output = Output(ran.stdout, ran.stderr, folder)
        try:
            if spec.check:
                records.judge(self.record, spec.check.error(output), spec.check.limit or 0)
            for name, metric in spec.metrics.items():
                self._metrics[name].append(metric.read(output, f"metric {name}"))
            return spec.time.seconds(output) if spec.time else ran.seconds
        except (Wrong, Unreadable) as error:
            raise Failed(
                "wrong" if isinstance(error, Wrong) else "failed", f"{error}{ran.ending()}"
            ) from None
