"""The solver's answers, on the CPU and, where there is one, on a GPU."""

import numpy as np
import pytest
from dipoles import AWKWARD, jittered, relative_l2
from helpers import load_built_in, submodule

import kernelsweep
from kernelsweep import Refused

METHODS = pytest.mark.parametrize("method", ["direct", "tree"])


def solve(rows, target, **axes):
    """`solve` also requires that each particle met every particle once."""
    return kernelsweep.solve("barnes_hut", particles=rows, target=target, **axes)


def exact(rows):
    outcomes = submodule("barnes_hut", "plain").direct(rows, np.arange(len(rows)))
    return outcomes[:, :3], outcomes[:, 3:6], outcomes[:, 6]


def errors(found, rows):
    force, torque, _ = exact(rows)
    return relative_l2(found.force.values, force), relative_l2(found.torque.values, torque)


def generated(name, size):
    return load_built_in("barnes_hut").inputs(np.random.default_rng(1), name, size).rows


@METHODS
@pytest.mark.parametrize(
    ("dipoles", "force", "torques", "energy"),
    [  # The second lies 2 above the first. The force is on the second.
        ([[0, 0, 3], [0, 0, 5]], [0, 0, -6 * 15 / 16], [[0, 0, 0], [0, 0, 0]], -2 * 15 / 8),
        ([[3, 0, 0], [5, 0, 0]], [0, 0, 3 * 15 / 16], [[0, 0, 0], [0, 0, 0]], 15 / 8),
        ([[0, 0, 3], [5, 0, 0]], [3 * 15 / 16, 0, 0], [[0, -15 / 8, 0], [0, -2 * 15 / 8, 0]], 0),
    ],
)
def test_two_dipoles_follow_the_closed_form(target, method, dipoles, force, torques, energy):
    found = solve(np.hstack([[[1, 1, 1], [1, 1, 3]], dipoles]), target, method=method, prefactor=-7)
    np.testing.assert_allclose(found.force, -7 * np.array([np.negative(force), force]), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(found.torque, -7 * np.array(torques), rtol=1e-6, atol=1e-6)
    assert found.energy.item() == pytest.approx(-7 * energy, rel=1e-6, abs=1e-6)


def test_the_reference_is_the_gradient_of_its_energy():
    rows, step = jittered(np.random.default_rng(0), 20), 1e-6
    force, torque, _ = exact(rows)

    def slope(change):
        ahead, behind = rows.copy(), rows.copy()
        ahead[3], behind[3] = rows[3] + step * change, rows[3] - step * change
        return (exact(ahead)[2].sum() - exact(behind)[2].sum()) / (2 * step)

    np.testing.assert_allclose([-slope(np.r_[e, 0, 0, 0]) for e in np.eye(3)], force[3], rtol=1e-6)
    turned = [-slope(np.r_[0, 0, 0, np.cross(e, rows[3, 3:])]) for e in np.eye(3)]
    np.testing.assert_allclose(turned, torque[3], rtol=1e-6)


@METHODS
@pytest.mark.parametrize(
    "rows", [np.zeros((0, 6)), [[1e9, 2, 3, 4, 5, 6]], np.c_[np.eye(3), np.zeros((3, 3))]]
)
def test_nothing_acts_without_two_dipoles(target, method, rows):
    found = solve(rows, target, method=method)
    assert found.force.shape == found.torque.shape == (len(rows), 3)
    assert not (found.force.any() or found.torque.any() or found.energy)


@METHODS
@pytest.mark.parametrize("size", [3, 31, 32, 33, 65, 257])
def test_counts_that_fill_no_group(target, method, size):
    rows = jittered(np.random.default_rng(size), size)
    assert max(errors(solve(rows, target, method=method, leaf_size=2), rows)) < 1e-3


@pytest.mark.parametrize("name", ["random", "aligned", "clustered", "chains"])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-4])
def test_the_tolerance_holds_over_all_particles(target, name, tolerance):
    rows = generated(name, 12_000)
    found = solve(rows, target, tolerance=tolerance)
    assert found.method == "tree" and found.precision == "float32"
    measured = errors(found, rows)
    assert tolerance / 10 < max(measured) < tolerance  # Nor is it met at a needless cost.
    assert [found.force_error.item(), found.torque_error.item()] == pytest.approx(
        measured, abs=tolerance / 10
    )
    shares = exact(rows)[2]
    assert abs(found.energy - shares.sum()) < tolerance * np.abs(shares).sum()


@pytest.mark.parametrize("name", [name for name in AWKWARD if name not in ("head_to_tail", "upright_plane")])
@pytest.mark.parametrize(("method", "size", "tolerance"), [("tree", 9000, 1e-4), ("direct", 700, 1e-3)])
def test_the_tolerance_holds_on_awkward_systems(target, name, method, size, tolerance):
    rows = AWKWARD[name](np.random.default_rng(3), size)
    assert max(errors(solve(rows, target, method=method, tolerance=tolerance), rows)) < tolerance


def test_an_error_that_a_few_particles_hold_is_found(target):
    rows = AWKWARD["line"](np.random.default_rng(3), 20_000)
    assert max(errors(solve(rows, target, tolerance=1e-4), rows)) < 1e-4


