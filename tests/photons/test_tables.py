"""The tables and the compiled sampling, against xraylib and published values."""

import csv
import os
from pathlib import Path

import numba
import numpy as np
import pytest
import xraylib
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from phantoms import BONE, GOLD, WATER, cluttered, job, part, scene

XCOM = Path(os.environ.get("KERNELSWEEP_PHOTONS", ROOT.parent / "shared/data/photons")) / "xcom_partial.csv"


def material(**written):
    return part("scene_file").MaterialEntry(**written).material()


def interpolated(materials, energies):
    """On (material, energy, line)."""
    sections = part("cross_sections")
    knots = sections.knots_for(materials, 800_000)
    lines = sections.table(materials, knots).astype(np.float32)[:, knots.searchsorted(energies, "right") - 1]
    return lines[..., 0] + lines[..., 1] * np.float32(energies)[:, None]


@pytest.mark.parametrize("formula", ["H2O", "CaCO3", "CsI", "Gd2O2S", "PbWO4", "U", "Yb", "Pr", "Ta"])
def test_the_cross_sections_are_xraylibs_on_both_sides_of_every_edge(formula):
    elements = xraylib.CompoundParser(formula)["Elements"]
    edges = [1e3 * xraylib.EdgeEnergy(z, shell) for z in elements for shell in range(4 if z > 20 else 1)]
    near = np.add.outer(edges, np.arange(-30, 30)).ravel()
    energies = np.concatenate([np.geomspace(5e3, 8e5, 2000), near[near > 5e3]]).round()
    _, total, photo, not_compton = interpolated([material(formula=formula, density=10)], energies)[0].T
    processes = xraylib.CS_Photo_CP, xraylib.CS_Rayl_CP, xraylib.CS_Compt_CP
    sums = np.cumsum([[each(formula, energy / 1e3) for energy in energies] for each in processes], axis=0)
    np.testing.assert_allclose([photo, not_compton, total], sums, rtol=5e-4)


def test_mixtures_agree_with_xcom():
    if not XCOM.exists():
        pytest.skip("needs NIST's XCOM values")
    water, bone, air = part("scene").built_in("block").materials
    known = {"water": water, "bone_icrp110": bone, "air": air, "Pb": material(formula="Pb")}
    rows = csv.DictReader(line for line in XCOM.read_text().splitlines() if not line.startswith("#"))
    rows = [row for row in rows if row["material"] in known and float(row["keV"]).is_integer()]
    assert len(rows) > 60
    for row in rows:
        own = known[row["material"]]
        _, total, photo, not_compton = interpolated([own], np.array([1e3 * float(row["keV"])]))[0, 0]
        found = np.array([not_compton - photo, total - not_compton, photo, total]) * 10 / own.density
        wanted = [float(row[name]) for name in ("coherent", "incoherent", "photoelectric", "total")]
        assert found == pytest.approx(wanted, rel=3e-3), row


def test_a_majorant_covers_the_materials_before_it_where_their_edges_cross():
    materials = [material(formula="I"), material(formula="Gd", density=4), material(formula="Pb", density=3)]
    majorant, total, _, _ = np.moveaxis(interpolated(materials, np.arange(5000, 120_000, 7.0)), -1, 0)
    assert (total[0] > total[2]).any()
    assert (majorant >= np.maximum.accumulate(total) * (1 - 2e-6)).all()


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=50).filter(lambda weights: sum(weights) > 1e-6))
def test_an_alias_table_keeps_the_weights(weights):
    kept, other = part("distributions").alias_table(np.array(weights))
    chances = (kept.clip(0, 1) + np.bincount(other, 1 - kept.clip(0, 1), len(kept))) / len(kept)
    np.testing.assert_allclose(chances, np.array(weights) / sum(weights), atol=1e-12)


@pytest.fixture(scope="module")
def draw():
    """Calls a compiled function of a photon and the world many times, each for a fresh history."""
    world_of, new_photon, start = (
        part("photon").World,
        part("photon").new_photon,
        part("randomness").start_stream,
    )

    def draw(function, given, energy, count=400_000):
        model = job(given, 1).model

        @numba.njit
        def many(tables, scalars):
            world, photon = world_of(tables, scalars, 0, 0, 0, 0, 0, 0), new_photon(np.float32(0))[0]
            values = np.empty(count)
            for history in range(count):
                start(photon, np.uint64(1), np.uint64(history))
                photon.energy, photon.u, photon.v, photon.w = energy, 0.6, 0, -0.8
                values[history] = function(photon, world)
            return values

        return many(model.tables, model.scalars.typed("float32"))

    return draw


