"""The files of a store, and the setting aside of damaged ones."""

import hashlib
import json
import uuid
from contextlib import suppress
from pathlib import Path

from kernelsweep.files import write_text
from kernelsweep.store import journal

Prefix = str | tuple[str, ...]

ADDENDA, DAMAGED = "addenda", "damaged"


def shards(store: Path, prefix: Prefix = "") -> list[Path]:
    """The shard files, and the journals of jobs that have not written theirs."""
    paths = _entries(store, prefix)
    found = {path.stem: path for suffix in (journal.SUFFIX, ".nc") for path in paths if path.suffix == suffix}
    return [found[stem] for stem in sorted(found)]


def addenda(store: Path, prefix: Prefix = "") -> list[Path]:
    return sorted(path for path in _entries(store / ADDENDA, prefix) if path.suffix == journal.SUFFIX)


def fingerprint(store: Path, prefix: Prefix = "") -> str:
    """Changes when a measurement is added, or a file is lost or cut short."""
    sizes = []
    for path in (*shards(store, prefix), *addenda(store, prefix)):
        with suppress(FileNotFoundError):
            sizes.append((path.name, path.stat().st_size))
    return hashlib.sha256(repr(sizes).encode()).hexdigest()


def set_aside(store: Path, path: Path) -> None:
    """Moves a file to `damaged/`. A journal's whole lines stay in the store, under a new name."""
    fresh = f"{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}"
    if path.suffix == journal.SUFFIX and (records := journal.read(path)):
        write_text(path.with_name(fresh), "".join(json.dumps(record) + "\n" for record in records))
    (store / DAMAGED).mkdir(exist_ok=True)
    aside = store / DAMAGED / path.name
    path.rename(aside.with_name(fresh) if aside.exists() else aside)


def _entries(folder: Path, prefix: Prefix) -> list[Path]:
    """Without the hidden files that a Mac puts beside each one that it copies."""
    paths = folder.iterdir() if folder.is_dir() else ()
    return [path for path in paths if path.name.startswith(prefix) and not path.name.startswith(".")]
