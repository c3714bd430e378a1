"""What a store holds, read without building a dataset."""

import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kernelsweep.store import addenda, arrays, listing
from kernelsweep.study.leaders import Stored

_FIELDS: dict[str, Any] = dict.fromkeys(("status", "device", "backend", "timer"), "")
_FIELDS |= dict.fromkeys(("seconds", "error", "wall_seconds", "compile_seconds"), math.nan) | {"versions": ""}


def newest(store: Path, prefix: listing.Prefix = "", damaged: list[Path] | None = None) -> dict[str, Stored]:
    """The newest record of each point. The files that cannot be read in full join `damaged`."""
    damaged = [] if damaged is None else damaged
    records: dict[str, Stored] = {}
    for path in listing.shards(store, prefix):
        for point_id, record in _entries(path, damaged):
            if point_id not in records or records[point_id].moment <= record.moment:
                records[point_id] = record
    return amended(records, store, prefix, damaged)


def amended(
    records: dict[str, Stored], store: Path, prefix: listing.Prefix, damaged: list[Path] | None = None
) -> dict[str, Stored]:
    """The same records, with their addenda."""
    for (point_id, moment), fields in addenda.read(listing.addenda(store, prefix), damaged):
        if point_id in records and records[point_id].moment == moment:
            known = {name: fields[name] for name in Stored._field_defaults if name in fields}
            records[point_id] = records[point_id]._replace(**known)
    return records


def summarise(record: dict[str, Any]) -> Stored:
    moment = round(record["measured_at"] * 1e6)
    return Stored(moment, *(record.get(name, blank) for name, blank in _FIELDS.items()))


def _entries(path: Path, damaged: list[Path]) -> Iterable[tuple[str, Stored]]:
    values = arrays.read(path, damaged, ("point_id", "measured_at", *_FIELDS)).values
    ids = values["point_id"].tolist()
    columns = [
        values[name].tolist() if name in values else [blank] * len(ids) for name, blank in _FIELDS.items()
    ]
    shared = [
        map(sys.intern, each) if blank == "" else each
        for each, blank in zip(columns, _FIELDS.values(), strict=True)
    ]
    return zip(ids, map(Stored, values["measured_at"].tolist(), *shared), strict=True)
