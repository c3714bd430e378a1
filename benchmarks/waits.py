"""What a user waits for, from start to end: `solve` as a command and from Python, with its files.

    python benchmarks/waits.py cpu|gpu [KERNEL...]

*First* is the command with nothing compiled, and *again* the same command once more; both write netCDF.
In Python, the *first call* includes the imports, and the *second call* is in the same process.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import yaml
from common import KNOT, subdivided
from photons_bodies import body

from kernelsweep.device.nvml import has_gpu

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "kernelsweep"]
CALLS = """
import json, sys, time
moments = [time.perf_counter()]
import kernelsweep
for _ in range(2):
    kernelsweep.solve(sys.argv[1], target=sys.argv[2], **dict(each.split("=") for each in sys.argv[3:]))
    moments.append(time.perf_counter())
print(json.dumps([moments[1] - moments[0], moments[2] - moments[1]]))
"""
# A tiny, an odd and a large problem, and then files as users have them.
CASES = {
    "volume": ["size=1", "mesh=sphere size=1000003", "size=3e7", "mesh=part.stl", "mesh=part.obj"],
    "lbm": [
        "size=4 steps=1",
        "flow=cavity size=101x67x33 steps=201",
        "size=320 steps=20",
        "flow=channel boundary=inflow obstacle=wing.npy steps=100",
    ],
    "photons": ["histories=1", "scene=tg195 histories=1000003", "histories=5e7", "scene=chest.yaml"],
    "barnes_hut": ["size=2", "particles=chains size=54321", "size=3e6", "particles=beads.csv"],
    "collisions": [
        "size=1",
        "size=54321 steps=101 radius_spread=3",
        "size=3e7",
        "discs=grains.csv steps=10",
    ],
}


def write_inputs():
    rng, mesh = np.random.default_rng(7), subdivided(KNOT, 1e6)
    for name in "part.stl", "part.obj":
        mesh.export(name)
    z, y, x = np.ogrid[:60, :90, :250]
    np.save("wing.npy", (np.hypot((x - 80) / 40, (y - 45 + (x - 80) / 8) / 5) < 1) & (z < 45))
    scene = body("steel ball", side=200, energy_kev=80)
    np.save("chest.npy", scene["voxels"])
    scene |= {"voxels": "chest.npy", "voxel_size_mm": list(map(float, scene["voxel_size_mm"]))}
    Path("chest.yaml").write_text(yaml.safe_dump(scene))
    options = {"delimiter": ",", "comments": "", "fmt": "%.9g"}
    np.savetxt("beads.csv", rng.normal(size=(500_000, 6)), header="x,y,z,mx,my,mz", **options)
    radii = rng.uniform(2e-4, 4e-4, (10**6, 1))
    discs = np.hstack(
        [rng.uniform(-0.99, 0.99, (10**6, 2)), 0.1 * radii * rng.normal(size=(10**6, 2)), radii]
    )
    np.savetxt("grains.csv", discs, header="x,y,vx,vy,r", **options)


def timed(*command):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)}\n{done.stderr}")
    return time.perf_counter() - start, done.stdout


def forget_compiled():
    folder = tempfile.mkdtemp(dir=Path.cwd())
    for name in "XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH":
        os.environ[name] = folder


def solves(target, kernels):
    print(f"{'Seconds':<70}{'first':>7}{'again':>7}{'first call':>12}{'second call':>13}")
    for kernel in kernels:
        for case in CASES[kernel]:
            forget_compiled()
            command = [*COMMAND, "solve", kernel, *case.split(), "--target", target, "-o", "answer.nc"]
            first, again = (timed(*command)[0] for _ in range(2))
            calls = json.loads(timed(sys.executable, "-c", CALLS, kernel, target, *case.split())[1])
            print(
                f"{kernel + ' ' + case:<70}{first:7.1f}{again:7.1f}{calls[0]:12.2f}{calls[1]:13.3f}",
                flush=True,
            )


def workflow():
    """The demo, and the plan of each full-size study."""
    demo = [*COMMAND, "run", str(ROOT / "config/config.yaml")]
    commands = {
        "kernels": [*COMMAND, "kernels"],
        "the demo's dry run": [*demo, "-n"],
        "the demo": demo,
        "the demo, with nothing to do": demo,
        "status": [*COMMAND, "status"],
        "the demo's report": [*COMMAND, "report", "results/volume_demo"],
    }
    for kernel in CASES:
        study = str(ROOT / f"config/studies/{kernel}.yaml")
        commands[f"the dry run of {kernel}.yaml"] = [*COMMAND, "run", study, "-n"]
    for name, command in commands.items():
        print(f"{name:<70}{timed(*command)[0]:7.1f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        solves(sys.argv[1], sys.argv[2:] or CASES)
        if not sys.argv[2:] and has_gpu() == (sys.argv[1] == "gpu"):  # The demo takes a GPU if it can.
            workflow()
