"""What a store holds, read without building a dataset."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.store import addenda, journal
from kernelsweep.study.leaders import Stored

_FIELDS: dict[str, Any] = dict.fromkeys(("status", "device", "backend", "timer"), "")
_FIELDS |= dict.fromkeys(("seconds", "error", "wall_seconds"), math.nan)


def files(store: Path, prefix: str = "") -> list[Path]:
    """The shard files, and the journals of jobs that have not written theirs."""
    found = {
        path.stem: path for suffix in (journal.SUFFIX, ".nc") for path in store.glob(f"{prefix}*{suffix}")
    }
    return [found[stem] for stem in sorted(found)]


def newest(store: Path, prefix: str = "") -> dict[str, Stored]:
    """The newest record of each point."""
    entries = [entry for path in files(store, prefix) for entry in _entries(path)]
    records = dict(sorted(entries, key=lambda entry: entry[1].moment))
    for (point_id, moment), fields in addenda.read(store, prefix).items():
        if point_id in records and records[point_id].moment == moment:
            known = {name: value for name, value in fields.items() if name in Stored._fields}
            records[point_id] = records[point_id]._replace(**known)
    return records


def summarise(record: dict[str, Any]) -> Stored:
    moment = round(record["measured_at"] * 1e6)
    return Stored(moment, *(record.get(name, blank) for name, blank in _FIELDS.items()))


def _entries(path: Path) -> Iterable[tuple[str, Stored]]:
    if path.suffix == journal.SUFFIX:
        try:
            return [(record["point_id"], summarise(record)) for record in journal.read(path)]
        except FileNotFoundError:  # The job has just ended.
            path = path.with_suffix(".nc")
    import netCDF4

    try:
        shard = netCDF4.Dataset(path)
    except OSError as error:
        advice = "Restore it, or move it away to measure its points again"
        raise KernelsweepError(f"cannot read {path}: {error.strerror}. {advice}") from None
    with shard:
        shard.set_auto_mask(False)
        ids = shard["point_id"][:].tolist()
        columns = [
            shard[name][:].tolist() if name in shard.variables else [blank] * len(ids)
            for name, blank in _FIELDS.items()
        ]
        return zip(ids, map(Stored, shard["measured_at"][:].tolist(), *columns), strict=True)
