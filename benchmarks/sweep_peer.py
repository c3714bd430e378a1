"""Kernel Tuner on the example `scale_add`, without verification. Prints its seconds and its winner as JSON.

python benchmarks/sweep_peer.py BACKEND GRID_AS_JSON
"""

import json
import sys
import time
from pathlib import Path

import kernel_tuner
import numpy as np

backend, grid = sys.argv[1], json.loads(sys.argv[2])
source = (Path(__file__).parents[1] / "examples/kernels/scale_add.cu").read_text()
source = (
    source[source.index("template") :].replace("BLOCK_SIZE", "block_size_x").replace("UNROLL", "unroll_by")
)
parameters = {"block_size_x": grid["block_size"], "items": grid["items"], "unroll_by": grid["unroll"]}
x, y = np.random.default_rng(0).random((2, grid["size"]), dtype=np.float32)
arguments = [np.zeros_like(x), x, y, np.float32(2), np.int32(x.size)]
start = time.perf_counter()
results, _ = kernel_tuner.tune_kernel(
    "scale_add<items>",
    source,
    x.size,
    arguments,
    parameters,
    grid_div_x=["block_size_x", "items"],
    lang=backend,
    quiet=True,
)
seconds, best = time.perf_counter() - start, min(results, key=lambda result: result["time"])
print(json.dumps({"seconds": seconds, "count": len(results), "winner": [best[name] for name in parameters]}))
