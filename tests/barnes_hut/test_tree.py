"""The curve, the cells and the expansions, each against a plain construction."""

from itertools import product

import numpy as np
import pytest
from dipoles import AWKWARD, jittered
from helpers import load_built_in, submodule

from kernelsweep import Wrong
from kernelsweep.device.arrays import to_host


def part(name):
    return submodule("barnes_hut", name)


def set_up(rows, target, **axes):
    kernel = load_built_in("barnes_hut")
    return getattr(kernel, "cuda" if target == "gpu" else "cpu")(
        kernel.inputs(None, rows), method="tree", **axes
    )


def built(rows, target, leaf_size=5, depth_limit=48):
    launch = part("variant").Launch(96, None)
    stages = dict.fromkeys(["box", "sort", "build", "summary", "walk"], launch)
    engine = part("on_gpu").Gpu(**stages) if target == "gpu" else part("on_cpu").Cpu()
    solver = part("solvers").Solver(engine, part("system").System.of(rows, 1.0))
    octree = part("solvers").Octree(solver, leaf_size, depth_limit)
    octree.summarise(part("variant").Variant(4, "float32"))
    return to_host(octree.tree), to_host(octree.buffers.order), octree.counts


def test_the_curve_steps_from_each_cell_to_a_neighbour(target):
    sites = np.random.default_rng(0).permutation(list(product(range(16), repeat=3)))
    tree, _, _ = built(np.hstack([sites, np.ones(sites.shape)]), target, leaf_size=1)
    assert (np.abs(np.diff(tree.rows[:, :3], axis=0)).sum(axis=1) == 1).all()


@pytest.mark.parametrize("name", ["gas", "plummer", "nested", "line", "parked"])
@pytest.mark.parametrize("depth_limit", [3, 48])
def test_the_cells_share_out_the_particles(target, name, depth_limit):
    rows = AWKWARD[name](np.random.default_rng(1), 1500)
    tree, order, counts = built(rows, target, depth_limit=depth_limit)
    assert sorted(order) == list(range(len(rows))) and (tree.rows == rows[order]).all()
    assert tuple(tree.links[0, :2]) == (0, len(rows))
    assert sum(child_end - child for *_, child, child_end in tree.links) == tree.cells - 1
    levels = np.repeat(np.arange(len(counts)), counts)
    for (start, end, child, child_end), sphere, level in zip(tree.links, tree.spheres, levels, strict=True):
        assert (child_end > child) == (end - start > 5 and level < depth_limit)
        if child_end > child:
            below = tree.links[child:child_end]
            assert [*below[:, 0], end] == [start, *below[:, 1]] and len(below) <= 8
        assert np.linalg.norm(tree.rows[start:end, :3] - sphere[:3], axis=1).max() <= sphere[3] * (1 + 1e-9)


def test_the_sort_keeps_the_input_order_within_a_cell(target):
    rows = jittered(np.random.default_rng(0), 5000)
    tree, order, _ = built(rows, target, depth_limit=2)
    assert all((np.diff(order[a:b]) > 0).all() for a, b, child, end in tree.links if child == end)


@pytest.mark.parametrize("name", ["outlier", "parked", "dense_in_sparse", "two_islands"])
def test_empty_space_costs_little(target, name):
    """At equal error: the work of all groups, and the pairs of the busiest."""

    def work(rows):
        tallies = to_host(set_up(rows, target, torque_tolerance=1e-2, order=4).call().tallies)
        return (tallies @ part("tuner").costs(4)).mean(), tallies[:, 0].max()

    rng = np.random.default_rng(3)
    even, uneven = work(jittered(rng, 30_000)), work(AWKWARD[name](rng, 30_000))
    assert uneven[0] < 1.5 * even[0] and uneven[1] < 4 * even[1]


def test_every_run_gives_the_same_bits_in_the_same_memory(target):
    rows = AWKWARD["plummer"](np.random.default_rng(0), 6000)
    run = set_up(rows, target)
    first = run.call()
    outcomes, energy = to_host(first.outcomes).copy(), float(first.energy)
    assert list(run.stages) == ["box", "sort", "build", "summary", "walk"]
    for again in run, run, set_up(rows, target):
        first.outcomes.fill(np.nan)
        result = again.call()
        assert (to_host(result.outcomes) == outcomes).all() and float(result.energy) == energy
    assert run.call().outcomes is first.outcomes


@pytest.mark.parametrize("order", range(1, 7))
def test_the_moments_converge_to_a_dipoles_potential(order):
    harmonics, (dipole, place, *far) = part("harmonics"), np.random.default_rng(0).normal(size=(12, 3))
    halfway = harmonics.moved(dict(zip(harmonics.AXES, -dipole, strict=True)), place / 2, order)
    moments = harmonics.moved(halfway, place / 2, order)
    assert sorted(moments) == sorted(harmonics.terms(order))

    def error(r):
        distance = np.linalg.norm(r)
        kernel = harmonics.derivatives_on_sphere(r / distance)
        series = sum(m * kernel(p) / distance ** (sum(p) + 1) for p, m in moments.items())
        value, _, _ = harmonics.evaluated(harmonics.inverted(moments), r / distance**2, r)
        assert value / distance == pytest.approx(series, rel=1e-12)
        return abs(series * np.linalg.norm(r - place) ** 3 / (dipole @ (r - place)) - 1)

    near, distant = (sum(error(distance * direction) for direction in far) for distance in (20, 40))
    assert np.log2(near / distant) == pytest.approx(order, abs=0.2)


@pytest.mark.parametrize("name", AWKWARD)
def test_the_check_passes_what_keeps_its_tolerance(name):
    kernel, rows = load_built_in("barnes_hut"), AWKWARD[name](np.random.default_rng(0), 19_600)
    result, expected = (
        set_up(rows, "cpu", tolerance=1e-2, order=4).call(),
        kernel.reference(kernel.inputs(None, rows)),
    )
    assert kernel.check(result, expected, 1e-2, None, "tree", None, None) < 1e-2


def test_the_check_notices_each_kind_of_fault():
    kernel, rows = load_built_in("barnes_hut"), jittered(np.random.default_rng(0), 5000)
    expected, axes = kernel.reference(kernel.inputs(None, rows)), (1e-3, None, "tree", None, None)
    run = set_up(rows, "cpu")
    assert kernel.check(run.call(), expected, *axes) < kernel.error_limit(*axes) == 1e-3
    for columns in np.s_[:3], np.s_[3:6], np.s_[6]:
        result = run.call()
        result.outcomes[:, columns] *= 1.01
        assert kernel.check(result._replace(energy=result.outcomes[:, 6].sum()), expected, *axes) > 3e-3
    for column, value, message in (
        (7, 4999, "row 9 met 4999 of the 5000"),
        (0, np.nan, "finite"),
        (6, 50, "the sum"),
    ):
        result = run.call()
        result.outcomes[9, column] = value
        with pytest.raises(Wrong, match=message):
            kernel.check(result, expected, *axes)
