"""Generated particles, and those from files."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dipoles import jittered
from helpers import load_built_in
from scipy.spatial import KDTree

import kernelsweep
from kernelsweep import Refused


def rows_of(particles, size=0):
    return load_built_in("barnes_hut").inputs(np.random.default_rng(1), particles, size).rows


@pytest.mark.parametrize("name", ["random", "aligned", "clustered", "chains"])
@pytest.mark.parametrize("size", [0, 1, 2, 33, 5000])
def test_a_generator_gives_unit_dipoles_that_do_not_overlap(name, size):
    rows = rows_of(name, size)
    assert rows.shape == (size, 6)
    np.testing.assert_allclose(np.linalg.norm(rows[:, 3:], axis=1), 1)
    assert not KDTree(rows[:, :3]).query_pairs(0.45)


def test_clusters_span_four_orders_of_density():
    positions = rows_of("clustered", 50_000)[:, :3]
    density = KDTree(positions).query(positions, 17)[0][:, -1] ** -3.0
    assert np.quantile(density, 0.99) > 1e4 * np.quantile(density, 0.09)


def test_chains_lie_head_to_tail():
    rows = rows_of("chains", 5000)
    distance, nearest = (each[:, 1] for each in KDTree(rows[:, :3]).query(rows[:, :3], 2))
    np.testing.assert_allclose(distance, 1, atol=0.01)
    assert np.abs(((rows[nearest, :3] - rows[:, :3]) * rows[:, 3:]).sum(axis=1)).min() > 0.98


@pytest.mark.parametrize(
    "heading", ["", "x,y,z,mx,my,mz", "X [nm],Y [nm],Z [nm],mu_x,mu_y,mu_z", "x,y,z,px,py,pz"]
)
def test_files_give_their_rows(tmp_path, heading):
    rows = jittered(np.random.default_rng(0), 10)
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header=heading, comments="")
    np.save(tmp_path / "a.npy", rows)
    assert (rows_of(tmp_path / "a.csv") == rows).all() and (rows_of(tmp_path / "a.npy") == rows).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "x y z mx my mz\n0 1 2 0 0 1\n\n5 5 5 0 0 1\n-0.0 1 2 1 0 0\n",
            "lines 2 and 5 are at the same position",
        ),
        ("0 1 2 0 0 1\n1 nan 2 0 0 1\n", "line 2"),
        ("0 1 2 0 0 1\n1 1e60 2 0 0 1\n", "line 2: a number is over the limit"),
        ("0 1 2 0 0 1e-60\n1 1 2 0 0 0\n", "under the limit"),
        ("x y z mx my mz\n", "holds no rows"),
    ],
)
def test_a_bad_file_is_refused_by_its_lines(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(Refused, match=message):
        rows_of(tmp_path / "a.txt")


def test_a_bad_array_is_refused_by_its_rows():
    rows = jittered(np.random.default_rng(0), 1000)
    rows[[700, 900], :3] = rows[[5, 8], :3]
    with pytest.raises(Refused, match=r"rows 5 and 700 .* same position.* 2 positions"):
        rows_of(rows)
    rows[12, 4] = np.nan
    with pytest.raises(Refused, match="row 12"):
        rows_of(rows)


def test_a_lammps_dump_and_a_data_frame_are_read_by_their_headings(tmp_path):
    head = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS ff ff ff\n0 9\n0 9\n0 9\n"
    (tmp_path / "dump").write_text(f"{head}ITEM: ATOMS id mux muy muz x y z\n1 0 0 1 4 5 6\n2 0 0 1 4 5 7\n")
    rows = rows_of(tmp_path / "dump")
    assert rows.tolist() == [[4, 5, 6, 0, 0, 1], [4, 5, 7, 0, 0, 1]]
    frame = pd.DataFrame(np.roll(rows, 3, axis=1), columns=["mx", "my", "mz", "x", "y", "z"])
    assert kernelsweep.solve("barnes_hut", particles=frame, target="cpu").energy == pytest.approx(-2)


def test_the_command_solves_a_file(project):
    project.write("pair.csv", "x;y;z;mx;my;mz\n0;0;0;0;0;1\n0;0;0,5;0;0;1\n")
    project.command("kernelsweep", "solve", "barnes_hut", "particles=pair.csv", "prefactor=2", "-o", "out.nc")
    found = xr.load_dataset(project.folder / "out.nc")
    assert found.energy.item() == pytest.approx(-32) and found.size == 2
    assert found.force.sel(axis="z").values == pytest.approx([192, -192])
