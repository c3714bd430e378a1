"""The check passes what is right, and names what is missing."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import cluttered, job, part, run, scene

from kernelsweep import Wrong


@pytest.fixture(scope="module")
def water():
    work = job(scene(), 10**6)
    return work, part().reference(work)


@pytest.mark.parametrize(("seed", "kev"), [(0, 30), (3, 81), (4, 5), (5, 800), (6, 15)])
def test_cluttered_scenes_agree_with_tracing_voxel_by_voxel(target, seed, kev):
    work = job(cluttered(seed, energy_kev=kev), 10**6)
    expected = part().reference(work)
    for precision in ("float32", "float64"):
        assert part().check(run(work, target, precision=precision), expected) < 4.5


@pytest.mark.parametrize(
    "given",
    [
        scene(np.zeros((48,) * 3, np.uint8), 0.8, position_mm=[19.2, -100, 19.2], half_tangents=[0, 0]),
        scene(
            np.zeros((1, 2, 1), np.uint8),
            2000,
            position_mm=[1000, 1820, 1000],
            direction=[0, -1, 0],
            energy_kev=500,
        ),
        scene(position_mm=[50, 50, 50], half_tangents=[1000, 1000]),
    ],
    ids=["a pencil beam along faces", "huge voxels", "a hemisphere"],
)
def test_odd_scenes_pass(target, given):
    work = job(given, 300_000)
    assert part().check(run(work, target), part().reference(work)) < 4.5


@pytest.mark.parametrize("histories", [1, 2, 10, 100, 10_000])
def test_a_right_run_passes_for_every_seed(water, histories):
    work, expected = water
    runs = (run(replace(work, histories=histories, seed=seed)) for seed in range(150))
    assert max(part().check(each, expected._replace(histories=histories)) for each in runs) < 5


def no_doppler(tables, _):
    tables.momenta[:] = 0


def no_rayleigh_deflection(tables, _):
    tables.angles.reshape(2, -1)[0] = 0


def no_rayleigh(tables, _):
    lines = tables.cross_sections.reshape(-1, 4, 2)
    lines[:, 1] -= lines[:, 3] - lines[:, 2]
    lines[:, 3] = lines[:, 2]


def no_absorption(tables, _):
    lines = tables.cross_sections.reshape(-1, 4, 2)
    lines[:, 1:] -= lines[:, 2:3].copy()


def free_electrons(tables, monkeypatch):
    angles = part("angles")
    monkeypatch.setattr(angles, "_of_element", lambda _: np.ones((2, len(angles._TRANSFERS))))
    free = angles.table(((1, 1.0),), part("energies").ANGLE_ROWS.nodes(60_000))
    tables.angles.reshape(2, -1)[1] = free[1].ravel()


def three_percent_denser(tables, _):
    tables.cross_sections[:] *= 1.03


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (no_doppler, "Doppler shift"),
        (no_rayleigh_deflection, "deflection by Rayleigh"),
        (no_rayleigh, "count of Rayleigh"),
        (no_absorption, "photoelectric|deposit"),
        (free_electrons, "standard errors apart"),
        (three_percent_denser, "standard errors apart"),
    ],
)
def test_a_missing_process_is_caught(water, monkeypatch, fault, named):
    work = job(scene(), 10**6)
    fault(work.model.tables, monkeypatch)
    with pytest.raises(Wrong, match=named):
        part().check(run(work), water[1])


def test_a_lost_deposit_a_lost_history_and_a_wrong_uncertainty_are_caught(water):
    work, expected = water
    result = run(work)
    with pytest.raises(Wrong, match="squared deposits"):
        part().check(result._replace(uncertainty=result.uncertainty * 1.05), expected)
    with pytest.raises(Wrong, match="finished 1,000,000 of 1,000,001"):
        part().check(result, expected._replace(histories=10**6 + 1))
    result.energy[3, 4, 5] -= 1 / work.histories
    with pytest.raises(Wrong, match="does not balance"):
        part().check(result, expected)
