"""How long `kernelsweep report` takes, from the command's start to its end, on made-up studies."""

import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from synthetic import GPU, study_of

from kernelsweep.store import dataset

# The count of each axis's values. The first is the problem's size.
SHAPES = {
    "1 point": (1,),
    "1,000 points, 4 axes": (10, 5, 5, 4),
    "1,000 points, 1 problem": (1, 10, 10, 10),
    "100,000 points, 5 axes": (10, 10, 10, 10, 10),
    "102,400 points, 12 axes": (5, 5, 4, 4, 2, 2, 2, 2, 2, 2, 2, 2),
    "100,000 points, 1 problem": (1, 100, 100, 10),
    "100,000 points, 50,000 problems": (50_000, 2),
}


def points(shape):
    rng = np.random.default_rng(0)
    for size, *values in product(*map(range, shape)):
        items = 1024 * (2**size if shape[0] <= 20 else size + 1)
        slowness = np.prod([1 + 0.3 * (value - 1) ** 2 / 3**i for i, value in enumerate(values)])
        seconds = (4e-6 + 1e-10 * items) * slowness * rng.lognormal(0, 0.005)
        fields = GPU | {"work_items": items, "work_bytes": 8 * items, "work_flops": 2 * items}
        fields |= {"throughput": items / seconds, "bandwidth": 8 * items / seconds, "registers": 32}
        fields |= {
            "error": 1e-6 * rng.lognormal(),
            "sample_seconds": list(seconds * rng.lognormal(0, 0.01, 20)),
        }
        if shape[1:2] == (2,):
            fields |= {"rounds": list(seconds * rng.lognormal(0, 0.005, 5))}
        yield (
            {"size": items} | {f"axis_{i}": 32 * (value + 1) for i, value in enumerate(values)},
            seconds,
            fields,
        )


def main(folder):
    for number, (name, shape) in enumerate(SHAPES.items()):
        file = folder / str(number) / "study.nc"
        if not file.exists():
            dataset.write(study_of(points(shape)), file)
        times = []
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "kernelsweep", "report", file], check=True, capture_output=True
            )
            times.append(time.perf_counter() - start)
        size, figures = file.with_name("report.html").stat().st_size, len(list(file.parent.glob("*/*.svg")))
        print(
            f"{name:<32} {min(times):5.1f} to {max(times):4.1f} s, {size / 1e6:.1f} MB, {figures} figures",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
