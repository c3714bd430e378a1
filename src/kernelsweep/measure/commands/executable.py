"""A described program: its builds, and one run of it in a fresh folder."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import write_text
from kernelsweep.measure.commands import group
from kernelsweep.measure.commands.group import Failed, Ran
from kernelsweep.study import command
from kernelsweep.study.axes import Value, input_path
from kernelsweep.study.command_files import WATCHED, is_binary, where
from kernelsweep.study.input_files import file_digest
from kernelsweep.study.source import tops

Values = Mapping[str, Any]


class Executable:
    def __init__(self, snapshot: Path, origin: Path, scratch: Path, machine: str) -> None:
        """Builds are shared between those who give the same `scratch` and `machine`."""
        self.spec, self.schema = command.read(snapshot, origin)
        self.origin, self._scratch, self._machine = origin, scratch.resolve(), machine
        self._frozen, self._top = snapshot.resolve().parent, tops(snapshot.resolve(), origin)[0]
        self._watched: dict[str, str] = json.loads((self._frozen / WATCHED).read_bytes())
        self._failed_builds: dict[str, Failed] = {}

    def verify(self) -> None:
        """What raises here is the machine's fault, and none of a point's."""
        for name, planned in self._watched.items():
            path = where(name, self.origin.parent)
            if path is None or _digest(path, *_stamp(path)) != planned:
                found = f"{path} is not what it was" if path else f"{name} is missing, but was there"
                raise KernelsweepError(f"{found} when this job was planned. Run again to measure it")
        for name in (words[0] for words in (*self.spec.build, *[self.spec.run] * self.spec.uses_mpi)):
            if os.sep not in name and "{" not in name and not where(name, self._frozen):
                raise KernelsweepError(f"{self.origin} needs {name}, which is not on the PATH: see `setup`")

    def values(self, axes: Mapping[str, Value], base: Path, cores: int) -> dict[str, Any]:
        """What the placeholders stand for."""
        known = self.schema.axes
        paths = {n: input_path(base, str(v)).absolute() for n, v in axes.items() if known[n].is_file(v)}
        return {**axes, **paths, "threads": axes.get("threads") or cores}

    def build_key(self, values: Values) -> str:
        steps = [[command.filled(word, values) for word in words] for words in self.spec.build]
        tools = [_stamp(Path(found)) for words in steps if (found := shutil.which(words[0]))]
        files = [_stamp(path) for path in values.values() if isinstance(path, Path)]
        named = [self._top.name, self._machine, steps, self._own_environment(values), tools, files]
        return hashlib.sha256(repr(named).encode()).hexdigest()[:20]

    def build(self, values: Values) -> Path | None:
        """The folder in which the build succeeded, now or earlier."""
        if not self.spec.build:
            return None
        key = self.build_key(values)
        marker = self._scratch / f"{key}.built"
        if marker.exists() and (folder := self._scratch / marker.read_text(encoding="utf-8")).is_dir():
            return folder
        if key in self._failed_builds:
            raise self._failed_builds[key]
        top, folder = self._copy("build-")
        for path in top.rglob("*"):
            if path.is_file() and is_binary(path):
                os.utime(path, (1, 1))  # What an earlier build left must not look up to date.
        try:
            for words in self.spec.build:
                steps = _started_here([command.filled(word, values) for word in words], folder)
                group.run(steps, folder, self._environment(values), self.spec.build_timeout)
        except Failed as failure:
            shutil.rmtree(top, ignore_errors=True)
            self._failed_builds[key] = Failed("failed", f"the build failed: {failure}")
            raise self._failed_builds[key] from None
        write_text(marker, str(folder.relative_to(self._scratch)))
        return folder

    @contextmanager
    def fresh_folder(self, keep_output: bool = False) -> Iterator[Path]:
        """With copies of the kernel's files, so that no run can change them."""
        top, folder = self._copy("run-")
        before = set(top.rglob("*"))
        try:
            yield folder
        finally:
            if not keep_output or before == set(top.rglob("*")):
                shutil.rmtree(top, ignore_errors=True)

    def run(self, values: Values, built: Path | None, folder: Path, limit: float) -> Ran:
        def located(word: str) -> str:
            name = os.path.normpath(word)
            if name in self._watched:
                return str(where(name, self.origin.parent))
            made = built and os.path.isfile(built / name) and not (self._frozen / name).exists()  # noqa: PTH113
            return str(built / name) if built and made else word

        for reading in (self.spec.time, self.spec.check, *self.spec.metrics.values()):
            if reading and reading.file:
                (folder / reading.file).unlink(missing_ok=True)
        words = [located(command.filled(word, values)) for word in self.spec.run]
        return group.run(_started_here(words, folder), folder, self._environment(values), limit)

    def _copy(self, prefix: str) -> tuple[Path, Path]:
        """A new copy of the frozen files, and the kernel's own folder in it."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        top = Path(tempfile.mkdtemp(prefix=prefix, dir=self._scratch))
        shutil.copytree(self._top, top, dirs_exist_ok=True, ignore=shutil.ignore_patterns(WATCHED))
        return top, top / self._frozen.relative_to(self._top)

    def _own_environment(self, values: Values) -> dict[str, str]:
        return {name: command.filled(text, values) for name, text in self.spec.env.items()}

    def _environment(self, values: Values) -> dict[str, str]:
        # Since SLURM 22.05, srun does not take the job's count of cores by itself.
        threads = dict.fromkeys(("OMP_NUM_THREADS", "SRUN_CPUS_PER_TASK"), str(values["threads"]))
        return os.environ | threads | self._own_environment(values)


def _started_here(words: list[str], folder: Path) -> list[str]:
    return [str(folder / words[0]), *words[1:]] if (folder / words[0]).is_file() else words


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(256)
def _digest(path: Path, *stamp: int) -> str:
    return file_digest(path)
