"""The `photons` kernel with its default settings, in histories a second. Each run is checked.

    python benchmarks/photons.py cpu
    python benchmarks/photons.py gpu

An entry is the median of five runs by the host's clock, from clearing the tally to its uncertainties.
"""

import statistics
import sys
import time

import numba
from common import load_kernel, note
from photons_bodies import IMPLANTS, body

from kernelsweep.device.arrays import to_host

kernel = load_kernel("photons")

# MC-GPU 1.3, capped at 48 registers, with 1e9 histories.
MC_GPU = {"H100": {"block": 1.13e9, "water": 1.99e9}, "H200": {"block": 1.21e9, "water": 1.96e9}}


def scenes():
    yield from ((name, name) for name in ("block", "water", "tg195"))
    yield from ((implant, body(implant)) for implant in IMPLANTS)
    yield "titanium screw, 512³", body("titanium screw", side=512)
    yield "steel ball, 100³, 140 keV", body("steel ball", side=100, energy_kev=140)
    pencil = body("gold seeds", energy_kev=662)
    pencil["source"]["half_tangents"] = [0, 0]
    yield "a pencil beam, 662 keV", pencil


def rate(backend, wait, scene, histories):
    axes = {name: axis.default for name, axis in kernel.schema.backends[backend].items()}
    axes |= {"scene": scene, "histories": histories}
    job = kernel.call("inputs", None, axes=axes)
    run, times = kernel.set_up(backend, job, axes), []
    for _ in range(6):
        wait()
        start = time.perf_counter()
        result = run.call()
        wait()
        times.append(time.perf_counter() - start)
    kernel.call("check", to_host(result), kernel.call("reference", job, axes=axes), axes=axes)
    return histories / statistics.median(times[1:])


def on_gpu():
    import cupy

    card, wait = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), cupy.cuda.Device().synchronize
    peer, pool = (
        next((rates for model, rates in MC_GPU.items() if model in card), {}),
        cupy.get_default_memory_pool(),
    )
    print(card)
    entries = [(name, scene, 10**9) for name, scene in scenes()]
    for name, scene, histories in entries + [
        (f"block, {n:.0e}", "block", n) for n in (10**6, 10**7, 5 * 10**9)
    ]:
        pool.free_all_blocks()
        before, found = pool.total_bytes(), rate("cuda", wait, scene, histories)
        size = (pool.total_bytes() - before) / 1e9
        ratio = f"{note(name, 'MC-GPU', found / peer[name]):6.2f}× MC-GPU" if name in peer else ""
        print(f"  {name:<28}{found / 1e9:7.2f}e9{size:7.2f} GB{ratio}", flush=True)


def on_cpu():
    for name, scene in scenes():
        found = rate("cpu", lambda: None, scene, 10**7 * numba.get_num_threads())
        print(f"  {name:<28}{found / numba.get_num_threads() / 1e6:7.2f}e6 for each core", flush=True)


if __name__ == "__main__":
    {"gpu": on_gpu, "cpu": on_cpu}[sys.argv[1]]()
