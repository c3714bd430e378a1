"""Planning, a run with nothing to do, and aggregation, on stores of made-up records in real shard files.

python benchmarks/scale.py [FOLDER] keeps the stores in FOLDER for the next time.
"""

import json
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from synthetic import GPU, record

from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.store import addenda, index, shard
from kernelsweep.study.document import Document
from kernelsweep.study.leaders import rematches_due

KERNEL = """
from typing import Literal

def inputs(rng, size: int = 1):
    return rng.random(size)

def cuda(x, block: int = 32, tile: int = 1, layout: Literal["aos", "soa"] = "aos", tolerance: float = 0.1):
    return lambda: x
"""
CONFIG = """
{extra}
studies:
  s:
    kernel: k.py
    targets: gpu
    grid:
      size: {{from: 1000, to: {problems}000, step: 1000}}
      block: {{from: 32, to: 320, step: 32}}
      tile: [1, 2, 4, 8, 16]
      layout: [aos, soa]
      tolerance: [0.1, 0.01, 0.001, 0.0001, 0.00001]
    where: [block * tile <= 8192]
"""
VARIANTS = 500
FACTS = GPU | {
    "stop_reason": "converged",
    "work_unit": "values",
    "work_precision": "float32",
    "registers": 32,
}
FACTS["versions"] = "driver 580.95.05, CUDA 13.0, python 3.11.7, kernelsweep 0.1.0, numpy 2.4.0, numba 0.64.0"

RUN = [sys.executable, "-m", "kernelsweep", "run", "study.yaml", "datasets"]
STEP = [sys.executable, "-m", "kernelsweep.pipeline.steps", "aggregate", "results", "s", "2"]
OURS = """
import json, pathlib, sys
from kernelsweep.store import aggregate, dataset
store = pathlib.Path("results/s/store")
whole = aggregate.aggregate(store, json.loads((store / "manifest.json").read_bytes()), 2, *sys.argv[1:])
dataset.write(whole, pathlib.Path("ours.nc"))
"""
# By default it keeps 128 files open, and takes five times as long.
PEER = """
import resource, xarray
resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
xarray.set_options(file_cache_maxsize=4000)
options = {"combine": "nested", "concat_dim": "point", "coords": "minimal", "compat": "override"}
xarray.open_mfdataset("results/s/store/*.nc", engine="netcdf4", **options).load(scheduler="synchronous")
"""


def configure(points, extra=""):
    Path("k.py").write_text(KERNEL)
    Path("study.yaml").write_text(CONFIG.format(problems=points // VARIANTS, extra=extra))


def fill(job):
    """What the job would leave in the store."""
    rng, store, records = np.random.default_rng(int(job.points[0].id, 16)), Path("results/s/store"), []
    for point in job.points:
        size, block, tile, layout, tolerance = (
            point.axes[name] for name in ("size", "block", "tile", "layout", "tolerance")
        )
        slowness = (1 + (block / 200 - 1) ** 2) * (1 + 1 / tile) * (1 + (layout == "aos")) * tolerance**-0.05
        seconds = (4e-6 + 1e-10 * size) * slowness * rng.lognormal(0, 0.005)
        fields = {"work_items": size, "work_bytes": 8 * size, "throughput": size / seconds}
        fields |= {name: rng.random() / 100 for name in ("setup_seconds", "fetch_seconds", "wall_seconds")}
        fields |= {"bandwidth": 8 * size / seconds, "error": tolerance * rng.random(), "target": "gpu"}
        fields |= {"sample_seconds": (seconds * rng.lognormal(0, 0.01, 20)).tolist(), "axes": point.axes}
        records.append(record(point.id, seconds, at=rng.random(), **FACTS, **fields))
    store.mkdir(parents=True, exist_ok=True)
    (path := store / f"{job.prefix}0.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    shard.finish(path, job.points)


def hold_rematches(job, stored):
    rng, store = np.random.default_rng(0), Path("results/s/store")
    path = addenda.new_file(store, job.prefix)
    for leaders in (
        due for each in job.contests for due in rematches_due(each, stored, job.measure, job.question)
    ):
        fields = {}
        for point in leaders:
            rounds = stored[point.id].seconds * rng.lognormal(0, 0.005, 5)
            held = {"rematch_round_seconds": rounds.tolist(), "rematch_seconds": np.median(rounds)}
            fields[point.id, stored[point.id].moment] = held | {"rematch_id": leaders[0].id}
        addenda.append(path, fields)


def timed(what, command):
    """Prints and gives the seconds. The memory is the most that all its processes held at once."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.05)
        log.seek(0)
        assert process.returncode == 0, log.read().decode()
    seconds = time.perf_counter() - start
    print(f"  {what:<52}{seconds:6.1f} s {peak / 1e9:5.2f} GB", flush=True)
    return seconds


def on_a_cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        timed(
            "the same on `distributed` (the client's memory)",
            [sys.executable, "-c", OURS, cluster.scheduler_address],
        )


def study(points):
    print(f"{points:,} points", flush=True)
    configure(points)
    timed("plan (a dry run), with nothing stored", [*RUN, "-n", "--config", "tag=empty"])
    if not Path("filled").exists():
        jobs = Sweep(Document.read(Path("study.yaml")), {}, None).plans["s"].measures
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(fill, [job.shard for job in jobs if job.shard.points]))
        stored = index.newest(Path("results/s/store"))
        for job in jobs:
            hold_rematches(job.shard, stored)
        Path("filled").touch()
        del jobs, stored
    print(f"  {len(list(Path('results/s/store').glob('*.nc'))):,} shard files")
    Path("results/.work/seals/s/basis.json").unlink(missing_ok=True)
    timed("a run that reads the store and aggregates", RUN)
    timed("a run with nothing to do", RUN)
    timed("the aggregate step, with points.csv and the findings", STEP)
    ours = timed("shard files to study.nc", [sys.executable, "-c", OURS])
    on_a_cluster()
    peer = timed("open_mfdataset(...).load(), which writes nothing", [sys.executable, "-c", PEER])
    print(f"  {peer / ours:.1f} times as fast as open_mfdataset", flush=True)


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        for count in map(int, sys.argv[2:] or (100_000, 1_000_000)):
            folder = Path(sys.argv[1] if sys.argv[1:] else scratch, str(count))
            folder.mkdir(parents=True, exist_ok=True)
            with chdir(folder):
                study(count)
