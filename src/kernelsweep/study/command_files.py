"""The files of a kernel that is a program: those to freeze, and the executables, which run where they are."""

import glob
import os
import re
import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from kernelsweep.errors import KernelsweepError
from kernelsweep.study import command
from kernelsweep.study.folders import RESULTS
from kernelsweep.study.includes import C_SUFFIXES, folder_of, plain, with_headers
from kernelsweep.study.input_files import file_digest

WATCHED = ".executables.json"  # In the frozen copy: the hash of each file that is not in it, by its name.
MOST_BYTES = 100_000_000

_WRAPPERS = (*command.MPI_LAUNCHERS, "env", "numactl", "taskset", "nice", "time")


def is_binary(path: Path) -> bool:
    with path.open("rb") as stream:
        return b"\0" in stream.read(4096)


def where(name: str, folder: Path) -> Path | None:
    """A watched file. A bare name that is not in the kernel's folder is looked up on the PATH."""
    if (path := folder / name).is_file():
        return path
    return Path(found) if os.sep not in name and (found := shutil.which(name)) else None


def discover(entry: Path) -> tuple[list[Path], dict[str, str]]:
    """The files to freeze, and the hashes of those to watch."""
    spec, _ = command.read(entry)
    folder, built = entry.parent, [word for words in spec.build for word in words]
    run = {name for word in spec.run for name in _named(word, folder)}
    made = {os.path.normpath(name) for flag, name in pairwise(built) if flag == "-o"}
    made |= {name for name in run if built and not os.path.isabs(name) and _is_program(folder / name)}  # noqa: PTH117
    names = run | {name for pattern in spec.sources for name in _sources(pattern, entry)}
    names |= {n for word in built for n in _named(word, folder) if n.endswith(C_SUFFIXES) or n[0] != os.sep}
    names -= made
    watched = {name for name in names if name[0] == os.sep or (not built and _is_program(folder / name))}
    if not built:
        watched |= _on_path(spec, entry)

    headers = [
        folder / name
        for before, word in pairwise(["", *built])
        if (name := word if before == "-I" else folder_of(word))
    ]
    frozen = [plain(folder / name) for name in sorted(names - watched)]
    frozen += with_headers([path for path in frozen if path.suffix in C_SUFFIXES], headers)
    if sum(path.stat().st_size for path in set(frozen)) > MOST_BYTES:
        largest = max(frozen, key=lambda path: path.stat().st_size)
        raise KernelsweepError(
            f"{entry}: its files are copied for each point, and have over {MOST_BYTES // 10**6} MB. "
            f"Make large ones, such as {largest}, axes of `type: file`"
        )
    return frozen, {name: file_digest(where(name, folder) or folder / name) for name in sorted(watched)}


def _is_program(path: Path) -> bool:
    return (os.access(path, os.X_OK) or ".so" in path.suffixes) and is_binary(path)


def _on_path(spec: command.Command, entry: Path) -> set[str]:
    """The program, where `run` gives it by a bare name. It must exist, since its content is in the id."""
    wrapped = Path(spec.run[0]).name in _WRAPPERS
    words = [word for word in spec.run[1:] if word not in _WRAPPERS] if wrapped else spec.run[:1]
    files = {f"{{{name}}}" for name, each in (spec.problem | spec.tuning).items() if each.type == "file"}
    if any(word in files or any(_named(word, entry.parent)) for word in words):
        return set()
    if found := [word for word in words if os.sep not in word and shutil.which(word)]:
        return set(found[:1])
    missing = "none of the words of `run` is a program" if wrapped else f"there is no program {words[0]}"
    raise KernelsweepError(
        f"{entry}: {missing}, beside this file or on the PATH. Its content is part of each point's id, "
        "so build it, load its module or give `build` before planning"
    )


def _named(word: str, folder: Path) -> Iterator[str]:
    """The files that a word such as `a.c`, `--mesh=a.dat` or `bin/app_{kind}` names."""
    for text in {word, word.partition("=")[2]} - {""}:
        pattern = command.PLACEHOLDER.sub("*", glob.escape(text))
        if pattern == glob.escape(text) or re.search(r"/|\.[A-Za-z]", pattern):
            found = glob.glob(pattern, root_dir=folder)  # noqa: PTH207
            yield from (os.path.normpath(name) for name in found if (folder / name).is_file())


def _sources(pattern: str, entry: Path) -> Iterator[str]:
    folder = entry.parent
    if not (found := glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207
        raise KernelsweepError(f"{entry}: sources: nothing matches {pattern!r} in {folder}")
    for name in found:
        if (folder / name).is_file():
            yield os.path.normpath(name)
        for parent, folders, files in os.walk(folder / name):
            skipped = "CMakeCache.txt" in files  # An earlier build, which holds its own path.
            folders[:] = [
                f for f in folders if not (skipped or f.startswith((".", "__py")) or f == RESULTS.name)
            ]
            own = [file for file in files if not (skipped or file.startswith(".") or file.endswith(".o"))]
            yield from (os.path.relpath(Path(parent, f), folder) for f in own if Path(parent, f).is_file())
