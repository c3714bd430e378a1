"""What is learned of a stored record later: its rematch and its counters. The record itself never changes."""

import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.store import journal, listing

Key = tuple[str, int]  # A point's id, and the moment of its record. A retry's record starts without addenda.


def new_file(store: Path, prefix: str) -> Path:
    return store / listing.ADDENDA / f"{prefix}{uuid.uuid4().hex[:8]}{journal.SUFFIX}"


def append(path: Path, fields: dict[Key, dict[str, Any]]) -> None:
    """As one line, so that a killed job leaves all of a rematch or none."""
    journal.append(path, {"at": time.time(), "records": [[*key, own] for key, own in fields.items()]})


def lines(paths: list[Path], damaged: list[Path] | None) -> list[dict[str, Any]]:
    """The oldest first."""
    return sorted(
        (line for path in paths for line in journal.read(path, damaged)), key=lambda line: line["at"]
    )


def read(paths: list[Path], damaged: list[Path] | None) -> Iterator[tuple[Key, dict[str, Any]]]:
    for line in lines(paths, damaged):
        yield from (((point_id, moment), fields) for point_id, moment, fields in line["records"])