def test_doppler_broadening_in_water_at_a_right_angle(draw):
    compton_energy = part("interactions").compton_energy

    @numba.njit
    def shift(photon, world):
        left, line = compton_energy(photon, world, np.uint32(0), np.float32(1))
        return left - line

    quantiles = np.quantile(draw(shift, scene(), 60_000), [0.05, 0.25, 0.75, 0.95])
    assert quantiles == pytest.approx([-1600, -352, 346, 1570], rel=0.015)


@pytest.mark.parametrize(
    ("process", "written", "formula", "kev"),
    [("RAYLEIGH", WATER, "H2O", 57), ("RAYLEIGH", GOLD, "Au", 700), ("COMPTON", BONE, BONE["name"], 11)],
)
def test_the_angles_follow_xraylibs_differential_cross_sections(draw, process, written, formula, kev):
    scatter, kind = part("interactions").scatter, getattr(part("photon"), process)

    @numba.njit
    def versine(photon, world):
        scatter(photon, world, np.uint32(0), kind)
        return 1 - (0.6 * photon.u - 0.8 * photon.w)

    found = np.sort(draw(versine, scene(materials=[written], energy_kev=800), kev * 1000))
    angles = np.linspace(2.6e-2 / kev, np.pi, 20_000)
    section = xraylib.DCS_Rayl_CP if process == "RAYLEIGH" else xraylib.DCS_Compt_CP
    weights = np.sin(angles) * [section(formula, kev, angle) for angle in angles]
    shares = (weights.cumsum() - weights / 2) / weights.sum()
    assert np.abs(found.searchsorted(1 - np.cos(angles)) / len(found) - shares).max() < 0.005
    assert found.mean() == pytest.approx(np.average(1 - np.cos(angles), weights=weights), rel=0.015)


def test_a_turn_keeps_a_unit_vector_and_has_no_favourite_side():
    turn, new_photon = part("interactions").turn, part("photon").new_photon

    @numba.njit
    def walk(rng, steps):
        photon, path = new_photon(np.float32(0))[0], np.empty((steps, 3))
        photon.w = -1
        for step in path:
            turn(photon, np.float32(0.7), np.float32(rng.uniform(-np.pi, np.pi)))
            step[:] = photon.u, photon.v, photon.w
        return path

    path = walk(np.random.default_rng(0), 200_000)
    np.testing.assert_allclose(np.linalg.norm(path, axis=1), 1, atol=3e-6)
    np.testing.assert_allclose((path[1:] * path[:-1]).sum(axis=1), 0.3, atol=3e-6)
    np.testing.assert_allclose(path.T @ path / len(path), np.eye(3) / 3, atol=0.005)


def test_the_streams_are_splitmix64_and_xoshiro128_plus():
    randomness, new_photon = part("randomness"), part("photon").new_photon
    start, word = randomness.start_stream, randomness.word

    @numba.njit
    def first(key, history):
        photon = new_photon(np.float32(0))[0]
        start(photon, np.uint64(key), np.uint64(history))
        return [photon.s0, photon.s1, photon.s2, photon.s3], [word(photon) for _ in range(5)]

    state, words = first(np.uint64(0x9E3779B97F4A7C15), 0)
    assert state == [0x7B1DCDAF, 0xE220A839, 0xA1B965F4, 0x6E789E6A]  # SplitMix64's first two, from zero.
    a, b, c, d = state
    for found in words:
        assert found == (a + d) % 2**32
        c, d, shifted = c ^ a, d ^ b, (b << 9) % 2**32
        a, b, c, d = a ^ d, b ^ c, c ^ shifted, (d << 11 | d >> 21) % 2**32
    assert first(np.uint64(1), 2**32 + 5) != first(np.uint64(1), 5)


@pytest.mark.parametrize("seed", range(8))
def test_each_voxel_lies_in_its_box_and_under_its_majorant(seed):
    regions, (tables, scalars) = part("regions"), job(cluttered(seed, energy_kev=30), 1).model
    voxels = tables.voxels.reshape(scalars.size[::-1])
    z, y, x = (
        index >> shift
        for index, shift in zip(np.indices(voxels.shape), scalars.cell_shifts[::-1], strict=True)
    )
    region = tables.region_of_cell[x + scalars.cells[0] * (y + scalars.cells[1] * z)]
    for number, box in enumerate(tables.boxes.reshape(-1, 2, 4)):
        inside = tuple(slice(int(low), int(high)) for low, high in box[:, :3].view(np.float32).T[::-1])
        top, mode = box[:, 3]
        assert (region[inside] == number).sum() == (region == number).sum() > 0
        assert voxels[inside].max() == top
        assert mode != regions.UNIFORM or voxels[inside].min() == top
