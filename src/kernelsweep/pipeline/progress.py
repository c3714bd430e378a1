"""A live count of each study's measured points, read from the jobs' journals."""

import atexit
import logging
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.store import arrays, journal, listing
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
        self._statuses: dict[str, dict[str, str]] = {name: {} for name in studies}
        self._offsets: dict[Path, int] = defaultdict(int)
        self._prefixes = {
            name: (
                sweep.routing.run,
                *{each for job in sweep.plans[name].measures for each in sweep.prefixes(job)},
            )
            for name in studies
        }
        self._before = {name: self._counts(name) for name in studies}  # By an earlier run's jobs.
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
            task, counts = self._bars.tasks[task_id], self._counts(name) - self._before[name]
            if counts.total() > task.completed:
                failed = ", ".join(f"{n} {status}" for status, n in counts.items() if status not in USABLE)
                self._bars.update(task_id, completed=counts.total(), failed=failed)
                if not self._console.is_terminal:
                    print(
                        f"{name}: measured {counts.total()} of {task.total} {failed}".strip(), file=sys.stderr
                    )

    def _counts(self, study: str) -> Counter[str]:
        """Reads only what is new."""
        statuses, offsets = self._statuses[study], self._offsets
        for path in listing.shards(self._sweep.routing.folders.store(study), self._prefixes[study]):
            if path.suffix == journal.SUFFIX:
                with suppress(FileNotFoundError), path.open("rb") as stream:
                    stream.seek(offsets[path])
                    lines = (content := stream.read())[: content.rfind(b"\n") + 1]
                    offsets[path] += len(lines)
                    statuses |= {each["point_id"]: each["status"] for each in journal.parse(lines)}
            elif path not in offsets:
                offsets[path], values = 0, arrays.read(path, [], ("point_id", "status")).values
                statuses |= zip(values["point_id"], values["status"], strict=True)
        return Counter(statuses.values())
