"""A kernel's source: where it is, which files belong to it, their hash, and a frozen copy of them."""

import ast
import glob
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.study.axes import input_path
from kernelsweep.study.command import is_command
from kernelsweep.study.command_files import WATCHED, discover
from kernelsweep.study.folders import RESULTS
from kernelsweep.study.includes import C_SUFFIXES, folder_of, included, plain, with_headers

_PACKAGE = Path(__file__).parents[1]
# The Snakefile, kernels/ and profiles/: inside an installed wheel, or at the top of a checkout.
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
SNAKEFILE = str(HOME / "Snakefile")


def named_kernels(*folders: Path) -> dict[str, Path]:
    """The kernels in `kernels/` under these folders and under the current one, then the built-in ones."""
    found: dict[str, Path] = {}
    for folder in (*folders, Path.cwd(), HOME):
        for path in sorted((folder / "kernels").glob("[!_.]*")):
            if _is_module(path) or _describes_a_program(path):
                found.setdefault(path.stem, path)
    return found


def locate(name: str, base: Path) -> Path:
    """The module or package that `name` means: a kernel's name, or a path relative to `base`."""
    known = named_kernels(base)
    path = input_path(base, name)
    if name in known:
        return known[name]
    if _is_module(path) or (is_command(path) and path.is_file()):
        return path.parent if path.name == "__init__.py" else path
    if path.suffix or "/" in name:
        raise KernelsweepError(
            f"no kernel at {path}: expected a .py or .yaml file, or a folder with __init__.py"
        )
    raise KernelsweepError(unknown("kernel", name, known))


def _describes_a_program(path: Path) -> bool:
    """Other YAML files in `kernels/` are some kernel's data."""
    return is_command(path) and path.is_file() and bool(re.search(rb"\brun\W?:", path.read_bytes()))


def _is_module(path: Path) -> bool:
    return (path.suffix == ".py" and path.is_file()) or (path / "__init__.py").is_file()


@dataclass(frozen=True)
class Source:
    """The bytes of a kernel's files as they were when read, by path relative to the kernel's folder."""

    origin: Path
    files: dict[str, bytes]

    @classmethod
    def read(cls, entry: Path) -> "Source":
        entry = entry.resolve()
        root = entry.parent
        files: dict[str, bytes] = {}
        queue = list(_members(entry))
        if is_command(entry):
            found = discover(entry)
            queue, files[WATCHED] = [entry, *found.frozen], json.dumps(found.watched).encode()
            files |= {os.path.join(os.path.dirname(name), WATCHED): files[WATCHED] for name in found.places}  # noqa: PTH118, PTH120
        while queue:
            path = queue.pop()
            name = os.path.relpath(path, root)
            if name not in files:
                files[name] = path.read_bytes()
                queue.extend(_needs(path, files[name], root))
        return cls(entry, files)

    @cached_property
    def digest(self) -> str:
        total = hashlib.sha256(self.origin.name.encode())
        for name, content in sorted(self.files.items()):
            total.update(name.encode() + b"\0" + hashlib.sha256(content).digest())
        return total.hexdigest()[:20]

    @property
    def names(self) -> list[str]:
        """Of all the files whose content counts, as a user knows them."""
        watched = json.loads(self.files.get(WATCHED, b"{}"))
        return [*(name for name in self.files if not name.endswith(WATCHED)), *watched]

    @property
    def _top(self) -> Path:
        """The folder that holds all the files: the kernel's own, unless it includes some from above."""
        root = self.origin.parent
        return Path(os.path.commonpath([root, *(plain(root / name).parent for name in self.files)]))

    def snapshot(self, snapshots: Path) -> Path:
        """The kernel's path in its frozen copy."""
        return snapshots / self.digest / self.origin.relative_to(self._top)

    def freeze(self, snapshots: Path) -> Path:
        """Copies the files to a folder named by their hash, and gives the kernel's path in it."""
        folder, top = snapshots / self.digest, self._top
        if not folder.exists():
            snapshots.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(dir=snapshots))
            for name, content in self.files.items():
                path = scratch / self.digest / plain(self.origin.parent / name).relative_to(top)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                if content.startswith((b"#!", b"\x7fELF")):
                    path.chmod(path.stat().st_mode | 0o111)
            with suppress(OSError):  # Another process froze the same source first.
                (scratch / self.digest).rename(folder)
            shutil.rmtree(scratch)
        return self.snapshot(snapshots)


