"""Each compiled variant of collisions against the KD-tree, and its use of memory."""

import numpy as np
import pytest
from helpers import load_built_in

from kernelsweep.device.arrays import to_host

SANITISED = """
import numpy as np, kernelsweep
rng, law = np.random.default_rng(0), {"steps": 2, "damping": 0, "shear": 0}
heap = np.c_[rng.random((300, 4)) / 100, np.full(300, 0.02)]
giant = np.c_[rng.uniform(-1, 1, (900, 4)), np.r_[0.5, np.full(899, 0.02)]]
for discs in "random", heap, giant:
    for staging in "none", "padded":
        kernelsweep.solve("collisions", discs=discs, size=999, block_size=64, staging=staging, **law)
"""


def job_of(discs="random", **axes):
    return load_built_in("collisions").inputs(np.random.default_rng(0), discs, **axes)


@pytest.mark.parametrize("staging", ["none", "records", "padded", "transposed"])
@pytest.mark.parametrize("layout", ["aos", "aos_wide", "soa"])
def test_each_variant_is_right_and_gives_the_same_bits(layout, staging):
    kernel = load_built_in("collisions")
    for steps in 1, 5:
        job = job_of(size=20_011, steps=steps, radius_spread=3, masses="area")
        expected, usual = kernel.reference(job), to_host(kernel.cuda(job).call())
        for axes in (
            {"block_size": 32, "sort_every": 0},
            {"block_size": 1024},
            {"search": "pairs", "block_size": 96},
        ):
            found = to_host(kernel.cuda(job, layout=layout, staging=staging, **axes).call())
            assert kernel.check(found, expected) < 1e-5
            assert all((a == b).all() for a, b in zip(found[:3], usual[:3], strict=True))


def test_more_lists_than_shared_memory_holds():
    kernel, job = load_built_in("collisions"), job_of(size=2**20 + 5, steps=2)
    small, usual = (to_host(kernel.cuda(job, block_size=size).call()) for size in (32, 512))
    assert (small.velocity == usual.velocity).all() and (small.contacts == usual.contacts).all()


@pytest.mark.parametrize("axes", [{}, {"radius_spread": 100}, {"area_fraction": 0.001}], ids=str)
def test_a_run_holds_under_150_bytes_a_disc(axes):
    import cupy

    job, pool = job_of(size=300_000, steps=20, **axes), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        load_built_in("collisions").cuda(job).call()
        cupy.cuda.Device().synchronize()
    assert pool.total_bytes() < 150 * job.size


def test_the_sanitizer_finds_nothing(sanitise):
    sanitise(SANITISED)
