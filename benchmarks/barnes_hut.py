"""The `barnes_hut` kernel beside its peers, at equal error: tree, forces, torques and energy.

    python benchmarks/barnes_hut.py gpu        # sizes and inputs, the direct sum, and ESPResSo's figures
    python benchmarks/barnes_hut.py jaxfmm     # needs jaxfmm and jax with CUDA
    python benchmarks/barnes_hut.py fmm3dpy    # on the CPU; needs fmm3dpy

Errors are relative L2 on the first 2,000 particles against a float64 direct sum. Each run must meet them.
"""

import statistics
import sys
import time
from functools import cache

import barnes_hut_peers as peers
import numba
import numpy as np
from common import load_kernel, note, timing

from kernelsweep.device.arrays import to_host

kernel = load_kernel("barnes_hut").module

ERRORS = {"loose": (1e-3, 1e-2), "tight": (1e-4, 1.5e-3)}  # Of force and torque.
# ESPResSo 4.2.2 at its best settings on an H200, in milliseconds. At 1e6 an H100 is within 2% of it.
ESPRESSO = {
    ("random", 10**6): {"loose": 39.1, "tight": 163},
    ("aligned", 10**6): {"loose": 25.5, "tight": 56.6},
    ("random", 10**5): {"loose": 5.6, "tight": 23.5},
    ("aligned", 10**5): {"loose": 3.1, "tight": 7.3},
    ("aligned", 10**4): {"loose": 1.5, "tight": 2.5},
}


@cache
def problem(name, size):
    system = kernel.inputs(np.random.default_rng(1), name, size)
    return system, kernel.results.expect(system, np.arange(min(size, 2000))).outcomes


def errors(force, torque, exact):
    pairs = (force, exact[:, :3]), (torque, exact[:, 3:6])
    return [
        np.linalg.norm(np.asarray(found[: len(right)]) - right) / np.linalg.norm(right)
        for found, right in pairs
    ]


def meets(found, level):
    return all(error <= bound for error, bound in zip(found, ERRORS[level], strict=True))


def ours(set_up, name, size, level, **axes):
    system, exact = problem(name, size)
    start = time.perf_counter()
    run = set_up(system, *ERRORS[level], **axes)
    seconds, result = time.perf_counter() - start, to_host(run.call())
    kernel.results.require_whole(result)
    found = errors(result.outcomes[:, :3], result.outcomes[:, 3:6], exact)
    assert meets(found, level), found
    return run, f"{name:<10}{size:>9} {level:<8}{found[0]:8.1e}{found[1]:8.1e}  set-up {seconds:5.2f} s"


def clocked(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        outcome = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), outcome


@cache
def gpu():
    from kernelsweep.device.gpu import Gpu

    device = Gpu()
    print(device.name)
    return device


def on_gpu():
    cases = [*ESPRESSO, ("random", 10**4), ("clustered", 10**6), ("chains", 10**6), ("clustered", 314_159)]
    for name, size in [*cases, ("random", 10**7), ("clustered", 10**7)]:
        for level in ERRORS:
            before = gpu().held_bytes()
            run, line = ours(kernel.cuda, name, size, level)
            held, ms = (gpu().held_bytes() - before) / size, 1e3 * timing(gpu(), run.call)[0]
            peer = ESPRESSO.get((name, size), {}).get(level)
            gain = peer and note(f"{name}, {size:,}, {level}", "ESPResSo", peer / ms)
            print(
                f"{line}{held:5.0f} B{ms:9.3f} ms" + (f"{gain:6.1f}× ESPResSo" if gain else ""),
                flush=True,
            )
            del run
    for size in 10**3, 10**4, 10**5:
        run, line = ours(kernel.cuda, "random", size, "tight", method="direct")
        print(f"{line}{1e3 * timing(gpu(), run.call)[0]:9.3f} ms, the direct sum", flush=True)


def beside(solver, candidates, cases, own_seconds, repeats):
    """Tries a peer's settings, the cheapest first, until one meets each level."""
    for name, size, levels in cases:
        (system, exact), levels = problem(name, size), list(levels)
        for settings in candidates:
            call = solver(system.rows, **settings)
            seconds, outcome = clocked(call, repeats)
            found = errors(*outcome, exact)
            print(f"  peer {settings}{found[0]:8.1e}{found[1]:8.1e}{1e3 * seconds:10.1f} ms", flush=True)
            for level in [level for level in levels if meets(found, level)]:
                own, line = own_seconds(name, size, level)
                print(f"{line}{1e3 * own:10.2f} ms{seconds / own:7.1f}× the peer", flush=True)
                note(f"{name}, {size:,}, {level}", solver.__name__.removesuffix("_solver"), seconds / own)
                levels.remove(level)
            if not levels:
                break


def beside_jaxfmm():
    def own(*case):
        run, line = ours(kernel.cuda, *case)
        return timing(gpu(), run.call)[0], line

    cases = [("random", 10**6, ["loose", "tight"]), ("aligned", 10**6, ["loose", "tight"])]
    beside(peers.jaxfmm_solver, peers.jaxfmm_settings(), cases, own, repeats=5)


def beside_fmm3dpy():
    """Its wheel runs on one thread, and so do we."""

    def own(*case):
        run, line = ours(kernel.cpu, *case)
        return clocked(run.call, 3)[0], line

    cases = [
        (name, size, ["loose", "tight"]) for size in (10**4, 10**5, 10**6) for name in ("random", "aligned")
    ]
    cases.append(("clustered", 10**5, ["loose", "tight"]))
    for name, size, _ in cases:
        problem(name, size)
    numba.set_num_threads(1)
    beside(peers.fmm3dpy_solver, peers.fmm3dpy_settings(), cases, own, repeats=1)


if __name__ == "__main__":
    {"gpu": on_gpu, "jaxfmm": beside_jaxfmm, "fmm3dpy": beside_fmm3dpy}[sys.argv[1]]()
