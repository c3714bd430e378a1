import functools
import itertools

import pytest
from helpers import load_built_in

import kernelsweep

VARIANTS = list(
    itertools.product(["aos", "soa", "indexed"], ["serial", "two_pass", "fused"], ["float64", "float32"])
)


@pytest.mark.parametrize(("layout", "reduction", "precision"), VARIANTS)
def test_any_count_is_right(layout, reduction, precision):
    problems = [("random", size) for size in (1, 31, 513, 300_007)] + [("sphere", 6), ("sphere", 1_000_003)]
    for (mesh, size), (block_size, items) in itertools.product(problems, [(32, 1), (96, 3), (1024, 2)]):
        shape = {"block_size": block_size, "items_per_thread": items}
        variant = {"layout": layout, "reduction": reduction, "precision": precision} | shape
        ours = kernelsweep.solve("volume", target="gpu", mesh=mesh, size=size, **variant)
        assert ours.volume == pytest.approx(on_cpu(mesh, size), rel=1e-10 if precision == "float64" else 1e-4)


@functools.cache
def on_cpu(mesh, size):
    return kernelsweep.solve("volume", target="cpu", mesh=mesh, size=size).volume.item()


@pytest.mark.parametrize("layout", ["aos", "soa", "indexed"])
def test_fused_keeps_only_the_mesh(layout):
    import cupy

    volume = load_built_in("volume")
    pool = cupy.get_default_memory_pool()
    for size in (2**20, 2**23):
        mesh, before = volume.inputs(None, "sphere", size), pool.used_bytes()
        run = volume.cuda(mesh, layout=layout)
        first = run.call().item()
        assert pool.used_bytes() - before - volume.work(mesh, layout, "factored", "float64").bytes < 2**18
        assert all(run.call().item() == first for _ in range(20))
        del run


def test_a_block_that_cannot_launch_is_refused():
    with pytest.raises(kernelsweep.Refused, match="block_size"):
        kernelsweep.solve("volume", target="gpu", block_size=2048)
