"""The solver's answers, on the CPU and, where there is one, on a GPU."""

from itertools import product

import numpy as np
import pytest
from helpers import load_built_in, submodule

import kernelsweep
from kernelsweep import Refused, Wrong
from kernelsweep.device.arrays import to_host


def solve(discs, target, **axes):
    return kernelsweep.solve("collisions", discs=discs, target=target, **axes)


def job_of(discs="random", **axes):
    return load_built_in("collisions").inputs(np.random.default_rng(0), discs, **axes)


def set_up(job, target, **axes):
    return getattr(load_built_in("collisions"), "cuda" if target == "gpu" else "cpu")(job, **axes)


def result_of(job, target, **axes):
    return to_host(set_up(job, target, **axes).call())


def assert_one_step(job, target, **axes):
    """Against the KD-tree, for every disc."""
    found, own = result_of(job, target, **axes), job.records
    right = submodule("collisions", "plain").step(own[:, :2], own[:, 4:6], own[:, 6], own[:, 7], job.law)
    sure = right.doubts == 0
    assert (found.position == right.position).all()
    assert (np.abs(found.contacts - right.contacts) <= right.doubts).all()
    assert np.abs(found.velocity - right.velocity)[sure].max() <= 2e-6 * np.abs(right.velocity).max()
    return found


def scattered(rng, size, low, high, radius):
    return np.c_[
        rng.uniform(low, high, (size, 2)),
        rng.normal(size=(size, 2)) * np.min(radius) / 10,
        np.broadcast_to(radius, size),
    ]


def test_two_discs_follow_the_law(target):
    """They end 0.3 apart along x, overlap by 0.2, and the second moves by (-0.2, 0.4) against the first."""
    found = solve([[0, 0, 0, 0, 0.2, 1], [0.4, -0.2, -0.2, 0.4, 0.3, 4]], target)
    impulse = np.array([-0.5 * 0.2 + 0.02 * -0.2, 0.02 * 0.4 + 0.1 * 0.4])
    np.testing.assert_allclose(found.position, [[0, 0], [0.3, 0]], atol=1e-7)
    np.testing.assert_allclose(found.velocity, [impulse, [-0.2, 0.4] - impulse / 4], rtol=1e-6)
    assert found.contacts.values.tolist() == [1, 1] and found.mass.values.tolist() == [1, 4]


def test_the_laws_coefficients_are_axes(target):
    law = {"time_step": 0.25, "spring": 2, "damping": 0.5, "shear": 0.25, "bounce": 1}
    found = solve([[0, 0, 0, 0, 0.2], [0.4, -0.2, -0.4, 0.8, 0.3], [0.8, 0.8, 1, 0, 0.1]], target, **law)
    np.testing.assert_allclose(
        found.velocity[[0, 2]], [[-2 * 0.2 - 0.5 * 0.4, 0.75 * 0.8], [-1, 0]], rtol=1e-6
    )


def test_a_wall_puts_a_disc_back_and_halves_its_speed(target):
    found = solve([[0.8, -0.8, 0.6, -0.1, 0.125], [-0.99, 0.7, 0.02, 30, 0.25]], target)
    np.testing.assert_allclose(found.position, [[0.875, -0.85], [-0.75, 0.75]], rtol=1e-6)
    np.testing.assert_allclose(found.velocity, [[-0.3, -0.1], [-0.01, -15]], rtol=1e-6)


def test_coincident_centres_part_along_x_in_the_order_of_their_rows(target):
    found = solve([[0.5, 0.5, 0, 0, 0.1]] * 3, target)
    np.testing.assert_allclose(found.velocity, [[-0.2, 0], [0, 0], [0.2, 0]], atol=1e-7)


def test_the_standard_workload_has_its_known_contacts(target):
    assert assert_one_step(job_of(size=2**20), target).contacts.sum() == 2 * 1_049_874


@pytest.mark.parametrize("search", ["grid", "pairs"])
@pytest.mark.parametrize("size", [1, 2, 31, 33, 513, 1025, 5001])
def test_counts_that_fill_no_block(target, size, search):
    assert_one_step(job_of(size=size), target, search=search)


def test_no_discs(target):
    assert solve(np.zeros((0, 5)), target, steps=3).position.shape == (0, 2)


