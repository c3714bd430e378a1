"""Reduces a store's files to one dataset, in a dask tree, with a row for every planned point."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from kernelsweep.errors import KernelsweepError
from kernelsweep.store import addenda, arrays, dataset, listing, retried, searched
from kernelsweep.store.arrays import Arrays
from kernelsweep.store.packed import Table
from kernelsweep.variables import ADDENDA, COUNTERS, FORMAT_VERSION, REMATCH, VARIABLES, Variable

FILES_A_LEAF = 64
BRANCHES = 64

_CONNECT_SECONDS = 10


class _Part(NamedTuple):
    records: Table
    rematches: Table
    counters: Table
    damaged: list[Path]


def aggregate(
    store: Path,
    manifest: dict[str, Any],
    processes: int = 1,
    scheduler: str = "",
    damaged: list[Path] | None = None,
) -> xr.Dataset:
    """`scheduler` is the address of a dask cluster. The files that cannot be read in full join `damaged`."""
    manifest = searched.listed(store, manifest)
    whole = _reduce(store.absolute(), processes, scheduler)
    if damaged is not None:
        damaged += whole.damaged
    ids = np.array(manifest["ids"], object)
    columns = whole.records.select(_standing(ids, whole.records, retried.read(store)))
    if len(whole.rematches.keys) or len(whole.counters.keys):
        keys = list(map(_key, ids, columns["measured_at"].unpacked(0).tolist()))
    else:
        keys = manifest["ids"]
    columns |= whole.rematches.select(keys) | whole.counters.select(keys)
    del keys
    width = max(1, *(each.width for each in columns.values()))
    variables, study = whole.records.variables | ADDENDA, {}
    for name in list(columns):
        values = columns.pop(name).unpacked(width)
        if name in VARIABLES or name in ADDENDA or not np.isnan(values).all():
            study[name] = dataset.described(variables[name], values)
    if (missing := study["status"].values == "").any():
        for name, text in {"status": "pending", "message": "not measured yet"}.items():
            texts = np.where(missing, np.array(text, object), study[name].values)
            study[name] = dataset.described(variables[name], texts)
    attributes = {key: manifest[key] for key in ("study", "kernel", "kernel_digest")}
    attributes |= {key: json.dumps(manifest[key]) for key in ("focus", "question", "recipe")}
    attributes["format_version"] = FORMAT_VERSION
    measured = xr.Dataset(study, {"point_id": dataset.described(arrays.POINT_ID, ids)}, attributes)
    return dataset.label(measured, manifest["targets"], manifest["axes"])


def _standing(ids: np.ndarray, records: Table, given_up: dict[str, int]) -> np.ndarray:
    """With a blank for each point whose record a retry has yet to replace."""
    ages = zip(records.keys, records.ages, strict=True) if given_up else ()
    stale = {key for key, age in ages if age <= given_up.get(key, -1)}
    return np.array(["" if key in stale else key for key in ids], object) if stale else ids


def _reduce(store: Path, processes: int, scheduler: str) -> _Part:
    shards, added = listing.shards(store), listing.addenda(store)
    count = max(1, -(-max(len(shards), len(added)) // FILES_A_LEAF))
    if count == 1 and not scheduler:
        return _read(shards, added)
    import dask

    level = [dask.delayed(_read, traverse=False)(shards[i::count], added[i::count]) for i in range(count)]
    while len(level) > BRANCHES:
        level = [dask.delayed(_merge)(level[i : i + BRANCHES]) for i in range(0, len(level), BRANCHES)]
    if scheduler:
        with _client(scheduler) as client:
            return _merge(client.compute(level, sync=True))
    kind = "processes" if processes > 1 else "synchronous"
    return _merge(dask.compute(*level, scheduler=kind, num_workers=processes, chunksize=1))


def _client(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KernelsweepError(f"cannot reach the dask scheduler at {address}: {error}") from None


def _read(shards: list[Path], added: list[Path]) -> _Part:
    damaged: list[Path] = []
    tables = [_of_shard(arrays.of_records([]))]
    for path in shards:
        if not path.parent.is_dir():
            raise KernelsweepError(f"dask's workers must see {path.parent}")
        tables.append(_of_shard(arrays.read(path, damaged)))
    lines = addenda.lines(added, damaged)
    return _Part(
        Table.newest(tables).shared(), _of_addenda(lines, REMATCH), _of_addenda(lines, COUNTERS), damaged
    )


def _of_shard(found: Arrays) -> Table:
    return Table.of(found.values.pop("point_id"), found.values["measured_at"], found)


def _of_addenda(lines: list[dict[str, Any]], variables: dict[str, Variable]) -> Table:
    own = [
        (line["at"], *each) for line in lines for each in line["records"] if variables.keys() & each[2].keys()
    ]
    keys = np.array([_key(point_id, moment) for _, point_id, moment, _ in own], object)
    values = {
        name: arrays.column(each, [row[3].get(name) for row in own]) for name, each in variables.items()
    }
    return Table.newest([Table.of(keys, np.array([row[0] for row in own]), Arrays(values, variables))])


def _key(point_id: str, moment: int) -> str:
    return f"{point_id} {moment}"


def _merge(parts: Sequence[_Part]) -> _Part:
    """A retry appends, and the newest record of a point wins."""
    records, rematches, counters, damaged = zip(*parts, strict=True)
    paths = [path for each in damaged for path in each]
    return _Part(Table.newest(records), Table.newest(rematches), Table.newest(counters), paths)
