"""Generated discs, and those from files."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import load_built_in

from kernelsweep import Refused


def records(discs="random", **axes):
    return load_built_in("collisions").inputs(np.random.default_rng(0), discs, **axes).records


def test_generated_discs_have_their_area_spread_and_masses():
    x, y, previous_x, previous_y, _, _, radius, mass = records(
        size=50_000, area_fraction=0.3, radius_spread=5, masses="area"
    ).T
    assert np.pi * (radius**2).sum() / 4 == pytest.approx(0.3, rel=0.01)
    assert radius.max() / radius.min() == pytest.approx(5, rel=0.001)
    np.testing.assert_allclose(mass, (radius / radius.min()) ** 2, rtol=1e-5)
    assert (
        (np.maximum(abs(x), abs(y)) <= 1 - radius).all()
        and (x == previous_x).all()
        and (y == previous_y).all()
    )


def test_sorted_discs_are_the_random_ones_in_the_order_of_their_cells():
    shuffled, ordered = records(size=5000), records("sorted", size=5000)
    assert (np.unique(shuffled, axis=0) == np.unique(ordered, axis=0)).all()
    assert np.diff(ordered[:, 1]).min() > -2 * ordered[0, 6]


@pytest.mark.parametrize(
    ("text", "mass"),
    [
        ("0.5 -0.25 1 2 0.125\n", 1),
        ("0.5 -0.25 1 2 0.125 3\n", 3),
        ("# x y vx vy r m\n0.5 -0.25 1 2 0.125 3\n", 3),
        ("x,y,vx,vy,r,particle_mass\n# x, y, vx, vy, r in box units\n0.5,-0.25,1,2,0.125,3\n", 3),
        ("id,x,y,u,v,radius\n7,0.5,-0.25,1,2,0.125\n", 1),
        ("Mass [g];R;Y;X;v_y;v_x\r\n3;0,125;-0,25;0,5;2;1\r\n", 3),
    ],
)
def test_a_file_may_have_masses(tmp_path, text, mass):
    (tmp_path / "discs.txt").write_text(text)
    assert records(tmp_path / "discs.txt").tolist() == [[0.5, -0.25, 0.5, -0.25, 1, 2, 0.125, mass]]


def test_no_mass_is_read_from_under_an_unknown_heading(tmp_path):
    (tmp_path / "discs.txt").write_text("a,b,c,d,e,type\n0.5,-0.25,1,2,0.125,3\n")
    for given in tmp_path / "discs.txt", pd.read_csv(tmp_path / "discs.txt"):
        with pytest.raises(Refused):
            records(given)


def test_so_may_an_array(tmp_path):
    row = {"x": 0.5, "y": -0.25, "vx": 1, "vy": 2, "r": 0.125}
    np.save(tmp_path / "discs.npy", [[*row.values(), 3]])
    given = (
        tmp_path / "discs.npy",
        pd.DataFrame([{"mass": 3} | row]),
        pd.DataFrame([{"id": 3} | row]),
        [*row.values()],
    )
    assert [records(each)[0, 7] for each in given] == [3, 3, 1, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.01 0 0 0 0.1 1", "line 3: the centre is outside the box"),
        ("0 0 0 0 0 1", "line 3: the radius is not positive"),
        ("0 0 0 0 -0.1 1", "line 3: the radius is not positive"),
        ("0 0 0 0 1e-9 1", "line 3: the radius is under"),
        ("0 0 0 0 1.5 1", "line 3: the radius is over 1"),
        ("0 0 1e40 0 0.1 1", "line 3: the velocity is over"),
        ("0 0 0 0 0.1 0", "line 3: the mass is not positive"),
        ("0 0 nan 0 0.1 1", "line 3"),
        ("0 0 0 0 0.1", "line 3"),
    ],
)
def test_a_bad_disc_is_refused_by_its_line(tmp_path, row, message):
    (tmp_path / "discs.txt").write_text(f"x y vx vy r mass\n0 0 0 0 0.1 1\n{row}\n")
    with pytest.raises(Refused, match=message):
        records(tmp_path / "discs.txt")


def test_masses_are_not_overridden_and_radii_must_suit_the_box():
    with pytest.raises(Refused, match="has masses of its own"):
        records([[0, 0, 0, 0, 0.1, 2]], masses="area")
    with pytest.raises(Refused, match="the radii would be"):
        records(size=1, area_fraction=4)


def test_the_command_solves_a_file(project):
    project.write("pair.csv", "x,y,vx,vy,r\n0,0,0,0,0.25\n0,0.25,0,0,0.25\n")
    project.command("kernelsweep", "solve", "collisions", "discs=pair.csv", "steps=2", "-o", "out.nc")
    found = xr.load_dataset(project.folder / "out.nc")
    assert found.position.sel(axis="y").values == pytest.approx([-0.0625, 0.3125])
