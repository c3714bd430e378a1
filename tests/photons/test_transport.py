"""The tally, the geometry and the source, against what is known exactly."""

from dataclasses import replace

import numpy as np
import pytest
import xraylib
from phantoms import AIR, GOLD, WATER, cluttered, job, run, scene, solve

PENCIL = {"half_tangents": [0, 0]}


def test_energy_balances_and_the_dose_is_energy_over_mass(target):
    answer = solve(cluttered(1), 200_001, target)
    assert answer.emitted.item() == 60_000
    assert float(answer.energy.sum()) + answer.escaped.item() == pytest.approx(60_000, rel=1e-13)
    litres = np.prod([float(answer[axis][0]) * 2e-2 for axis in "xyz"])
    water = answer.material.values == 0
    np.testing.assert_allclose(
        answer.dose.values[water], answer.energy.values[water] * 1.602177e-19 / litres, 1e-6
    )
    assert {name: answer[name].dims for name in ("energy", "dose", "uncertainty")} == dict.fromkeys(
        ("energy", "dose", "uncertainty"), ("z", "y", "x")
    )


def test_one_voxel_takes_a_pencil_beam_without_saturating(target):
    """Both halves of its word wrap around hundreds of times. A history leaves all of its energy or none."""
    histories = 3_000_000
    thin = scene(
        np.zeros((1, 1, 1), np.uint8),
        [1e3, 5e-4, 1e3],
        [GOLD],
        position_mm=[500, -1, 500],
        energy_kev=6,
        **PENCIL,
    )
    answer = solve(thin, histories, target)
    share = 1 - np.exp(-xraylib.CS_Photo(79, 6) * xraylib.ElementDensity(79) * 5e-5)
    assert answer.energy.item() * histories > 2**32
    assert answer.energy.item() == pytest.approx(6000 * share, rel=0.01)
    share = answer.energy.item() / 6000
    assert answer.uncertainty.item() == pytest.approx(np.sqrt((1 - share) / share / histories), rel=1e-3)


