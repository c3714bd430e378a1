"""The headers that a C or CUDA file includes, found without a compiler."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

C_SUFFIXES = (".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl")

_INCLUDE = re.compile(rb"""^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(?:"(.+?)"|<(.+?)>)""", re.MULTILINE)
_FOLDER_OPTION = re.compile(r"^(-I ?|--include-path[= ])")


def plain(path: Path) -> Path:
    """Absolute and without `..`. A link keeps its own name, by which others include it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def folder_of(option: str) -> str | None:
    """The folder that a compiler's option such as `-Iinclude` names."""
    return _FOLDER_OPTION.sub("", option) if _FOLDER_OPTION.match(option) else None


def included(content: bytes, beside: Path, folders: Sequence[Path]) -> list[Path]:
    """Every file that an `#include` could mean, whichever `#if` it is under."""
    candidates = [
        plain(folder / os.fsdecode(quoted or angled))
        for quoted, angled in _INCLUDE.findall(content)
        for folder in ([beside, *folders] if quoted else folders)
    ]
    return list(filter(os.path.isfile, candidates))


def with_headers(files: Iterable[Path], folders: Sequence[Path]) -> dict[Path, bytes]:
    """The content of these files, and of all that they include from beside them or from the `folders`."""
    found: dict[Path, bytes] = {}
    queue = list(files)
    for path in queue:
        if path not in found:
            found[path] = path.read_bytes()
            queue += included(found[path], path.parent, folders)
    return found
