"""The files of a kernel that is a program: those to freeze, and the executables, which run where they are."""

import glob
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kernelsweep.errors import KernelsweepError
from kernelsweep.study import command
from kernelsweep.study.folders import RESULTS
from kernelsweep.study.includes import C_SUFFIXES, folder_of, plain, with_headers
from kernelsweep.study.input_files import file_digest

WATCHED = ".executables.json"  # In the frozen copy: the hash of each file that is not in it, by its name.
MOST_BYTES = 100_000_000

_WRAPPERS = (*command.MPI_LAUNCHERS, "env", "numactl", "taskset", "nice", "time")
_BEFORE_NO_SOURCE = ("-I", "-L", "-isystem", "-B", "--build", "--prefix")
_INSTALLED = ("/usr/", "/bin/", "/sbin/", "/lib", "/opt/", sys.prefix, sys.base_prefix)


class Files(NamedTuple):
    """Names are relative to the kernel's folder, or full paths, or those of programs on the PATH."""

    frozen: list[Path]
    watched: dict[str, str]  # With their hashes.
    places: list[str]  # What needs a folder in the copy: a link to a watched file, or a product.


def is_binary(path: Path) -> bool:
    with path.open("rb") as stream:
        return b"\0" in stream.read(4096)


def where(name: str, folder: Path) -> Path | None:
    if (path := folder / name).is_file():
        return path
    return Path(found) if os.sep not in name and (found := shutil.which(name)) else None


def discover(entry: Path) -> Files:
    spec, _ = command.read(entry)
    folder, build = entry.parent, [word for words in spec.build for word in words]
    modules = [word.replace(".", "/") for flag, word in pairwise(spec.run) if flag == "-m"]
    words = [*spec.run, *spec.env.values(), *(name + end for name in modules for end in (".py", "/*.py"))]
    run = {name for word in words for name in _named(word, folder)}
    run |= {name for script in run.copy() for name in _called(script, folder)}
    names = run | {name for pattern in spec.sources for name in _sources(pattern, entry)}
    made = {os.path.normpath(name) for flag, name in pairwise(build) if flag == "-o"}
    if build:
        _refuse_shared_places(spec, entry, made)
        names |= _built_from(build, entry)
        names -= made | {name for name in run if not _is_full(name) and _is_program(folder / name)}
    watched = {name for name in names if _is_full(name) or (not build and _is_program(folder / name))}
    places = sorted(name for name in watched | made if not _is_full(name) and "{" not in name)
    watched |= set() if build else _on_path(spec, entry)
    watched |= {library for name in watched.copy() for library in _own_libraries(name, folder)}

    headers = [word if flag == "-I" else folder_of(word) for flag, word in pairwise(["", *build])]
    frozen = [plain(folder / name) for name in sorted(names - watched)]
    sources = [path for path in frozen if path.suffix in C_SUFFIXES]
    frozen += with_headers(sources, [folder / name for name in headers if name])
    _refuse_bulk(frozen, entry)
    return Files(frozen, {n: file_digest(where(n, folder) or folder / n) for n in sorted(watched)}, places)


def _is_full(name: str) -> bool:
    return name.startswith(os.sep)


def _is_program(path: Path) -> bool:
    return (os.access(path, os.X_OK) or ".so" in path.suffixes) and is_binary(path)


def _is_script(path: Path) -> bool:
    return path.stat().st_size < 10**6 and (path.suffix == ".sh" or path.read_bytes().startswith(b"#!"))


def _named(word: str, folder: Path) -> Iterator[str]:
    """The files that a word such as `a.c`, `--mesh=a.dat` or `bin/app_{kind}` names."""
    for text in {word, word.partition("=")[2]} - {""}:
        pattern = command.PLACEHOLDER.sub("*", text)
        if pattern == text or re.search(r"/|\.[A-Za-z]", pattern):
            found = glob.glob(glob.escape(pattern).replace("[*]", "*"), root_dir=folder)  # noqa: PTH207
            yield from (os.path.normpath(name) for name in found if (folder / name).is_file())


def _called(script: str, folder: Path) -> Iterator[str]:
    """The user's own programs that a script names by their paths, as in `$(dirname $0)/../bin/app`."""
    path = folder / script
    if not _is_script(path):
        return
    for token in set(re.findall(r"[\w.+-]*/[\w./+-]+", path.read_text(errors="replace"))):
        for name in {token, os.path.normpath(Path(script).parent / token.lstrip("/"))}:
            if os.path.isfile(folder / name) and os.access(folder / name, os.X_OK):  # noqa: PTH113
                yield from [] if name.startswith(_INSTALLED) else [os.path.normpath(name)]


