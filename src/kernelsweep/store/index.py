"""What a store holds, read without building a dataset."""

from collections.abc import Iterator
from pathlib import Path

from kernelsweep.errors import KernelsweepError
from kernelsweep.store import journal


def files(store: Path, prefix: str = "") -> list[Path]:
    """The shard files, and the journals of jobs that have not written theirs."""
    found = {
        path.stem: path for suffix in (journal.SUFFIX, ".nc") for path in store.glob(f"{prefix}*{suffix}")
    }
    return [found[stem] for stem in sorted(found)]


def statuses(store: Path, prefix: str = "") -> dict[str, str]:
    """The newest status of each point."""
    entries = sorted(entry for path in files(store, prefix) for entry in _entries(path))
    return {point_id: status for _, point_id, status in entries}


def _entries(path: Path) -> Iterator[tuple[float, str, str]]:
    if path.suffix == journal.SUFFIX:
        try:
            yield from ((r["measured_at"], r["point_id"], r["status"]) for r in journal.read(path))
            return
        except FileNotFoundError:  # The job has just ended.
            path = path.with_suffix(".nc")
    import netCDF4

    try:
        shard = netCDF4.Dataset(path)
    except OSError as error:
        advice = "Restore it, or move it away to measure its points again"
        raise KernelsweepError(f"cannot read {path}: {error.strerror}. {advice}") from None
    with shard:
        yield from zip(shard["measured_at"][:] / 1e6, shard["point_id"][:], shard["status"][:], strict=True)