@pytest.mark.parametrize("name", ["head_to_tail", "upright_plane"])
def test_torques_that_symmetry_cancels_stay_small(target, name):
    rows = AWKWARD[name](None, 9000)
    found, (force, _, shares) = solve(rows, target), exact(rows)
    assert found.method == "tree" and relative_l2(found.force.values, force) < 1e-3
    assert np.linalg.norm(found.torque) < 1e-8 * np.linalg.norm(shares)


def test_an_outlier_and_a_halo_have_right_forces_of_their_own(target):
    """An L2 error over all particles would not notice theirs."""
    for name, rows in ("outlier", np.s_[7]), ("dense_in_sparse", np.s_[:2000]):
        system = AWKWARD[name](np.random.default_rng(3), 9000)
        assert relative_l2(solve(system, target).force.values[rows], exact(system)[0][rows]) < 5e-3


def test_the_unit_of_length_changes_nothing(target):
    rows = generated("random", 9000)
    plain, tiny = solve(rows, target), solve(rows * [2.0**-30, 2.0**-30, 2.0**-30, 1, 1, 1], target)
    assert (tiny.itolsq, tiny.reach) == (plain.itolsq, plain.reach)
    np.testing.assert_allclose(tiny.force * 2.0**-120, plain.force, rtol=1e-12)


def test_the_torque_may_have_a_looser_bound(target):
    rows = generated("aligned", 12_000)
    force, torque = errors(solve(rows, target, torque_tolerance=1e-2), rows)
    assert force < 1e-3 < torque < 1e-2


def test_a_tolerance_near_the_rounding_of_float32_is_met_at_no_needless_cost(target):
    found = solve(generated("random", 40_000), target, tolerance=1e-5, method="tree")
    assert found.precision == "float32" and found.itolsq < 20 and found.torque_error < 1e-5


def test_a_fine_tolerance_takes_float64(target):
    rows = generated("random", 12_000)
    found = solve(rows, target, tolerance=1e-7, method="tree")
    assert found.precision == "float64" and max(errors(found, rows)) < 1e-7
    assert solve(rows, target, tolerance=1e-10).method == "direct"  # The tree would open every cell.


def test_a_pair_that_float32_cannot_resolve_takes_float64(target):
    """The pair is deeper than the depth limit, so the curve does not put it side by side."""
    rows = jittered(np.random.default_rng(0), 3000)
    rows[100, :3] = rows[101, :3]
    rows[[100, 2900], :3] = rows[100, :3] + [[0.3, 0, 0], [0.3 + 1e-9, 0, 0]]
    found = solve(rows, target, method="tree", depth_limit=1)
    assert found.precision == "float64" and max(errors(found, rows)) < 1e-3


def test_the_finest_tolerance_is_met_where_symmetry_leaves_only_rounding(target):
    angle = np.linspace(0, 2 * np.pi, 9000, endpoint=False)
    ring = np.c_[np.cos(angle), np.sin(angle), 0 * angle, -np.sin(angle), np.cos(angle), 0 * angle]
    assert relative_l2(solve(ring, target, tolerance=1e-10).force.values, exact(ring)[0]) < 1e-9


def test_a_rule_by_hand_takes_the_tree_and_no_tolerance(target):
    rows = generated("random", 500)
    assert solve(rows, target, itolsq=2).method == "tree"
    with pytest.raises(Refused, match="give only one"):
        solve(rows, target, itolsq=2, tolerance=1e-6)


def test_what_cannot_be_met_is_refused(target):
    rows = generated("random", 3000)
    with pytest.raises(Refused, match=r"the error stays \S+ times the tolerance"):
        solve(rows, target, tolerance=1e-8, precision="float32", order=4, method="tree")
    rows[:2, :3] = [[0, 0, 0], [0, 0, 1e-90]]
    with pytest.raises(Refused, match="out of the range of float64"):
        solve(rows, target, method="direct")


@pytest.mark.parametrize("depth_limit", [1, 3, 9])
def test_clusters_deeper_than_the_depth_limit(target, depth_limit):
    rows = AWKWARD["nested"](np.random.default_rng(3), 3000)
    assert max(errors(solve(rows, target, method="tree", depth_limit=depth_limit), rows)) < 1e-3


def test_epssq_is_a_radius_of_exact_summation_and_no_softening(target):
    rows = generated("random", 3000)
    small, wide, whole = (
        max(errors(solve(rows, target, method="tree", itolsq=1, epssq=e), rows)) for e in (0, 25, 1e4)
    )
    assert small > 30 * wide and wide > 1e-5 > whole


@pytest.mark.parametrize(
    ("order", "precision"), [(1, "float32"), (4, "float32"), (4, "float64"), (6, "float64")]
)
def test_the_error_of_a_far_cluster_falls_with_the_order(target, order, precision):
    rng = np.random.default_rng(0)
    cluster, probes = jittered(rng, 64), jittered(rng, 32) * [0.2, 0.2, 0.2, 1e-15, 1e-15, 1e-15]

    def error(distance):
        rows = np.vstack([cluster, probes - distance * np.array([0.6, 0.48, 0.64, 0, 0, 0])])
        found = solve(rows, target, method="tree", itolsq=1, order=order, precision=precision)
        return relative_l2(found.force.values[64:], exact(rows)[0][64:])

    assert np.log2(error(20) / error(40)) == pytest.approx(order, abs=0.7)
