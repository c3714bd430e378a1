"""A job's file in the store: a journal while the job runs, and netCDF once it has ended."""

from pathlib import Path

from kernelsweep.store import dataset, journal
from kernelsweep.study.identity import Point


def finish(path: Path, points: list[Point]) -> None:
    """Turns the journal at `path` into a dataset that stands on its own, with its axes."""
    records = journal.read(path)
    roles = dict.fromkeys(points[0].problem, "problem") | dict.fromkeys(points[0].tuning, "tuning")
    axes = {
        name: {"role": role, "values": [r["axes"][name] for r in records]} for name, role in roles.items()
    }
    labelled = dataset.label(dataset.from_records(records), [r["target"] for r in records], axes)
    dataset.write(labelled, path.with_suffix(".nc"))
    path.unlink()
