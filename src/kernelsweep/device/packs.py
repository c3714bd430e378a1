"""A job compiles into a folder on its node, and adds what is new to the shared cache as one zip file."""

import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from kernelsweep.files import replacing

_UNREADABLE = (OSError, BadZipFile, zlib.error, EOFError)  # What a damaged pack held is compiled again.


class Packs:
    """Each folder of `loose` has its own packs in `shared`."""

    def __init__(self, shared: Path, loose: Path) -> None:
        self._shared, self._loose = shared, loose
        self._indexes: dict[str, dict[str, tuple[Path, list[str]]]] = {}

    def _index(self, folder: str) -> dict[str, tuple[Path, list[str]]]:
        """The pack and the files of each program, whose names begin alike."""
        if folder not in self._indexes:
            index = self._indexes[folder] = {}
            for path in self._shared.glob(f"{folder}.*.zip"):
                with suppress(*_UNREADABLE), ZipFile(path) as pack:
                    for name in sorted(pack.namelist()):  # The .json, which says that all is there, last.
                        home, names = index.setdefault(_program(name), (path, []))
                        if home == path:
                            names.append(name)
        return self._indexes[folder]

    def unpack(self, folder: str, program: str | None = None) -> None:
        """One program, or all."""
        index = self._index(folder)
        wanted: dict[Path, list[str]] = {}
        for path, names in index.values() if program is None else filter(None, [index.get(program)]):
            wanted.setdefault(path, []).extend(names)
        for path, names in wanted.items():
            with suppress(*_UNREADABLE), ZipFile(path) as pack:
                for name in names:
                    with replacing(self._loose / folder / Path(name).name, durable=False) as scratch:
                        scratch.write_bytes(pack.read(name))

    def new_files(self, folder: str) -> Iterator[Path]:
        index = self._index(folder)
        for path in (self._loose / folder).glob("[!.]*"):
            if path.is_file() and path.suffix != ".log" and _program(path.name) not in index:
                yield path

    def pack(self, folder: str) -> None:
        self._indexes.pop(folder, None)
        if files := list(self.new_files(folder)):
            path = self._shared / f"{folder}.{uuid.uuid4().hex[:8]}.zip"
            with replacing(path) as scratch, ZipFile(scratch, "w", ZIP_DEFLATED, compresslevel=1) as pack:
                for file in files:
                    pack.write(file, file.name)


def _program(name: str) -> str:
    return name.partition(".")[0]
