"""Configurations a minute beside Kernel Tuner, with nothing cached, and each winner's true rank by CUPTI.

python benchmarks/sweep.py [small] [large] [harness]
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import kernelsweep

HERE = Path(__file__).parent
KERNEL = HERE.parent / "examples/kernels/scale_add.py"
SIZE = 3 * 2**20
POWERS = [1, 2, 4, 8, 16]
GRIDS = {
    "small": {"block_size": [32, 64, 128, 192, 256, 384, 512, 1024], "items": POWERS, "unroll": POWERS},
    "large": {"block_size": list(range(32, 641, 32)), "items": list(range(1, 11)), "unroll": POWERS},
}
CACHES = ("XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
# The shell of each job notes when it begins and ends.
CLOCK = "date +%s.%N >> clock; trap 'date +%s.%N >> clock' EXIT"
CALL_SECONDS = 2e-4
NOTHING = f"""
from time import perf_counter
def inputs(rng, size: int): return 1
def reference(x): return 1
def cpu(x, n: int = 0):
    def run():
        end = perf_counter() + {CALL_SECONDS}
        while perf_counter() < end: pass
        return 1
    return run
"""
ROUNDS, LAUNCHES = 5, 20


def run(folder, *command):
    """The seconds from a process's start to its end, with empty caches, and its output."""
    environment = os.environ | {name: tempfile.mkdtemp(dir=folder) for name in CACHES}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - start, done.stdout


def ours(grid, cache="warm", built=False, backend="cuda", kernel=KERNEL):
    """The seconds of the whole command and of its measure jobs, the dataset, and the winner."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        target = {"backend": backend, "setup": CLOCK} | ({"arch": arch()} if built else {})
        measure = {"cache": cache, "shard_size": 2000}
        study = {"kernel": str(kernel), "targets": "t", "grid": {"size": SIZE} | grid, "measure": measure}
        (folder / "study.yaml").write_text(json.dumps({"targets": {"t": target}, "studies": {"s": study}}))
        if built:
            run(folder, "kernelsweep", "run", "study.yaml", "build")
        whole, _ = run(folder, "kernelsweep", "run", "study.yaml", "datasets")
        begun, ended = np.loadtxt(folder / "clock")[-2:]
        dataset = kernelsweep.open(folder / "results/s")
        assert (dataset.status == "ok").all(), set(dataset.message.values)
        settings = kernelsweep.best(folder / "results/s")
        return whole, ended - begun, dataset, tuple(settings.get(axis) for axis in grid)


def peer(grid, backend):
    with tempfile.TemporaryDirectory() as folder:
        whole, output = run(
            folder, sys.executable, str(HERE / "sweep_peer.py"), backend, json.dumps(grid | {"size": SIZE})
        )
    reply = json.loads(output.splitlines()[-1])
    return whole, reply["seconds"], tuple(reply["winner"])


def arch():
    from kernelsweep.device.nvml import sole_arch

    return sole_arch()


def true_seconds(grid):
    """Each configuration's median duration by CUPTI, warm, on the same arrays and in rounds."""
    import cupy
    import torch
    from common import load_kernel

    kernel = load_kernel(KERNEL).module
    x, y = cupy.asarray(kernel.inputs(np.random.default_rng(0), SIZE))
    out, settings = cupy.empty_like(x), list(itertools.product(*grid.values()))
    launches = [
        kernel.programs(block, items, unroll).bind(-(-x.size // (block * items)), block, out, x, y, 2, x.size)
        for block, items, unroll in settings
    ]
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _, launch, _ in itertools.product(range(ROUNDS), launches, range(LAUNCHES)):
            launch()
        cupy.cuda.runtime.deviceSynchronize()
    events = [each for each in profile.profiler.kineto_results.events() if "scale_add" in each.name()]
    durations = [each.duration_ns() / 1e9 for each in sorted(events, key=lambda each: each.start_ns())]
    rounds = np.reshape(durations, (ROUNDS, len(settings), LAUNCHES))
    return dict(zip(settings, np.median(rounds, axis=2).mean(axis=0), strict=True))


def pace(dataset):
    """The usual milliseconds from one point's record to the next."""
    return float(np.median(np.diff(np.sort(dataset.measured_at.values))) / np.timedelta64(1, "ms"))


def race(size):
    grid = GRIDS[size]
    count = len(list(itertools.product(*grid.values())))
    print(
        f"{count} configurations. Seconds, and configurations a minute, of the command and of the sweep in it"
    )
    winners = {}

    def show(name, whole, inner, winner, more=""):
        winners[name] = winner
        rates = "".join(f"{seconds:8.2f} {60 * count / seconds:7,.0f}" for seconds in (whole, inner))
        print(f"  {name:<28}{rates}  {more}", flush=True)

    for backend in ("nvcuda", "cupy") if size == "small" else ("nvcuda",):
        show(f"Kernel Tuner, {backend}", *peer(grid, backend))
    cases = {"kernelsweep": {}, "kernelsweep, after build": {"built": True}}
    for name, options in (
        cases | ({"kernelsweep, cold": {"cache": "cold"}} if size == "small" else {})
    ).items():
        whole, job, dataset, winner = ours(grid, **options)
        show(name, whole, job, winner, f"{pace(dataset):.1f} ms a point on {dataset.device.values[0]}")
    if size == "small":
        truth = true_seconds(grid)
        ranked = sorted(truth.values())
        print(
            f"By CUPTI: the best {ranked[0] * 1e6:.2f} µs, the median {statistics.median(ranked) * 1e6:.2f}"
        )
        for name, winner in winners.items():
            if "cold" not in name:
                behind, rank = truth[winner] / ranked[0] - 1, ranked.index(truth[winner]) + 1
                print(f"  {name:<28}chose {winner}: rank {rank}, {behind:+.2%}")


def harness():
    """On a GPU, a kernel with next to nothing to do: all of a point's time counts, sampling included."""
    from kernelsweep.device.nvml import has_gpu

    for cache in ("warm", "cold") if has_gpu() else ():
        dataset = ours({"size": [256], **GRIDS["small"]}, cache)[2]
        print(f"GPU, {cache}: {pace(dataset):.1f} ms a point")
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder, "nothing.py")
        kernel.write_text(NOTHING)
        dataset = ours({"n": list(range(200))}, backend="cpu", kernel=kernel)[2]
        calls = 2 + float(dataset.sample_seconds.count("sample").median())
        print(f"CPU, warm: {pace(dataset) - 1e3 * calls * CALL_SECONDS:.1f} ms a point, besides its calls")
        print(f"--help: {statistics.median(run(folder, 'kernelsweep', '--help')[0] for _ in range(9)):.2f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or [*GRIDS, "harness"]:
        harness() if part == "harness" else race(part)
