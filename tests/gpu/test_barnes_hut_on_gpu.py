"""Each compiled variant and launch setting of barnes_hut against the CPU, and its use of memory."""

import numpy as np
import pytest
from dipoles import relative_l2
from helpers import load_built_in

import kernelsweep

STAGES = "box", "sort", "build", "summary", "walk"
SANITISED = """
import numpy as np, kernelsweep
from dipoles import AWKWARD
for name, size in ("nested", 1000), ("dimers", 70), ("parked", 333):
    rows = AWKWARD[name](np.random.default_rng(0), size)
    for axes in {"method": "direct"}, {"itolsq": 2}, {"method": "tree", "tolerance": 1e-4}:
        kernelsweep.solve("barnes_hut", particles=rows, target="gpu", leaf_size=4, **axes)
"""


def solve(**axes):
    return kernelsweep.solve(
        "barnes_hut", **{"particles": "clustered", "size": 20_011, "target": "gpu"} | axes
    )


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("order", range(1, 7))
def test_each_variant_makes_the_cpus_approximation(order, precision):
    axes = {"order": order, "precision": precision, "itolsq": 2, "reach": 2}
    found, expected = solve(**axes), solve(**axes, target="cpu")
    # In float32, a cell that is just at the limit may be opened on one side only.
    limit = 1e-11 if precision == "float64" else 0.02 * expected.force_error.item()
    assert relative_l2(found.force.values, expected.force.values) < limit
    assert relative_l2(found.torque.values, expected.torque.values) < 3 * limit


@pytest.mark.parametrize(("block_size", "blocks"), [(32, 1), (96, 3), (512, 64)])
@pytest.mark.parametrize("method", ["tree", "direct"])
def test_launch_settings_change_no_bit(block_size, blocks, method):
    settings = {f"{stage}_block_size": block_size for stage in STAGES}
    settings |= {f"{stage}_blocks_per_sm": blocks for stage in STAGES}
    assert solve(method=method, **settings).equals(solve(method=method))


def test_a_block_that_does_not_fit_is_refused():
    with pytest.raises(kernelsweep.Refused, match="cannot launch walk"):
        solve(walk_block_size=1024)


@pytest.mark.parametrize(("name", "tolerance"), [("random", 1e-3), ("clustered", 1e-3), ("chains", 1e-6)])
def test_a_run_allocates_nothing_and_holds_under_300_bytes_a_particle(name, tolerance):
    import cupy

    kernel, pool = load_built_in("barnes_hut"), cupy.cuda.MemoryPool()
    system = kernel.inputs(np.random.default_rng(0), name, 300_000)
    with cupy.cuda.using_allocator(pool.malloc):
        run = kernel.cuda(system, tolerance)
        pool.free_all_blocks()
        held = pool.total_bytes()
        outcomes = run.call().outcomes.get()
        assert all((run.call().outcomes.get() == outcomes).all() for _ in range(20))
    assert pool.total_bytes() == held and pool.used_bytes() < 300 * system.size


def test_the_sanitizer_finds_nothing(sanitise):
    sanitise(SANITISED)
