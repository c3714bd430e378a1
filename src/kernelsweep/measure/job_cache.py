"""Where a job keeps its compiled programs."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kernelsweep.device.cubin import cache
from kernelsweep.device.packs import Packs
from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Shard

_LOOSE = "KERNELSWEEP_JOB_CACHE"
_CUPY, _MOST_OF_CUPY = "cupy", 500


@contextmanager
def job_cache(shard: Shard) -> Iterator[None]:
    """What the job's processes compile in this block goes to the node's own disk, and then into packs.

    That takes few files on the shared one, and needs no home, which a node may be unable to write to.
    """
    with tempfile.TemporaryDirectory(prefix="kernelsweep-", ignore_cleanup_errors=True) as scratch:
        loose = Path(scratch)
        os.environ[_LOOSE] = scratch
        os.environ.setdefault("CUPY_CACHE_DIR", str(loose / _CUPY))
        packs = Packs(Folders(shard.root).compiled, loose)
        if shard.backend == "cuda":
            packs.unpack(_CUPY)
        try:
            yield
        finally:
            with suppress(OSError):
                for folder in loose.iterdir():
                    # Every job unpacks all of CuPy's, so only so many are kept.
                    if folder.name != _CUPY or len(list(folder.iterdir())) <= _MOST_OF_CUPY:
                        packs.pack(folder.name)


def use_job_cache(shard: Shard) -> None:
    if loose := os.environ.get(_LOOSE):
        cache.folder = Path(loose)
        cache.packs = Packs(Folders(shard.root).compiled.resolve(), cache.folder)
