"""A worker's memory over 10,000 points, and the files that a study of so many leaves.

python benchmarks/endurance.py cpu|gpu
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import kernelsweep

POINTS = 10_000
METRICS = """

def metrics(result, xy):
    import os, sys, psutil

    device = 0
    if cupy := sys.modules.get("cupy"):
        free, total = cupy.cuda.runtime.memGetInfo()
        device = total - free
    return {"host": psutil.Process().memory_info().rss, "device": device, "pid": os.getpid()}
"""
GRIDS = {
    "cpu": f"{{size: {{from: 1, to: {POINTS // 2}, step: 1}}, in_place: [no, yes]}}",
    "gpu": f"{{size: {{from: 1, to: {POINTS // 4}, step: 1}}, block_size: [64, 128, 256, 512]}}",
}


def sweep(folder, target, measure):
    folder.mkdir()
    kernel = Path(__file__).parents[1] / "examples/kernels/saxpy.py"
    (folder / "k.py").write_text(kernel.read_text() + METRICS)
    study = f"{{kernel: k.py, targets: {target}, grid: {GRIDS[target]}, measure: {{cache: warm, {measure}}}}}"
    (folder / "study.yaml").write_text(f"studies: {{s: {study}}}")
    command = [sys.executable, "-m", "kernelsweep", "run", "study.yaml"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    dataset = kernelsweep.open(folder / "results/s").sortby("measured_at")
    assert (dataset.status == "ok").all()
    return dataset


def main(target, scratch):
    study = sweep(scratch / "one", target, f"shard_size: {POINTS}, leaders: 0")
    print(f"{POINTS:,} points in {len(set(study.metric_pid.values))} worker. Median MB of each tenth:")
    for place in ("host", "device")[: 1 + (target == "gpu")]:
        tenths = np.median(study[f"metric_{place}"].values.reshape(10, -1), axis=1)
        print(f"  {place:<7}", *(f"{each / 1e6:.1f}" for each in tenths), flush=True)
    sweep(scratch / "many", target, "")
    count = len(list((scratch / "many").rglob("*")))
    print(f"With the default jobs: {count} files and folders, one for {POINTS / count:.0f} points")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], Path(name))
