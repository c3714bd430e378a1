"""Every variant of the built-in kernels against its reference, and on a GPU under compute-sanitizer.

    python benchmarks/variants.py [KERNEL...]

It runs variants.yaml with results/ under the current folder, so a second run measures only what is new. Then
each tool of the sanitizer watches one solve of each GPU point, with no memory pool, so that each array has
its own bounds. The exit status is 1 unless every point is ok and every tool is silent.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import yaml

import kernelsweep
from kernelsweep.analysis.results import Results
from kernelsweep.device.cores import available_cores

CONFIG, TAG = Path(__file__).with_suffix(".yaml"), "variants"
TOOLS = "memcheck", "racecheck", "synccheck", "initcheck"
SOLVES = """
import json, sys, cupy, kernelsweep
from kernelsweep.device.cubin import cache
from kernelsweep.device.packs import Packs
from kernelsweep.study.folders import RESULTS, Folders
cache.packs = Packs(Folders(RESULTS / sys.argv[1]).compiled, cache.folder)
cupy.cuda.set_allocator(None)
for axes in json.load(sys.stdin):
    print(axes, flush=True)
    kernelsweep.solve(sys.argv[2], target="gpu", **axes)
"""


def checked(name):
    """The count of points that are not ok, and the axes of the GPU's that are."""
    run = [sys.executable, "-m", "kernelsweep", "run", CONFIG, "datasets"]
    subprocess.run([*run, "--config", f"study={name}", f"tag={TAG}"], check=True)
    results = Results(kernelsweep.open(Path("results", TAG, name)))
    bad = [row for row in results.rows if row["status"] != "ok"]
    for row in bad:
        print(f"{row['status']}: {row['solve_command']}\n  {row['message']}")
    return len(bad), [
        results.typed({axis: row[axis] for axis in results.problem_axes}) | results.settings(row)
        for row in results.rows
        if (row["status"], row["backend"]) == ("ok", "cuda")
    ]


def complains(tool, name, points):
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", sys.executable, "-c", SOLVES]
    done = subprocess.run([*command, TAG, name], input=json.dumps(points), capture_output=True, text=True)
    if done.returncode:
        print(f"{tool} on {name}, each finding after its point:\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode != 0


def main(names):
    lines, faults = [], 0
    for name in names or yaml.safe_load(CONFIG.read_bytes())["studies"]:
        bad, points = checked(name)
        shares = min(len(points), -(-available_cores() // len(TOOLS)))
        with ThreadPoolExecutor(available_cores()) as pool:
            parts = product(TOOLS, range(shares))
            runs = [pool.submit(complains, tool, name, points[i::shares]) for tool, i in parts]
        loud = sum(run.result() for run in runs)
        lines.append(f"{name}: {bad} points not ok; {len(points)} sanitised, with {loud} complaints")
        faults += bad + loud
    print(*lines, sep="\n")
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
