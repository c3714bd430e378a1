"""A described program: its builds, and one run of it in a fresh folder."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import write_text
from kernelsweep.measure.commands import group
from kernelsweep.measure.commands.group import Failed, Ran
from kernelsweep.study import command
from kernelsweep.study.axes import Value, input_path
from kernelsweep.study.command_files import WATCHED, is_binary, where
from kernelsweep.study.includes import plain
from kernelsweep.study.input_files import known_digest, stamp
from kernelsweep.study.source import tops

Values = Mapping[str, Any]

_MISSING = re.compile(
    r"not found|no such file|no module named|no makefile|no rule to|can.?.?t open", re.IGNORECASE
)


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
            if path is None or known_digest(path) != planned:
                found = f"{path} is not what it was" if path else f"{name} is missing, but was there"
                raise KernelsweepError(
                    f"{found} when this job was planned. Run again to measure it. "
                    "If the program or its build writes that file, give it a name without a folder"
                )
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
        tools = [stamp(Path(found)) for words in steps if (found := shutil.which(words[0]))]
        files = [stamp(path) for path in values.values() if isinstance(path, Path)]
        named = [self._top.name, self._machine, steps, self._own_environment(values), tools, files]
        return hashlib.sha256(repr(named).encode()).hexdigest()[:20]

    def build(self, values: Values) -> Path | None:
        """The copy in which the build succeeded, now or earlier."""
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
            if not path.is_symlink() and path.is_file() and is_binary(path):
                os.utime(path, (1, 1))  # What an earlier build left must not look up to date.
        try:
            for words in self.spec.build:
                self._execute(words, values, folder, self.spec.build_timeout)
        except Failed as failure:
            shutil.rmtree(top, ignore_errors=True)
            self._failed_builds[key] = Failed("failed", f"the build failed: {failure}")
            raise self._failed_builds[key] from None
        write_text(marker, top.name)
        return top

    @contextmanager
    def fresh_folder(self, built: Path | None, keep_output: bool = False) -> Iterator[Path]:
        """With copies of the kernel's files and of what was built, so that no run can change them."""
        top, folder = self._copy("run-", built)
        before = set(top.rglob("*"))
        try:
            yield folder
        finally:
            if not keep_output or before == set(top.rglob("*")):
                shutil.rmtree(top, ignore_errors=True)

    def run(self, values: Values, folder: Path, limit: float) -> Ran:
        for reading in (self.spec.time, self.spec.check, *self.spec.metrics.values()):
            if reading and reading.file:
                (folder / reading.file).unlink(missing_ok=True)
        return self._execute(self.spec.run, values, folder, limit)

    def _execute(self, words: list[str], values: Values, folder: Path, limit: float) -> Ran:
        first, *rest = (command.filled(word, values) for word in words)
        program = str(folder / first) if (folder / first).is_file() else first
        try:
            return group.run([program, *rest], folder, self._environment(values), limit)
        except Failed as failure:
            hint = "\nIt runs among copies of the files that it names: list any others under `sources`."
            raise Failed(failure.status, f"{failure}{hint * bool(_MISSING.search(str(failure)))}") from None

    def _copy(self, prefix: str, built: Path | None = None) -> tuple[Path, Path]:
        """A new copy of the frozen files or of a build, and the kernel's own folder in it."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        top = Path(tempfile.mkdtemp(prefix=prefix, dir=self._scratch))
        skipped = shutil.ignore_patterns(WATCHED, *["CMakeFiles"] * bool(built))
        copy = _copy_or_link if built else shutil.copy2
        shutil.copytree(built or self._top, top, bool(built), skipped, copy, dirs_exist_ok=True)
        folder = top / self._frozen.relative_to(self._top)
        for name in self._watched:
            link, original = plain(folder / name), self.origin.parent / name
            if link.is_relative_to(top) and link.parent.is_dir() and original.is_file() and not link.exists():
                link.symlink_to(original)
        return top, folder

    def _own_environment(self, values: Values) -> dict[str, str]:
        return {name: command.filled(text, values) for name, text in self.spec.env.items()}

    def _environment(self, values: Values) -> dict[str, str]:
        # Since SLURM 22.05, srun does not take the job's count of cores by itself.
        threads = dict.fromkeys(("OMP_NUM_THREADS", "SRUN_CPUS_PER_TASK"), str(values["threads"]))
        return os.environ | threads | self._own_environment(values)


def _copy_or_link(source: str, destination: str) -> None:
    """Binaries are large, and may look for libraries beside themselves."""
    (os.symlink if is_binary(Path(source)) else shutil.copy2)(source, destination)
