"""What the rules run: `python -m kernelsweep.pipeline.steps STEP ARGUMENTS...`."""

import atexit
import fcntl
import gc
import math
import os
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from kernelsweep.errors import KernelsweepError, NodeFault, OutOfTime
from kernelsweep.files import read_json, write_json, write_text
from kernelsweep.pipeline import outcomes, runs, slurm
from kernelsweep.report import bundle
from kernelsweep.startup import collect_rarely, hidden
from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Shard

_CLOSING_SECONDS = 15  # For the shard file and the packs, before SLURM would end the job.


def build(shard_file: str, marker: str, cores: str, place: str) -> None:
    from kernelsweep.measure.build import build
    from kernelsweep.measure.devices import require_cuda_packages
    from kernelsweep.measure.job_cache import job_cache

    require_cuda_packages("numba_cuda")
    shard = _begin(shard_file, place)
    with job_cache(shard):
        rows = build(shard, shard.points, str(shard.arch), int(cores))
    write_json(Path(marker), rows)


def measure(shard_file: str, marker: str, cores: str, mebibytes: str, place: str) -> None:
    """The marker is the rule's only output, because Snakemake deletes the outputs of a job that fails."""
    from kernelsweep.measure.job_cache import job_cache
    from kernelsweep.pipeline import measuring

    shard = _begin(shard_file, place)

    def deadline() -> float:
        return slurm.own_deadline() - _CLOSING_SECONDS if place == "scheduled" else math.inf

    with job_cache(shard):
        if shard.profile:
            measuring.profile(shard)
        else:
            measuring.measure(shard, int(cores), float(mebibytes) * 2**20, deadline)
    write_json(Path(marker), {})


def _begin(shard_file: str, place: str) -> Shard:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that the job clears up.
    if place != "scheduled":  # Another run in this folder may be measuring on this machine.
        with suppress(OSError):
            fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)
    return Shard.model_validate_json(Path(shard_file).read_bytes())


def aggregate(root: str, study: str, cores: str, scheduler: str = "") -> None:
    from kernelsweep.analysis.results import Results
    from kernelsweep.pipeline.basis import Basis
    from kernelsweep.report.findings import tell
    from kernelsweep.report.outputs import write_answers
    from kernelsweep.store import dataset, listing
    from kernelsweep.store.aggregate import aggregate
    from kernelsweep.store.table import write_points

    folders, damaged = Folders(Path(root)), list[Path]()
    manifest, files = read_json(folders.manifest(study)), listing.fingerprint(folders.store(study))
    run, digest, study_nc = manifest["run"], manifest["digest"], folders.dataset(study)
    whole = aggregate(folders.store(study), manifest, int(cores), scheduler, damaged)
    del manifest
    with ThreadPoolExecutor(1) as beside:  # netCDF lets go of the interpreter while it writes.
        written = beside.submit(dataset.write, whole, study_nc)
        write_points(whole, study_nc.with_name("points.csv"))
        results = Results(whole)
        story = tell(results)
        write_answers(results, story, study_nc.parent)
        written.result()
    write_json(folders.summary(study), story.summary())
    # The next plan does not read all of a shard file, and so may not see what is wrong with it.
    for path in (each for each in damaged if each.suffix == ".nc"):
        listing.set_aside(folders.store(study), path)
    if folders.seal(study, run).exists() and not damaged and "pending" not in results.counts:
        Basis(run=run, digest=digest, files=files, counts=Counter(whole.target.values)).save(folders, study)


def report(root: str, study: str) -> None:
    bundle.start()
    from kernelsweep.analysis.results import Results
    from kernelsweep.report.findings import tell
    from kernelsweep.report.page import write_report
    from kernelsweep.store import dataset

    folders = Folders(Path(root))
    results = Results(dataset.read_lean(folders.dataset(study)))
    write_report(results, tell(results), folders.report(study))


def index(root: str) -> None:
    """Links every study that has a report, whichever config it came from."""
    from kernelsweep.report.render import render

    folders = Folders(Path(root))
    names = sorted(path.parent.name for path in folders.root.glob("*/report.html"))
    studies = {name: read_json(folders.summary(name)) for name in names if folders.summary(name).exists()}
    write_text(folders.index, render("index.html", studies=studies))


def _end_with(owner: int) -> None:
    """A step that outlived a killed run would get in the way of the next."""
    born = runs.birth(owner)
    while born >= 0 and runs.birth(owner) == born:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


def _main(step: str, *arguments: str) -> None:
    collect_rarely()
    atexit.register(gc.freeze)  # Spares the last collection.
    if arguments[-1] != "scheduled" and (owner := os.environ.get(runs.OWNER)):
        threading.Thread(target=_end_with, args=[int(owner)], daemon=True).start()
    try:
        with hidden("dask.array"):
            globals()[step](*arguments)
    except OutOfTime:
        print("The job's `runtime` is nearly over. What was measured is kept.")
        sys.exit(outcomes.OUT_OF_TIME)
    except (KernelsweepError, OSError) as error:
        with suppress(OSError):  # The log may be on the disk that is full.
            print(f"error: {error}", file=sys.stderr)
        sys.exit(outcomes.NODE_FAULT if isinstance(error, NodeFault) else 1)
    except KeyboardInterrupt:
        sys.exit("Interrupted. What was measured is kept, and the next run goes on from there.")


if __name__ == "__main__":
    _main(*sys.argv[1:])
