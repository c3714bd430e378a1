"""The points that a study's searches have tried. No plan names them, so they are read from the store."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.store import journal, listing
from kernelsweep.study.identity import Point, tabulate
from kernelsweep.study.lattice import Values
from kernelsweep.study.search import Searches


def tried(store: Path, searches: list[Searches]) -> list[list[list[Point]]]:
    """For each target's searches, and each goal of those."""
    stored = {key: axes for path in listing.shards(store) for key, axes in _axes(path)} if searches else {}
    return [each.tried(stored) for each in searches]


def listed(store: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest, with all that its searches have tried."""
    if not (searches := [Searches.model_validate(each) for each in manifest.get("searches", ())]):
        return manifest
    points = [point for own in tried(store, searches) for points in own for point in points]
    return manifest | tabulate(searches[0].kernel, points)


def _axes(path: Path) -> Iterator[tuple[str, Values]]:
    if path.suffix == journal.SUFFIX:
        try:
            return ((record["point_id"], record["axes"]) for record in journal.read(path))
        except FileNotFoundError:  # The job has just ended.
            path = path.with_suffix(".nc")
    from kernelsweep.store import dataset

    try:
        shard, columns = dataset.read_lean(path), {}
    except KernelsweepError:  # The plan sets it aside.
        return iter(())
    for name in dataset.axis_names(shard):
        declared = dataset.declared_values(shard, name)
        columns[name] = [declared.get(value, value) for value in dataset.axis_values(shard, name)]
    ids = shard.point_id.values.tolist()
    shard.close()
    return ((key, {name: column[i] for name, column in columns.items()}) for i, key in enumerate(ids))
