"""The `collisions` kernel with its default settings: whole steps, the grid's build included. Each is checked.

python benchmarks/collisions.py gpu    # beside the figures of NVIDIA's `particles` sample
python benchmarks/collisions.py cpu    # beside a step with SciPy's KD-tree
"""

import sys
from dataclasses import replace

import numpy as np
from common import load_kernel, note, timing
from scipy.spatial import KDTree

from kernelsweep.device.arrays import to_host

kernel = load_kernel("collisions").module

# The sample in two dimensions, tuned, with a preallocated CUB sort: milliseconds for a step.
SAMPLE = {
    "H100": {
        ("random", 2**20): 0.329,
        ("sorted", 2**20): 0.297,
        ("random", 2**23): 2.40,
        ("sorted", 2**23): 1.95,
    },
    "H200": {
        ("random", 2**20): 0.302,
        ("sorted", 2**20): 0.276,
        ("random", 2**23): 2.15,
        ("sorted", 2**23): 1.77,
    },
}


def job_of(discs, size, **axes):
    return kernel.inputs(np.random.default_rng(0), discs, size, **axes)


def checked(set_up, job):
    run = set_up(job)
    assert kernel.check(to_host(run.call()), kernel.reference(job)) < 1e-4
    return run


def on_gpu():
    from kernelsweep.device.gpu import Gpu

    gpu = Gpu()
    peer = next((times for model, times in SAMPLE.items() if model in gpu.name), {})
    print(gpu.name)

    def show(label, job, sample=None):
        before = gpu.held_bytes()
        run = checked(kernel.cuda, job)
        held, step = (gpu.held_bytes() - before) / job.size, timing(gpu, run.call)[0] / job.steps
        gain = sample and note(f"{label}, {job.size:,} discs", "NVIDIA's sample", sample / 1e3 / step)
        ratio = f"{gain:6.2f}× the sample" if gain else ""
        print(
            f"  {label:<34}{job.size:>10}"
            f"{1e3 * step:9.4f} ms{1e12 * step / job.size:5.0f} ps{held:5.0f} B{ratio}",
            flush=True,
        )

    for size in 2**18, 2**20, 3_000_017, 2**23:
        for discs in "random", "sorted":
            job = job_of(discs, size)
            show(discs, job, peer.get((discs, size)))
            if (discs, size) in peer:
                show(f"{discs}, each of 8 steps", replace(job, steps=8), peer[discs, size])
    for discs in "random", "sorted":
        show(f"{discs}, a fivefold spread", job_of(discs, 2**23, radius_spread=5))
    for fraction in 0.01, 0.9:
        show(f"random, area fraction {fraction}", job_of("random", 3_000_017, area_fraction=fraction))
    for discs in "random", "sorted":
        show(discs, job_of(discs, 2**26))


def scipy_step(position, velocity, radius):
    """For equal discs of mass 1, with the quicker of SciPy's ways to build its tree."""
    position = position + 0.5 * velocity
    velocity = np.where(np.abs(position) > 1 - radius, -0.5 * velocity, velocity)
    position = position.clip(radius - 1, 1 - radius)
    i, j = (
        KDTree(position, balanced_tree=False, compact_nodes=False)
        .query_pairs(2 * radius, output_type="ndarray")
        .T
    )
    offset, u = position[j] - position[i], velocity[j] - velocity[i]
    distance = np.sqrt(np.einsum("ij,ij->i", offset, offset))[:, None]
    normal = offset / distance
    impulse = (
        0.12 * u - (0.5 * (2 * radius - distance) + 0.1 * np.einsum("ij,ij->i", u, normal)[:, None]) * normal
    )
    gained = [np.bincount(i, part, len(position)) - np.bincount(j, part, len(position)) for part in impulse.T]
    return velocity + np.column_stack(gained)


def on_cpu():
    import numba

    from kernelsweep.device.cpu import Cpu

    threads = numba.get_num_threads()
    cpu = Cpu(threads, True)
    for size in 1000, 50_021, 2**20, 2**23:
        for discs in "random", "sorted":
            job, own = job_of(discs, size), []
            for count in 1, threads:
                numba.set_num_threads(count)
                own.append(timing(cpu, (run := checked(kernel.cpu, job)).call, cold=False)[0])
            given = job.records[:, :2].copy(), job.records[:, 4:6].copy(), job.records[0, 6]
            assert np.quantile(np.abs(scipy_step(*given) - run.call().velocity), 0.999) < 1e-4 * given[2]
            peer = timing(cpu, lambda given=given: scipy_step(*given), cold=False)[0]
            note(f"{discs}, {size:,} discs", "SciPy", peer / own[-1])
            ours = "".join(f"{1e3 * seconds:10.3f} ms{peer / seconds:6.1f}×" for seconds in own)
            print(
                f"{discs:<8}{size:>9}  SciPy {1e3 * peer:10.3f} ms; 1 and {threads} threads:{ours}",
                flush=True,
            )


if __name__ == "__main__":
    {"gpu": on_gpu, "cpu": on_cpu}[sys.argv[1]]()
