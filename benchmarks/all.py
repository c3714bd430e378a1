"""Every kernel beside its peers and ceilings, then what a user waits for, and last the ratios, worst first.

    python benchmarks/all.py [cpu|gpu] [KERNEL...]

By default it takes both back ends, or the CPU where there is no GPU. Each benchmark has its own process. One
that fails, or lacks its peer, is named at the end, and makes the exit status 1.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import RATIOS

from kernelsweep.device.nvml import has_gpu

KERNELS = ["volume", "lbm", "photons", "barnes_hut", "collisions"]
MODES = {("volume", "cpu"): ["cpu", "files"], ("barnes_hut", "cpu"): ["fmm3dpy"]}
MODES |= {("barnes_hut", "gpu"): ["gpu", "jaxfmm"]}


def commands(targets, kernels):
    for target in targets:
        for kernel in kernels or KERNELS:
            yield from ((target, kernel, [mode]) for mode in MODES.get((kernel, target), [target]))
        yield target, "waits", [target, *kernels]


def against_the_best(rows):
    """Each case once, beside the rival that it leads by least."""
    least = {}
    for ratio, case, rival in sorted(rows):
        least.setdefault(case, f"{ratio:8.2f}×  {case:<64}{rival}")
    return least.values()


def main(words, scratch):
    if unknown := set(words) - {"cpu", "gpu", *KERNELS}:
        raise SystemExit(f"unknown: {', '.join(unknown)}\n{__doc__}")
    targets = [each for each in ("gpu", "cpu") if each in words] or ["gpu"] * has_gpu() + ["cpu"]
    rows, failed = {False: [], True: []}, []
    for target, name, arguments in commands(targets, [each for each in KERNELS if each in words]):
        print(f"\n## {(title := ' '.join([f'{name}.py', *arguments]))}", flush=True)
        (file := scratch / "ratios").write_text("")
        command = [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]
        if subprocess.run(command, env=os.environ | {RATIOS: str(file)}).returncode:
            failed.append(title)
        for ceiling, case, rival, ratio in map(json.loads, file.read_text().splitlines()):
            rows[ceiling].append((ratio, f"{target} {name}: {case}", rival))
    print("\n## Our speed over the best peer's", *against_the_best(rows[False]), sep="\n")
    print("\n## Our speed over a ceiling's", *against_the_best(rows[True]), sep="\n")
    return f"\nNot complete: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[1:], Path(folder)))
