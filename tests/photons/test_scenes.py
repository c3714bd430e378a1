"""Scene files, as users write them."""

import gzip

import nibabel
import numpy as np
import pytest
import xarray as xr
from helpers import ROOT
from phantoms import part, scene, solve

from kernelsweep import KernelsweepError

SCENE = """\
voxels: phantom.npy
voxel_size_mm: [1.0, 2.0, 1.5]
materials:
  - {name: water, formula: H2O, density: 1.0}
  - {name: bone, density: 1.92, mass_fractions: {H: 0.1, O: 0.6, Ca: 0.3}}
source: {position_mm: [3, -100, 3], direction: [0, 1, 0], half_tangents: [0.1, 0.1], energy_kev: 60}
"""
VOXELS = np.random.default_rng(0).integers(2, size=(4, 5, 6))


@pytest.fixture
def load(project):
    np.save(project.folder / "phantom.npy", VOXELS)

    def load(*changes):
        text = SCENE
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return part("scene_file").load(project.write("scene.yaml", text))

    return load


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("H2O", "Unobtainium", r"scene.yaml:4: materials\[0\]: unknown material 'Unobtainium'"),
        ("formula: H2O, ", "", "unknown material 'water'.*Did you mean .*'Water, Liquid'"),
        ("water, formula: H2O", "CSF", "unknown material 'CSF'"),
        ("H2O", "H20", "a zero in place of the letter O"),
        ("H2O", "CaC03", "a zero in place of the letter O"),
        ("H2O", "CaSO4.2H2O", "write a hydrate as"),
        ("water, formula: H2O", "Water, Liquid", "unknown key 'Liquid'.*put that in quotes"),
        ("phantom.npy", "~nobody_here/a.npy", "does not exist"),
        ("Ca:", "Xx:", "unknown material 'Xx'"),
        ("H2O", "Es", "beyond californium"),
        ("H2O", "H2O, mass_fractions: {H: 1}", "not both"),
        ("H2O, density: 1.0", "H2O", "water needs a `density`"),
        ("density: 1.0", "density: 1000", "density: .*100"),
        ("density: 1.0", "density: 0", "density"),
        ("density: 1.0", "densty: 1.0", "Did you mean 'density'"),
        ("O: 0.6", "O: 0.55", "sum to 0.95, and must sum to 1"),
        ("H: 0.1, O: 0.6, Ca: 0.3", "H: 10, O: 60, Ca: 30", "Divide percentages by 100"),
        ("H: 0.1, O: 0.6", "H: -0.1, O: 0.8", "mass_fractions.H"),
        ("  - {name: bone", "#", "holds 1 at .* no material with that number: the scene lists 1"),
        ("energy_kev: 60", "energy_kev: 4.9", "4.9 keV is out of range: it must be from 5 to 800 keV$"),
        ("energy_kev: 60", "energy_kev: 801", "out of range"),
        ("energy_kev: 60", "energy_kev: 1e308", "out of range"),
        ("energy_kev: 60", "energy_kev: 60000", "The unit is keV"),
        ("energy_kev: 60", "energy_kev: 0.06", "The unit is keV"),
        ("energy_kev: 60", "energy_kev: nan", "not a finite number"),
        (", energy_kev: 60", "", "either `energy_kev` or `spectrum`"),
        ("energy_kev: 60", "spectrum: tube.csv", "cannot read the spectrum .*tube.csv"),
        ("direction: [0, 1, 0]", "direction: [0, -1, 0]", "the beam misses the grid"),
        ("direction: [0, 1, 0]", "direction: [0, 0, 0]", "direction: it cannot be zero"),
        ("[3, -100, 3]", "[17.1, -100, 3]", "the beam misses the grid"),
        ("[3, -100, 3]", "[3, 10, 3]", "the beam misses the grid"),
        ("[3, -100, 3]", "[3, -100]", r"position_mm: expected 3 numbers, as in \[x, y, z\]"),
        ("[1.0, 2.0, 1.5]", "[1, 0, 1]", "voxel_size_mm"),
        ("voxel_size_mm: [1.0, 2.0, 1.5]", "", "needs `voxel_size_mm`"),
        ("phantom.npy", "missing.npy", "missing.npy does not exist"),
        ("phantom.npy", "scene.yaml", "must end in .npy"),
        ("voxels: phantom.npy", "", "the key 'voxels' is missing"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(KernelsweepError, match=message):
        load(old, new)


@pytest.mark.parametrize(
    ("position", "tangents"),
    [("[16.9, -100, 3]", "[0.1, 0.1]"), ("[0.001, -100, 0.001]", "[0, 0]"), ("[1, 1, 1]", "[9, 9]")],
)
def test_a_beam_that_only_just_meets_the_grid_is_accepted(load, project, position, tangents):
    load("[3, -100, 3]", position, "[0.1, 0.1]", tangents)
    assert solve(project.folder / "scene.yaml", 10**6).deposited.item() > 0


def test_materials_may_be_elements_formulas_nist_compounds_and_mixtures_of_those():
    entry = part("scene_file").MaterialEntry
    assert entry(name="Ti").material().density == pytest.approx(4.54)
    bone = entry(name="bone, cortical (icrp)").material()
    assert (bone.density, dict(bone.composition)[20]) == pytest.approx((1.85, 0.20993))
    contrast = entry(density=1.01, mass_fractions={"Water, Liquid": 0.98, "KI": 0.02}).material()
    assert dict(contrast.composition) == pytest.approx(
        {1: 0.10966, 8: 0.87034, 19: 0.00471, 53: 0.01529}, abs=1e-5
    )


@pytest.mark.parametrize(
    "form",
    [bool, ">i2", np.float32, np.uint64, np.asfortranarray],
    ids=lambda form: getattr(form, "__name__", form),
)
def test_any_type_and_order_of_array_gives_the_same_voxels(load, project, form):
    np.save(project.folder / "other.npy", form(VOXELS) if form is np.asfortranarray else VOXELS.astype(form))
    np.testing.assert_array_equal(load("phantom", "other").voxels, VOXELS)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (VOXELS * 256, "holds 256 at"),
        (-VOXELS, "holds -1 at"),
        (VOXELS * 0.5, "holds 0.5 at"),
        (VOXELS * np.nan, "holds nan at"),
        (VOXELS[0], "three dimensions"),
        (VOXELS.astype(str), "must hold material numbers"),
        (VOXELS.astype(object), "cannot read"),
        (np.zeros((1, 1, 20_000), bool), "16,384 a side"),
    ],
)
def test_an_array_of_something_else_is_refused(load, project, values, message):
    np.save(project.folder / "other.npy", values)
    with pytest.raises(KernelsweepError, match=message):
        load("phantom", "other")


