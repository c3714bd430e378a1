"""What is learned of a stored record later: its rematch and its counters. The record itself never changes."""

import time
import uuid
from pathlib import Path
from typing import Any

from kernelsweep.store import journal

Key = tuple[str, int]  # A point's id, and the moment of its record. A retry's record starts without addenda.


def new_file(store: Path, prefix: str) -> Path:
    return store / "addenda" / f"{prefix}{uuid.uuid4().hex[:8]}{journal.SUFFIX}"


def append(path: Path, fields: dict[Key, dict[str, Any]]) -> None:
    """As one line, so that a killed job leaves all of a rematch or none."""
    journal.append(path, {"at": time.time(), "records": [[*key, own] for key, own in fields.items()]})


def read(store: Path, prefix: str = "") -> dict[Key, dict[str, Any]]:
    """The newest value of each field."""
    lines = [line for path in store.glob(f"addenda/{prefix}*{journal.SUFFIX}") for line in journal.read(path)]
    merged: dict[Key, dict[str, Any]] = {}
    for line in sorted(lines, key=lambda line: line["at"]):
        for point_id, moment, fields in line["records"]:
            merged.setdefault((point_id, moment), {}).update(fields)
    return merged