def _own_libraries(name: str, folder: Path) -> Iterator[str]:
    """The shared libraries that a program loads, but for those of the system and of other users."""
    path = where(name, folder)
    if path and _is_program(path) and not str(path.resolve()).startswith(_INSTALLED) and shutil.which("ldd"):
        listing = subprocess.run(["ldd", path], capture_output=True, text=True, errors="replace").stdout
        for library in map(os.path.normpath, re.findall(r"=> (/.*) \(0x", listing)):
            if not library.startswith(_INSTALLED) and Path(library).stat().st_uid == os.getuid():
                yield library if _is_full(name) else os.path.join(".", os.path.relpath(library, folder))  # noqa: PTH118


def _on_path(spec: command.Command, entry: Path) -> set[str]:
    """The program, where `run` gives it by a bare name. It must exist, since its content is in the id."""
    wrapped = Path(spec.run[0]).name in _WRAPPERS
    words = [word for word in spec.run[1:] if word not in _WRAPPERS] if wrapped else spec.run[:1]
    files = {f"{{{name}}}" for name, each in (spec.problem | spec.tuning).items() if each.type == "file"}
    for word in words:
        named = [entry.parent / name for name in _named(word, entry.parent)]
        if word in files or any(
            not wrapped or os.access(path, os.X_OK) or _is_script(path) for path in named
        ):
            return set()
        if os.sep not in word and shutil.which(word):
            return {word}
    missing = "none of the words of `run` is a program" if wrapped else f"there is no program {words[0]}"
    raise KernelsweepError(
        f"{entry}: {missing}, beside this file or on the PATH. Its content is part of each point's id, "
        "so build it, load its module or give `build` before planning"
    )


def _built_from(build: list[str], entry: Path) -> set[str]:
    """The files that a build's words name, and all in a folder that one names, as in `make -C src`."""
    folder = entry.parent
    names = {n for word in build for n in _named(word, folder) if n.endswith(C_SUFFIXES) or not _is_full(n)}
    return names | {name for word in _folders(build, folder) for name in _sources(glob.escape(word), entry)}


def _folders(build: list[str], folder: Path) -> list[str]:
    words = [re.sub("^-[CS]", "", word) for flag, word in pairwise(build) if flag not in _BEFORE_NO_SOURCE]
    return [word for word in words if word and os.path.isdir(folder / word)]  # noqa: PTH112


def _refuse_shared_places(spec: command.Command, entry: Path, made: Iterable[str]) -> None:
    """Every variant would be built in the same place, and all would be the last one."""
    build = [word for words in spec.build for word in words]
    outputs = [word for flag, word in pairwise(build) if flag in ("-B", "--build")]
    absent = [word for word in spec.run[:1] if not any(_named(word, entry.parent))]
    for name in filter(_is_full, [*_folders(build, entry.parent), *made, *outputs, *absent]):
        raise KernelsweepError(
            f"{entry}: each variant is built in a copy of the sources, which a full path leads out of. "
            f"Write {os.path.relpath(name, entry.parent)} for {name}"
        )


def _sources(pattern: str, entry: Path) -> Iterator[str]:
    folder = entry.parent
    if not (found := glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207
        raise KernelsweepError(f"{entry}: sources: nothing matches {pattern!r} in {folder}")
    for name in found:
        if (folder / name).is_file():
            yield os.path.normpath(name)
        for parent, folders, files in os.walk(folder / name):
            if {"CMakeCache.txt", "pyvenv.cfg"} & set(files):  # An earlier build, or an environment.
                folders.clear()
                continue
            folders[:] = [f for f in folders if not f.startswith((".", "__pycache__")) and f != RESULTS.name]
            own = [Path(parent, file) for file in files if not (file.startswith(".") or file.endswith(".o"))]
            yield from (os.path.relpath(path, folder) for path in own if path.is_file())


def _refuse_bulk(frozen: list[Path], entry: Path) -> None:
    sizes = {path: path.stat().st_size for path in frozen}
    if sum(sizes.values()) > MOST_BYTES:
        raise KernelsweepError(
            f"{entry}: its files are copied for each point, and have over {MOST_BYTES // 10**6} MB. "
            f"Make large ones, such as {max(sizes, key=sizes.__getitem__)}, axes of `type: file`"
        )
