"""The content of an input file, as a hash."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.study.axes import input_path
from kernelsweep.study.document import Document


def file_digest(path: Path) -> str:
    """A YAML file stands for the files that it names as well, as a scene does for its voxels."""
    own, named = _digest(path), [_digest(each) for each in _named_files(path)]
    return hashlib.sha256(" ".join([own, *named]).encode()).hexdigest() if named else own


def stamp(path: Path) -> tuple[int, ...]:
    """Changes when the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def known_digest(path: Path) -> str | None:
    """For a file that is asked about again and again. None, if it is gone."""
    return _while_unchanged(path, stamp(path)) if path.is_file() else None


@lru_cache(4096)
def _while_unchanged(path: Path, _: object) -> str:
    return file_digest(path)


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _named_files(path: Path) -> Iterator[Path]:
    if path.suffix.casefold() not in (".yaml", ".yml"):
        return
    with suppress(KernelsweepError):  # The kernel will say what is wrong with it.
        for text in dict.fromkeys(_texts(Document.read(path).content)):
            with suppress(OSError):  # Too long for a name.
                if (named := input_path(path.parent, text)).is_file():
                    yield named


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    else:
        for part in content.values() if isinstance(content, dict) else content:
            yield from _texts(part)
