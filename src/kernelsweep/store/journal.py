"""A job's records, one line of JSON each, on disk as soon as a point is measured."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from kernelsweep.files import flush

SUFFIX = ".jsonl"


def append(path: Path, record: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps(record) + "\n")


class Writer(ThreadPoolExecutor):
    """Flushes each record to the disk while the next point is measured, so that a lost node costs no more."""

    def __init__(self, path: Path) -> None:
        super().__init__(1)
        self._path = path
        self._flushed: Future[None] | None = None

    def append(self, record: dict[str, Any]) -> None:
        append(self._path, record)
        if self._flushed is None or self._flushed.running() or self._flushed.done():
            self._flushed = self.submit(flush, self._path)


def read(path: Path, damaged: list[Path] | None = None) -> list[dict[str, Any]]:
    """Every whole line. If there is anything else, such as half of one, the path joins `damaged`."""
    content = path.read_bytes()
    records = parse(content)
    if damaged is not None and len(records) < len(content.splitlines()):
        damaged.append(path)
    return records


def parse(content: bytes) -> list[dict[str, Any]]:
    records = []
    for line in content.split(b"\n")[:-1]:
        with suppress(ValueError):
            if isinstance(record := json.loads(line), dict):
                records.append(record)
    return records