@pytest.mark.parametrize(("side", "size"), [(16, 2), (3, 40), (1, 150)])
def test_the_uncertainty_is_the_scatter_between_seeds(target, side, size):
    first = job(scene(np.zeros((side,) * 3, np.uint8), size, half_tangents=[0.03, 0.03]), 2000 * side**2)
    runs = [run(replace(first, seed=seed), target) for seed in range(2000 // side**2 + 3)]
    energy, relative = np.array([each.energy for each in runs]), np.array([each.uncertainty for each in runs])
    ratio = np.sqrt(np.mean(energy.var(axis=0, ddof=1) / ((energy * relative) ** 2).mean(axis=0)))
    assert ratio == pytest.approx(1, abs=0.05)


def test_the_uncertainty_counts_a_history_that_returns_to_a_voxel(target):
    """The photons wander to and fro across the face between two huge voxels."""
    beam = {"position_mm": [1000, 1900, 1000], "direction": [0, -1, 0], "energy_kev": 300}
    first = job(scene(np.zeros((1, 2, 1), np.uint8), 2000, half_tangents=[9, 9], **beam), 1)
    single = [run(replace(first, seed=seed), target).energy[0, 0, 0] for seed in range(3000)]
    many = run(replace(first, histories=10**6), target)
    assert (many.uncertainty * many.energy)[0, 0, 0] * 1000 == pytest.approx(np.std(single), rel=0.1)


def test_a_voxel_with_at_most_one_history_is_wholly_uncertain(target):
    assert (solve(scene(), 1, target).uncertainty == 1).all()
    answer = solve(scene(), 20, target)
    assert (answer.energy > 0).sum() > 5
    np.testing.assert_allclose(answer.uncertainty, 1, rtol=1e-4)


def test_a_seed_gives_the_same_bits_for_any_threads_and_lookup():
    given = cluttered(2, spectrum=[[30, 1], [80.7, 1], [80.8, 1], [140, 2]])
    first = solve(given, 50_000, threads=1)
    for axes in ({}, {"lookup": "linear"}, {"lookup": "binary"}):
        assert solve(given, 50_000, **axes).equals(first)
    assert not solve(given, 50_000, seed=1).equals(first)


@pytest.mark.parametrize("kev", [5, 33.16, 33.18, 800])
def test_a_pencil_beam_is_attenuated_by_beers_law(target, kev):
    """Along the edge between four voxels, and on either side of iodine's K edge."""
    size = 1 / xraylib.CS_Total(53, kev) / 4.9
    given = scene(
        np.zeros((4, 10, 4), np.uint8), size, [{"formula": "I", "density": 4.9}], energy_kev=kev, **PENCIL
    )
    assert solve(given, 10**6, target).unscattered.item() == pytest.approx(np.exp(-1), rel=0.005)


def test_no_dose_leaks_from_metal_into_the_gas_beside_it(target):
    voxels = np.zeros((8, 4000, 8), np.uint8)
    voxels[:, 3001:3003], voxels[::2, 2990:3001, ::2] = 1, 1
    given = scene(voxels, 1, [AIR | {"density": 1e-12}, GOLD], energy_kev=10, half_tangents=[1e-3, 1e-3])
    answer = solve(given, 500_000, target)
    assert float(answer.energy.sum()) > 9900
    assert not answer.energy.values[voxels == 0].any()


@pytest.mark.parametrize(
    ("direction", "first", "second"), [("y", "x", "z"), ("z", "x", "y"), ("x", "y", "z")]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_source_is_isotropic_within_its_rectangle(target, direction, first, second, sign):
    """A plate that stops every photon shows the field."""
    shape = [1 if axis == direction else 8 for axis in "zyx"]
    along = np.array([axis == direction for axis in "xyz"])
    beam = {
        "position_mm": np.where(along, 5 - 25 * sign, 40),
        "direction": 3 * sign * along,
        "half_tangents": [2, 1],
    }
    answer = solve(scene(np.zeros(shape, np.uint8), 10, [GOLD], energy_kev=5, **beam), 10**6, target)
    a, b = np.linspace(-2, 2, 9)[:, None], np.linspace(-2, 2, 9).clip(-1, 1)
    solid_angles = np.diff(np.diff(np.arctan(a * b / np.sqrt(1 + a**2 + b**2)), axis=0), axis=1)
    found = answer.energy.squeeze().transpose(first, second) / 5000
    np.testing.assert_allclose(found, solid_angles / solid_angles.sum(), rtol=0.04, atol=1e-5)


@pytest.mark.parametrize("direction", [[0, 1, 0], [0.6, -0.8, 0]])
def test_a_source_a_thousand_km_away_is_as_sharp_as_a_near_one(target, direction):
    def dose(distance):
        beam = {"position_mm": 5 - distance * np.array(direction), "half_tangents": [2 / distance] * 2}
        return solve(scene(size=0.5, energy_kev=15, direction=direction, **beam), 200_000, target).energy

    near, far = dose(1e5), dose(1e9)
    assert float(abs(far - near).sum()) < 0.01 * float(near.sum())


def test_a_spectrum_is_sampled_by_its_weights(target):
    answer = solve(scene(spectrum=[[1, 1e-30], [20, 3], [50, 0], [100, 1], [900, 0]]), 10**6, target)
    assert answer.emitted.item() == pytest.approx(40_000, rel=0.004)


def test_photons_that_miss_the_grid_escape_unscattered(target):
    given = scene(materials=[WATER | {"density": 100}], half_tangents=[1, 1])
    share = np.arctan(0.01 / np.sqrt(1.02)) / np.arctan(1 / np.sqrt(3))
    assert 1 - solve(given, 10**6, target).unscattered.item() == pytest.approx(share, rel=0.03)


@pytest.mark.parametrize("histories", [1, 2**19, 2**19 + 1, 5 * 10**9, 10**12])
def test_the_schedule_holds_any_count_of_histories(histories):
    plan, patches = job(scene(), histories).schedule()
    assert patches[-1] == plan.histories == histories
    assert min(histories, 2**18) <= -(-histories // (int(plan.audit_mask) + 1)) <= 2**19
