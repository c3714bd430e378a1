"""A kernel's source: where it is, which files belong to it, their hash, and a frozen copy of them."""

import ast
import hashlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.study.axes import input_path
from kernelsweep.study.folders import RESULTS

_PACKAGE = Path(__file__).parents[1]
# The Snakefile, kernels/ and profiles/: inside an installed wheel, or at the top of a checkout.
HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

_C_SUFFIXES = {".cu", ".cuh", ".c", ".cpp", ".h", ".hpp"}
_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


def named_kernels(*folders: Path) -> dict[str, Path]:
    """The kernels in `kernels/` under these folders and under the current one, then the built-in ones."""
    found: dict[str, Path] = {}
    for folder in (*folders, Path.cwd(), HOME):
        for path in sorted((folder / "kernels").glob("[!_.]*")):
            if _is_module(path):
                found.setdefault(path.stem, path)
    return found


def locate(name: str, base: Path) -> Path:
    """The module or package that `name` means: a kernel's name, or a path relative to `base`."""
    known = named_kernels(base)
    path = input_path(base, name)
    if name in known:
        return known[name]
    if _is_module(path):
        return path.parent if path.name == "__init__.py" else path
    if path.suffix or "/" in name:
        raise KernelsweepError(f"no kernel at {path}: expected a .py file, or a folder with __init__.py")
    raise KernelsweepError(unknown("kernel", name, known))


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
        while queue:
            path = queue.pop()
            name = path.relative_to(root).as_posix()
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

    def freeze(self, snapshots: Path) -> Path:
        """Copies the files to a folder named by their hash, and gives the kernel's path in it."""
        folder = snapshots / self.digest
        if not folder.exists():
            snapshots.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(dir=snapshots))
            for name, content in self.files.items():
                path = scratch / self.digest / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            with suppress(OSError):  # Another process froze the same source first.
                (scratch / self.digest).rename(folder)
            shutil.rmtree(scratch)
        return folder / self.origin.name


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
    if path.suffix in _C_SUFFIXES:
        yield from _beside(path, _INCLUDE.findall(content.decode(errors="replace")), root)
    if path.suffix != ".py":
        return
    try:
        nodes = list(ast.walk(ast.parse(content, filename=path)))
    except SyntaxError as error:
        raise KernelsweepError(f"{path}:{error.lineno}: {error.msg}") from None
    for node in nodes:
        for module in _imported(node):
            yield from _local_module(module, root)
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    yield from _beside(path, [name for text in texts for name in _INCLUDE.findall(text)], root)
    if any(isinstance(node, ast.Name) and node.id == "__file__" for node in nodes):
        yield from _beside(path, [text for text in texts if re.fullmatch(r"[\w ./-]{1,200}", text)], root)


def _imported(node: ast.AST) -> list[str]:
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
