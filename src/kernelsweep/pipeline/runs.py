"""The runs of one folder: which are alive, and what they have left in SLURM's queue.

No file lock is used, since a cluster's file system may ignore them, and a killed run must need no unlocking.
"""

import os
import shutil
import socket
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil
from pydantic import BaseModel, Field

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import write_text
from kernelsweep.pipeline import slurm
from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Shard

OWNER = "KERNELSWEEP_RUN_PID"  # For the steps on the run's own machine.
SILENCE_SECONDS = 90  # After these, a run on another host counts as dead.
_PULSE_SECONDS = 15
_RECORD = "run.json"


class Run(BaseModel):
    id: str
    studies: list[str]
    snapshots: list[str]
    host: str = Field(default_factory=socket.gethostname)
    pid: int = Field(default_factory=os.getpid)
    born: float = Field(default_factory=lambda: birth(os.getpid()))
    folder: Path = Field(default_factory=Path.cwd)
    ended: bool = False
    shards: dict[str, Path] = {}  # Its jobs' files, by the comment that SLURM's queue shows.
    job_name: str = ""  # While any of its jobs may be in that queue.
    clusters: list[str] = []

    def file(self, folders: Folders) -> Path:
        return folders.run(self.id) / _RECORD

    def save(self, folders: Folders) -> None:
        write_text(self.file(folders), self.model_dump_json())

    def is_alive(self, folders: Folders) -> bool:
        if self.ended or self.folder != Path.cwd():  # Or this is a copy of its folder.
            return False
        if self.host == socket.gethostname():
            return birth(self.pid) == self.born
        with suppress(FileNotFoundError):
            return time.time() - self.file(folders).stat().st_mtime < SILENCE_SECONDS
        return False

    def keep_alive(self, folders: Folders) -> None:
        def pulse() -> None:
            while not self.ended:
                time.sleep(_PULSE_SECONDS)
                with suppress(OSError):
                    os.utime(self.file(folders))

        threading.Thread(target=pulse, daemon=True).start()


def birth(pid: int) -> float:
    """In seconds since the machine's start, which no change to its clock moves. -1 for no process."""
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return round(process.create_time() - psutil.boot_time(), 1)
    return -1


@dataclass(frozen=True)
class Queued:
    """A job that is waiting or running."""

    entry: slurm.Entry
    file: Path

    @cached_property
    def shard(self) -> Shard:
        return Shard.model_validate_json(self.file.read_bytes())

    @property
    def marker(self) -> Path:
        return self.file.with_suffix(".done")

    @property
    def study(self) -> str:
        return self.file.stem.rpartition(".")[0]

    @property
    def stage(self) -> str:
        return self.file.parent.name.partition("_")[0]


class Survey:
    """The other runs at one moment. Take it before reading a store, so that no job ends unseen in between."""

    def __init__(self, folders: Folders) -> None:
        self._folders, self.runs = folders, _recorded(folders)
        self.alive = [run for run in self.runs if run.is_alive(folders)]
        named = {run.job_name: run for run in self.runs if run.job_name and run.folder == Path.cwd()}
        self.queued: list[Queued] = []
        if named and shutil.which("squeue"):
            try:
                entries = slurm.queue(named, (each for run in named.values() for each in run.clusters))
            except KernelsweepError as error:
                raise KernelsweepError(
                    f"cannot tell whether earlier jobs are still queued. {error}"
                ) from None
            for entry in entries:
                file = named[entry.name].shards.get(entry.comment)
                if entry.state not in slurm.ENDED and file and file.exists():
                    self.queued.append(Queued(entry, file))

    @property
    def busy(self) -> list[Run]:
        """Those that may still write."""
        names = {each.entry.name for each in self.queued}
        return [run for run in self.runs if run in self.alive or run.job_name in names]

    def claim(self, own: Run) -> None:
        """Raises if another run has had one of these studies at any time since the survey."""
        own.save(self._folders)
        quiet = {run.id for run in self.runs} - {run.id for run in self.alive}
        for run in _recorded(self._folders):
            if run.id not in {own.id, *quiet} and (shared := set(run.studies) & set(own.studies)):
                shutil.rmtree(self._folders.run(own.id))
                wait = f" If it was killed, try again in {SILENCE_SECONDS} s." * (run.host != own.host)
                raise KernelsweepError(
                    f"another run has {', '.join(sorted(shared))}: process {run.pid} on {run.host}. "
                    f"`kernelsweep status` shows its progress.{wait}"
                )
        own.keep_alive(self._folders)

    def tidy(self, own: Run) -> None:
        """Deletes what no job needs any more, but for the newest of each kind."""
        folders, seen = self._folders, {run.id for run in self.runs}
        busy = [*self.busy, *(run for run in _recorded(folders) if run.id not in seen)]
        _prune(folders.runs, 2, {run.id for run in busy})
        _prune(folders.snapshots, 8, {name for run in busy for name in run.snapshots})
        if all(run.id == own.id for run in busy):
            _prune(folders.programs, 16, ())


def _recorded(folders: Folders) -> list[Run]:
    runs = []
    for path in sorted(folders.runs.glob(f"*/{_RECORD}")):
        with suppress(FileNotFoundError, ValueError):
            runs.append(Run.model_validate_json(path.read_bytes()))
    return runs


def _prune(folder: Path, most: int, needed: Collection[str]) -> None:
    with suppress(OSError):
        paths = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
        for path in [each for each in paths if each.name not in needed][most:]:
            shutil.rmtree(path, ignore_errors=True)
            path.unlink(missing_ok=True)
