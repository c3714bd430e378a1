"""The `lbm` kernel beside lbmpy, in million cell updates a second. Each of our runs is checked.

    python benchmarks/lbm.py cpu
    python benchmarks/lbm.py gpu

An entry runs for at least a second, by the host's clock. Ours include turning the state into the answer.
"""

import itertools
import math
import sys
import time

import lbm_peer
from common import load_kernel, note

from kernelsweep.device.arrays import to_host

SECONDS = 1.0
kernel = load_kernel("lbm")

ENTRIES = {
    "regularised": {},
    "BGK": {"collision": "bgk"},
    "cavity": {"flow": "cavity"},
    "channel, sphere": {"flow": "channel", "obstacle": "sphere"},
    "channel, sphere, inflow": {"flow": "channel", "obstacle": "sphere", "boundary": "inflow"},
}
GPU_ENTRIES = ENTRIES | {"BGK, one step a pass": {"collision": "bgk", "steps_per_pass": 1}}


def clocked(call, wait, repeats=1):
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        result = call()
    wait()
    return time.perf_counter() - start, result


def peer_rate(call, wait, size):
    """`call` makes two steps."""
    call()
    repeats = math.ceil(1.1 * SECONDS / clocked(call, wait, 4)[0] * 4)
    return 2 * repeats * math.prod(size) / clocked(call, wait, repeats)[0] / 1e6


def our_rate(backend, wait, axes):
    """Longer and longer runs, until one lasts a second. The first may compile, and is left out."""
    axes = {name: axis.default for name, axis in kernel.schema.backends[backend].items()} | axes
    steps = 12
    for attempt in itertools.count():
        flow, run, result = kernel.call("inputs", None, axes=axes | {"steps": steps}), None, None
        run = kernel.set_up(backend, flow, axes)
        if backend == "cpu":  # Like the peer's, its memory has been touched before it is timed.
            run.reset()
            run.call()
        run.reset()
        seconds, result = clocked(run.call, wait)
        if attempt and seconds >= SECONDS:
            break
        if attempt:
            steps = 6 * math.ceil(steps * 1.3 * SECONDS / seconds / 6)
    error = kernel.call("check", to_host(result), kernel.call("reference", flow, axes=axes), axes=axes)
    if not error <= kernel.call("error_limit", axes=axes):
        raise SystemExit(f"{axes} has the error {error}")
    return flow.cells * flow.steps / seconds / 1e6


def compare(backend, wait, peers, sizes, entries, free=lambda: None):
    for size in sizes:
        print(f"\n{' x '.join(map(str, size))}")
        rates = {name: peer_rate(call, wait, size) for name, call in peers(size)}
        for name, rate in rates.items():
            print(f"  {'lbmpy, ' + name:<28}{rate:10,.0f}", flush=True)
        pulling = max(rate for name, rate in rates.items() if "AA" not in name)
        for name, axes in entries.items():
            free()
            rate = our_rate(backend, wait, axes | {"size": size})
            for peer, theirs in rates.items():
                note(f"{name}, {'x'.join(map(str, size))}", f"lbmpy, {peer}", rate / theirs)
            print(f"  {name:<28}{rate:10,.0f}{rate / pulling:7.2f}× lbmpy's best pull", flush=True)
        free()


if __name__ == "__main__":
    if sys.argv[1] == "gpu":
        import cupy

        print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
        sizes, pool = [(256,) * 3, (512,) * 3, (250, 300, 170)], cupy.get_default_memory_pool()
        compare(
            "cuda", cupy.cuda.Device().synchronize, lbm_peer.on_gpu, sizes, GPU_ENTRIES, pool.free_all_blocks
        )
    else:
        compare("cpu", lambda: None, lbm_peer.on_cpu, [(256,) * 3, (250, 300, 170), (64,) * 3], ENTRIES)
