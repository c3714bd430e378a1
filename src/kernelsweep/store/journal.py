"""A job's records, one line of JSON each, on disk as soon as a point is measured."""

import json
from pathlib import Path
from typing import Any

SUFFIX = ".jsonl"


def append(path: Path, record: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps(record) + "\n")


def read(path: Path) -> list[dict[str, Any]]:
    """Every whole line. A job that was killed may have left half of one."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