AWKWARD = {
    "one_cell": lambda rng: scattered(rng, 3000, 0.3, 0.301, 0.01),
    "one_point": lambda rng: np.tile([0.1, -0.2, 0, 0, 0.01], (1500, 1)),
    "a_heap_among_others": lambda rng: np.vstack(
        [scattered(rng, 20_000, -1, 1, 0.004), scattered(rng, 2500, 0, 0.004, 0.004)]
    ),
    "a_pile_in_an_empty_box": lambda rng: scattered(rng, 30_000, -0.999, -0.99, 2e-5),
    "a_layer": lambda rng: scattered(rng, 30_000, [-1, -1], [1, -0.999], 1e-4),
    "two_piles": lambda rng: np.vstack([scattered(rng, 9000, at, at + 0.01, 4e-5) for at in (-0.7, 0.61)]),
    "log_uniform_radii": lambda rng: scattered(rng, 20_000, -1, 1, 0.02 * 0.01 ** rng.random(20_000)),
    "a_giant": lambda rng: np.vstack([scattered(rng, 6000, -1, 1, 0.006), [0.2, 0.1, 0, 0, 0.6]]),
    "giants_that_touch": lambda rng: scattered(
        rng, 30_000, -1, 1, np.where(np.arange(30_000) % 1000, 0.003, 0.15)
    ),
    "a_pile_in_a_gas": lambda rng: np.vstack(
        [scattered(rng, 8000, 0, 0.01, 5e-5), scattered(rng, 22_000, -1, 1, 5e-5)]
    ),
    "as_wide_as_the_box": lambda rng: np.vstack([scattered(rng, 100, -1, 1, 0.05), [0, 0, 0, 0, 1]]),
    "on_the_cells_edges": lambda rng: np.c_[
        np.array(list(product(np.arange(-63, 64) / 64, repeat=2))), np.tile([0, 0, 1.001 / 128], (127**2, 1))
    ],
    "faster_than_the_box": lambda rng: scattered(rng, 3000, -1, 1, 0.002) * [1, 1, 1e4, 1e4, 1],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_discs(target, name):
    job = job_of(AWKWARD[name](np.random.default_rng(1)))
    for axes in [{}, {"staging": "none"}] if target == "gpu" else [{}]:
        assert assert_one_step(job, target, **axes).contacts.sum() > 0


@pytest.mark.parametrize(
    "name", ["a_giant", "giants_that_touch", "a_pile_in_a_gas", "a_pile_in_an_empty_box"]
)
def test_neither_giants_nor_empty_space_coarsen_the_cells(name):
    records = job_of(AWKWARD[name](np.random.default_rng(1))).records
    variant = submodule("collisions", "axes").Variant("grid", "aos", 1, 1)
    grid = submodule("collisions", "tiling").tiling(records, variant, 1024).grid
    assert 1 / (grid.per_tile * grid.side) < 4 * np.median(records[:, 6])


def test_giants_keep_their_contacts_over_many_steps(target):
    job = job_of(
        AWKWARD["giants_that_touch"](np.random.default_rng(1))[:9000],
        masses="area",
        steps=4,
        damping=0,
        shear=0,
    )
    kernel, found = load_built_in("collisions"), result_of(job, target, sort_every=2)
    assert kernel.check(found, kernel.reference(job)) < 1e-5 and found.contacts[::1000].sum() > 100


@pytest.mark.parametrize(
    "axes",
    [
        {"radius_spread": 5},
        {"radius_spread": 100, "masses": "area"},
        {"area_fraction": 0.001},
        {"area_fraction": 4},
    ],
    ids=str,
)
@pytest.mark.parametrize("cell_size", [1, 1.7, 40])
def test_spreads_densities_and_cells(target, axes, cell_size):
    assert_one_step(job_of(size=30_011, **axes), target, cell_size=cell_size)


def test_contacts_conserve_momentum(target):
    rng = np.random.default_rng(0)
    discs = np.c_[
        scattered(rng, 20_000, -0.5, 0.5, rng.uniform(0.001, 0.003, 20_000)), rng.uniform(1, 50, 20_000)
    ]
    found, mass = solve(discs, target, steps=20), discs[:, 5]
    assert np.abs(found.position).max() < 0.9 and found.contacts.sum() > 1000
    assert (
        np.abs(mass @ (found.velocity.values - discs[:, 2:4])).max()
        < 1e-7 * (mass @ np.abs(found.velocity.values)).min()
    )


@pytest.mark.parametrize(("layout", "sort_every"), [("aos_wide", 1), ("soa", 0), ("aos", 3), ("soa", 1000)])
@pytest.mark.parametrize("steps", [2, 3, 9, 77])
def test_many_steps_are_single_steps_in_turn_to_the_bit(target, steps, layout, sort_every):
    job = job_of(size=9001, steps=steps, radius_spread=2, masses="area")
    found, records = result_of(job, target, layout=layout, sort_every=sort_every), job.records.copy()
    for _ in range(steps):
        single = result_of(type(job)(records, job.law, 1), target)
        records[:, :2], records[:, 4:6] = single.position, single.velocity
    assert all((a == b).all() for a, b in zip(found[:3], single[:3], strict=True))


def test_a_run_leaves_its_input_and_can_be_repeated(target):
    run = set_up(job_of(size=5000, steps=4), target)
    first = np.array(to_host(run.call().velocity))
    run.call().velocity.fill(np.nan)
    assert (to_host(run.call().velocity) == first).all()


def test_an_unstable_run_is_refused(target):
    with pytest.raises(Refused, match="grow without bound"):
        solve(
            np.c_[scattered(np.random.default_rng(0), 2000, -1, 1, 0.02), np.full(2000, 1e-3)],
            target,
            steps=5,
        )
    with pytest.raises(Refused, match="grow without bound"):
        solve("random", target, size=300, steps=200, damping=50)


@pytest.mark.parametrize(
    "axes",
    [
        {"size": 0},
        {"size": 1, "steps": 3},
        {"size": 200_000},
        {"size": 140_000, "steps": 30},
        {"size": 9000, "steps": 8, "radius_spread": 100},
    ],
    ids=str,
)
def test_the_check_passes_right_results(target, axes):
    kernel, job = load_built_in("collisions"), job_of(**axes)
    assert kernel.check(result_of(job, target), kernel.reference(job)) < 1e-5


@pytest.mark.parametrize("overlap", [0, 1e-4])
def test_the_check_passes_a_packing_at_rest(overlap):
    column, row = np.indices((60, 60)).reshape(2, -1)
    position = np.c_[column + row % 2 / 2, row * 0.75**0.5] * 0.03 - 0.9
    kernel, job = (
        load_built_in("collisions"),
        job_of(np.c_[position, 0 * position, np.full(3600, 0.015 * (1 + overlap))]),
    )
    assert kernel.check(result_of(job, "cpu"), kernel.reference(job)) < 1e-5


@pytest.mark.parametrize("steps", [2, 20])
def test_the_check_notices_one_wrong_disc_and_wrong_walls_after_several_steps(steps):
    kernel, job = load_built_in("collisions"), job_of(size=10_000, steps=steps)
    expected, run = kernel.reference(job), set_up(job, "cpu")
    found = run.call()
    found.velocity[[3, 4]] += [[1e-4], [-1e-4]]
    assert kernel.check(found, expected) > 1e-3
    found = run.call()
    found.position[[3, 4]] = found.position[[4, 3]]
    with pytest.raises(Wrong, match="did not move"):
        kernel.check(found, expected)
    assert kernel.check(result_of(job_of(size=10_000, steps=steps, bounce=0), "cpu"), expected) > 1e-3


@pytest.mark.parametrize("steps", [1, 5, 20])
def test_the_check_notices_another_law_and_a_lost_contact(steps):
    kernel, job = load_built_in("collisions"), job_of(size=20_000, steps=steps)
    expected, found = kernel.reference(job), result_of(job, "cpu")
    assert kernel.check(result_of(job_of(size=20_000, steps=steps, spring=0.501), "cpu"), expected) > 1e-4
    found.contacts[7] += 2
    with pytest.raises(Wrong, match="row 7 has"):
        kernel.check(found, expected)


def test_the_check_sees_every_disc_of_a_single_step():
    kernel, job = load_built_in("collisions"), job_of(size=300_000)
    expected, run = kernel.reference(job), set_up(job, "cpu")
    row = 12_345
    for part, message in ("position", "did not move"), ("velocity", "momentum"):
        found = run.call()
        getattr(found, part)[row] += 0.01
        with pytest.raises(Wrong, match=message):
            kernel.check(found, expected)