def tops(snapshot: Path, origin: Path) -> tuple[Path, Path]:
    """The folder of a kernel's frozen copy, whose name is the hash, and the user's folder that it mirrors."""
    while snapshot.name == origin.name:
        snapshot, origin = snapshot.parent, origin.parent
    return snapshot, origin


def _members(module: Path) -> Iterator[Path]:
    if module.is_file():
        yield module
    for path in module.rglob("*"):
        parts = path.relative_to(module).parts
        ignored = parts[0] == RESULTS.name or any(part.startswith((".", "__pycache__")) for part in parts)
        if not ignored and path.is_file():
            yield path


def _needs(path: Path, content: bytes, root: Path) -> Iterator[Path]:
    """The local files that one file imports, includes, or opens beside itself."""
    if path.suffix in C_SUFFIXES:
        yield from included(content, path.parent, [])
    if path.suffix != ".py":
        return
    try:
        modules, texts, patterns, knows_its_place = _mentions(path, content)
    except SyntaxError as error:
        raise KernelsweepError(f"{path}:{error.lineno}: {error.msg}") from None
    for module in modules:
        yield from _local_module(module, root)
    # Path's own glob refuses an absolute pattern.
    found = (name for each in patterns for name in glob.glob(each, root_dir=path.parent))  # noqa: PTH207
    named = [plain(path.parent / name) for name in found if (path.parent / name).is_file()]
    if knows_its_place:
        named += _beside(path, [text for text in texts if re.fullmatch(r"[\w ./-]{1,200}", text)], root)
    yield from named
    for text in (text for text in texts if "include" in text):
        yield from included(text.encode(errors="replace"), path.parent, [])
    if sources := [file for file in named if file.suffix in C_SUFFIXES]:
        folders = [path.parent / (folder_of(text) or text) for text in texts]
        yield from with_headers(sources, list(filter(os.path.isdir, folders)))


@lru_cache(maxsize=1024)  # `solve` reads the source at each call.
def _mentions(path: Path, content: bytes) -> tuple[list[str], list[str], list[str], bool]:
    """A module's imports, its strings, the C files that they name, and whether it uses `__file__`.

    The files are patterns, as what an f-string fills in may be anything.
    """
    nodes = list(ast.walk(ast.parse(content, filename=path)))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    patterns = [glob.escape(text) for text in texts] + [
        "".join(glob.escape(str(p.value)) if isinstance(p, ast.Constant) else "*" for p in node.values)
        for node in nodes
        if isinstance(node, ast.JoinedStr)
    ]
    return (
        [module for node in nodes for module in imported(node)],
        texts,
        [each for each in patterns if each.endswith(C_SUFFIXES) and "\0" not in each],
        any(isinstance(node, ast.Name) and node.id == "__file__" for node in nodes),
    )


def imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return []


def _local_module(dotted: str, root: Path) -> Iterator[Path]:
    parts = dotted.split(".")
    if parts[0] in sys.stdlib_module_names or parts[0] == "kernelsweep":
        return
    for length in range(1, len(parts) + 1):
        stem = root.joinpath(*parts[:length])
        for candidate in filter(_is_module, (stem.with_suffix(".py"), stem)):
            yield from _members(candidate)


def _beside(path: Path, names: list[str], root: Path) -> Iterator[Path]:
    """The named files beside `path`, or in named folders there, as in `here / "data" / "table.npy"`."""
    folders = [path.parent]
    for folder in folders:
        for candidate in {(folder / name).resolve() for name in names}:
            if not candidate.is_relative_to(root) or candidate.is_relative_to(root / RESULTS):
                continue
            if candidate.is_file():
                yield candidate
            elif candidate.is_dir() and candidate not in folders:
                folders.append(candidate)