def nifti(path, zooms, units="mm", values=VOXELS.T):
    image = nibabel.Nifti1Image(values, np.diag([*zooms, 1]), dtype=np.int16)
    image.header.set_xyzt_units(units)
    image.to_filename(path)


def test_nifti_is_on_x_y_z_and_gives_its_own_voxel_size(load, project):
    nifti(project.folder / "a.nii.gz", [1000, 2000, 1500], "micron", VOXELS.T[..., None].astype(float))
    nifti(project.folder / "b.nii", [1, 1, 1])
    for loaded in (
        load("phantom.npy", "a.nii.gz"),
        load("phantom.npy", "a.nii.gz", "voxel_size_mm", "#"),
        load("phantom.npy", "b.nii"),
    ):
        np.testing.assert_array_equal(loaded.voxels, VOXELS)
        assert loaded.voxel_size == (1, 2, 1.5)
    with pytest.raises(KernelsweepError, match=r"the header of a.nii.gz says \[1.0, 2.0, 1.5\]"):
        load("phantom.npy", "a.nii.gz", "2.0, 1.5", "1.5, 2.0")


@pytest.mark.parametrize(
    ("zooms", "steps", "outcome"),
    [
        ((1, 1, 1), (2, 2, 3), (2, 2, 3)),
        ((2, 2, 3), (1, 1, 1), (2, 2, 3)),
        ((2, 2, 3), (-2, 2, 3), (2, 2, 3)),
        ((2, 2, 3), (4, 4, 4), "says both"),
        ((2, np.nan, 3), (1, 1, 1), "cannot be"),
    ],
)
def test_a_nifti_header_may_have_its_size_in_either_place(load, project, zooms, steps, outcome):
    header = nibabel.Nifti1Header()
    header.set_sform(np.diag([*steps, 1]))
    header["pixdim"][1:4] = zooms
    nibabel.Nifti1Image(np.float32(VOXELS.T), None, header).to_filename(project.folder / "a.nii")
    changes = "phantom.npy", "a.nii", "voxel_size_mm", "#"
    if isinstance(outcome, str):
        with pytest.raises(KernelsweepError, match=outcome):
            load(*changes)
    else:
        assert load(*changes).voxel_size == outcome


