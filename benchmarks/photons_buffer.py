"""Hardware counters of whole runs of `photons` over the sizes of its buffer. Needs Nsight Compute.

    python benchmarks/photons_buffer.py

A study's counters replay each launch alone, which disturbs what the L2 cache keeps from one round to the
next. Here a run is one range.
"""

import csv
import subprocess
import sys
from collections import defaultdict

HISTORIES = 10**8
SIZES = [10**4, 10**5, 2 * 10**5, 3 * 10**5, 5 * 10**5, 10**6, 3 * 10**6, 10**7, 3 * 10**7, 10**8]
VARIANTS = [{"schedule": "persistent"}]
VARIANTS += [
    {"schedule": "buffer", "layout": layout, "buffer_size": n} for layout in ("soa", "aos") for n in SIZES
]
DRAM = "dram__bytes_read.sum", "dram__bytes_write.sum"
HITS, MISSES = "lts__t_sectors_lookup_hit.sum", "lts__t_sectors_lookup_miss.sum"
INSTRUCTIONS = "smsp__inst_executed.sum"


def watched():
    from common import load_kernel
    from cupy.cuda import runtime

    kernel = load_kernel("photons")
    axes = {name: axis.default for name, axis in kernel.schema.backends["cuda"].items()}
    job = kernel.call("inputs", None, axes=axes | {"histories": HISTORIES})
    for variant in VARIANTS:
        run = kernel.set_up("cuda", job, axes | variant)
        runtime.deviceSynchronize()
        runtime.profilerStart()
        run.call()
        runtime.deviceSynchronize()
        runtime.profilerStop()


def main():
    command = ["ncu", "--csv", "--print-units=base", "--replay-mode=app-range", "--clock-control=none"]
    command += ["--cache-control=none", f"--metrics={','.join([*DRAM, HITS, MISSES, INSTRUCTIONS])}"]
    done = subprocess.run([*command, sys.executable, __file__, "watched"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    ranges = defaultdict(dict)
    for row in csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')):
        ranges[row["ID"]][row["Metric Name"]] = float(row["Metric Value"].replace(",", ""))
    print(f"{'For each history':<32}{'DRAM bytes':>12}{'L2 hit rate':>13}{'Instructions':>14}")
    for variant, counted in zip(VARIANTS, ranges.values(), strict=True):
        moved, hit_rate = sum(map(counted.get, DRAM)), counted[HITS] / (counted[HITS] + counted[MISSES])
        name = " ".join(map(str, variant.values()))
        print(f"{name:<32}{moved / HISTORIES:12.0f}{hit_rate:13.0%}{counted[INSTRUCTIONS] / HISTORIES:14.0f}")


if __name__ == "__main__":
    watched() if sys.argv[1:] else main()
