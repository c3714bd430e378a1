"""A live count of each study's measured points, read from the jobs' journals."""

import atexit
import logging
import sys
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kernelsweep.files import read_json
from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.store import journal
from kernelsweep.variables import USABLE

_TERMINAL_SECONDS, _LOG_SECONDS = 0.5, 15


class Watcher:
    """A bar for each study on a terminal. Elsewhere, a line now and then."""

    def __init__(self, sweep: Sweep, studies: list[str], handlers: Iterable[logging.Handler]) -> None:
        self._sweep = sweep
        self._console = Console(stderr=True)
        text = (
            TextColumn("{task.description}", markup=False),
            TextColumn("{task.fields[failed]}", style="red"),
        )
        columns = text[0], BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), text[1]
        self._bars = Progress(*columns, console=self._console, disable=not self._console.is_terminal)
        self._tasks = {}
        for name in studies:
            self._tasks[name] = self._bars.add_task(name, total=sweep.plans[name].to_measure, failed="")
        self._finished: dict[str, Counter[str]] = {}
        self._stderr = sys.stderr
        self._loggers = [
            h for h in handlers if isinstance(h, logging.StreamHandler) and h.stream is sys.stderr
        ]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        self._bars.start()
        for handler in self._loggers:  # So that Snakemake's messages scroll above the bars.
            handler.setStream(sys.stderr)
        self._thread.start()
        atexit.register(self.stop)

    def stop(self) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            self._thread.join()
            for handler in self._loggers:
                handler.setStream(self._stderr)
            if self._console.is_terminal:
                self._update()
                self._bars.stop()

    def _watch(self) -> None:
        while not self._stopped.wait(_TERMINAL_SECONDS if self._console.is_terminal else _LOG_SECONDS):
            self._update()

    def _update(self) -> None:
        for name, task_id in self._tasks.items():
            task, counts = self._bars.tasks[task_id], self._counts(name)
            if counts.total() > task.completed:
                failed = ", ".join(f"{n} {status}" for status, n in counts.items() if status not in USABLE)
                self._bars.update(task_id, completed=counts.total(), failed=failed)
                if not self._console.is_terminal:
                    print(
                        f"{name}: measured {counts.total()} of {task.total} {failed}".strip(), file=sys.stderr
                    )

    def _counts(self, study: str) -> Counter[str]:
        routing = self._sweep.routing
        counts: Counter[str] = Counter()
        journals = list(routing.folders.store(study).glob(f"{routing.run}.*{journal.SUFFIX}"))
        for job in self._sweep.plans[study].measures:
            if job.shard.name not in self._finished and (marker := self._sweep.marker(job)).exists():
                self._finished[job.shard.name] = Counter(read_json(marker))
            if job.shard.name in self._finished:
                counts += self._finished[job.shard.name]
                continue
            for path in journals:
                if path.name.startswith(job.shard.prefix):
                    with suppress(FileNotFoundError):
                        counts.update(record["status"] for record in journal.read(path))
        return counts