@pytest.mark.parametrize("name", ["cut.npy", "cut.nii", "cut.nii.gz"])
@pytest.mark.parametrize("kept", [0, 40, -30])
def test_a_file_that_was_cut_short_is_refused(load, project, name, kept):
    nifti(project.folder / "whole.nii", [1, 1, 1])
    whole = (project.folder / ("phantom.npy" if name.endswith("npy") else "whole.nii")).read_bytes()
    (project.folder / name).write_bytes((gzip.compress(whole) if name.endswith("gz") else whole)[:kept])
    with pytest.raises(KernelsweepError, match=f"cannot read {name}"):
        load("phantom.npy", name)


@pytest.mark.parametrize(
    "text",
    [
        "20.5 1.5\n60 4.5\n",
        "\ufeffenergy_kev,weight\r\n20.5,1.5\r\n60,4.5\r\n,\r\n",
        '"keV";"photons"\n20,5;1,5\n60;4,5\n',
        "# 60 kVp\n\nTungsten\n60\t3e9  # the line\n1.5\t1e-200\n20.5\t1e9\n",
        "20.5, 1\n60, 2\n60, 1\n",
        "Tungsten at 60 kV behind 2 mm of Al\nN,E\n1,20.5\n3,60\n",
        "# Energy spectrum\n20.5 1\n60 3\n",
        "bin,Counts,Photon energy [keV]\n0,1,20.5\n1,3,60\n",
        "A tube at 60 kV\nphotons per keV,,Energy (keV)\n100,,20.5\n300,,60\n",
    ],
)
def test_a_spectrum_as_it_is_saved(load, project, text):
    (project.folder / "tube.csv").write_bytes(text.encode())
    spectrum = load("energy_kev: 60", "spectrum: tube.csv").beam.spectrum
    assert (spectrum.energies.tolist(), spectrum.weights.tolist()) == (
        [20_500, 60_000],
        pytest.approx([0.25, 0.75]),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "rows of two numbers"),
        ("20 1\n30 1 2\n", "line 2 is not an energy in keV and a weight"),
        ("20 1\nthirty 1\n", "line 2"),
        ("20,1\n#DIV/0!,1\n", "line 2"),
        ("keV,weight\nn/a,1\n30,1\n", "line 2"),
        ("20\t1,250\n30\t900\n", "line 1"),
        ("20,5;900\n30;1.250\n", "line 2"),
        ("20 1\n30 -1\n", r"\(30, -1\)"),
        ("Photon energy\n20 10\n30 40\n", "line 1: it may be a title"),
        ("20 0\n", "weights are zero"),
        ("2 1\n30 1\n", "2 keV is out of range"),
        ("20000 1\n30000 2\n", "The unit is keV"),
    ],
)
def test_a_wrong_spectrum_is_refused(load, project, text, message):
    project.write("tube.csv", text)
    with pytest.raises(KernelsweepError, match=f"tube.csv: .*{message}"):
        load("energy_kev: 60", "spectrum: tube.csv")


@pytest.mark.parametrize("name", ["scene.txt", "phantom.npy"])
def test_a_scene_is_a_yaml_file(project, name):
    with pytest.raises(KernelsweepError, match=f"{name} is no scene"):
        solve(project.write(name, SCENE), 1)


def test_a_dict_names_the_place_of_its_mistake_and_bare_voxels_are_no_scene():
    with pytest.raises(KernelsweepError, match=r"scene: source\.energy_kev: the energy 1 keV"):
        solve(scene(energy_kev=1), 1)
    with pytest.raises(KernelsweepError, match="a scene is a name, a YAML file or a dict"):
        solve(VOXELS, 1)


def test_the_manuals_scene_runs_from_the_command_line(project):
    text = (ROOT / "docs/photons.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    project.write("in/scene.yaml", text)
    np.save(project.folder / "in/phantom.npy", VOXELS * 2)
    project.command(
        "kernelsweep", "solve", "photons", "scene=in/scene.yaml", "histories=1e6", "-o", "dose.nc"
    )
    answer = xr.load_dataset(project.folder / "dose.nc")
    assert (
        float(answer.energy.sum()) == pytest.approx(answer.deposited.item()) and answer.deposited.item() > 0
    )


def test_a_study_measures_again_when_a_file_that_the_scene_names_changes(load, project):
    load()
    project.write("bad.yaml", SCENE.replace("H2O", "Qq"))
    project.write(
        "study.yaml",
        "studies: {s: {kernel: photons, targets: cpu, grid: {scene: [scene.yaml, bad.yaml]}}}",
    )
    project.run("datasets")
    rows = project.rows("scene")
    assert rows.status.to_dict() == {"scene.yaml": "ok", "bad.yaml": "invalid"}
    assert "unknown material 'Qq'" in rows.message["bad.yaml"]
    assert "2 stored" in project.run("-n")
    np.save(project.folder / "phantom.npy", 1 - VOXELS)
    assert "0 stored" in project.run("-n")
