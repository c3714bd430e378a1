import csv
import os
from pathlib import Path

import pytest
import trimesh
from helpers import ROOT

import kernelsweep

# A folder of other people's meshes, with a meshes.csv that lists their volumes.
PUBLIC = Path(os.environ.get("KERNELSWEEP_MESHES", ROOT.parent / "shared/data/meshes"))

BOX = trimesh.creation.box([1, 2, 3])
FILES = {
    "binary.stl": BOX.export(file_type="stl"),
    "text.stl": BOX.export(file_type="stl_ascii").encode(),
    "text.obj": BOX.export(file_type="obj").encode(),
    "binary.ply": BOX.export(file_type="ply"),
    "text.ply": BOX.export(file_type="ply", encoding="ascii"),
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "indented": lambda text: text.replace("\n", " \n\n  ").encode(),
    "unterminated": lambda text: text.strip().encode(),
}


@pytest.fixture
def volume_of(tmp_path):
    def volume_of(name, content):
        (tmp_path / name).write_bytes(content)
        return kernelsweep.solve("volume", target="cpu", mesh=tmp_path / name).volume.item()

    return volume_of


@pytest.mark.parametrize("name", FILES)
def test_each_format(volume_of, name):
    assert volume_of(name.upper(), FILES[name]) == pytest.approx(6)


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("text")])
def test_text_as_people_save_it(volume_of, name, how):
    assert volume_of(name, SAVED[how](FILES[name].decode())) == pytest.approx(6)


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_anywhere_is_refused(volume_of, name):
    content = FILES[name].rstrip() if name.startswith("text") else FILES[name]
    for length in range(0, len(content) - 3, len(content) // 23):
        with pytest.raises(kernelsweep.Refused, match=r"empty|truncated|open"):
            volume_of(name, content[:length])


def test_a_second_solid_is_neither_dropped_nor_cut_short(volume_of):
    other = BOX.copy().apply_translation([5, 0, 0]).export(file_type="stl_ascii").encode()
    both = FILES["text.stl"] + b"\n" + other.replace(b"solid", b"solid vertex normal solid")
    assert volume_of("two.stl", both) == pytest.approx(12)
    with pytest.raises(kernelsweep.Refused, match="endsolid"):
        volume_of("two.stl", both[:-200])


def test_a_binary_stl_with_a_stray_byte_and_a_text_header(volume_of):
    assert volume_of("a.stl", b"solid" + FILES["binary.stl"][5:] + b"\n") == pytest.approx(6)


def test_negative_obj_indices_count_from_their_own_line(volume_of):
    faces = "f -4 -2 -3\nf -4 -3 -1\nf -4 -1 -2\nf -3 -2 -1\n"
    bodies = (
        f"o b\nv {x} 0 0\nv {x + n} 0 0\nv {x} {n} 0\nv {x} 0 {n}\n{faces}" for x, n in ((0, 1), (5, 2))
    )
    assert volume_of("two.obj", "".join(bodies).encode()) == pytest.approx(9 / 6)


def test_another_kind_of_file(volume_of):
    with pytest.raises(kernelsweep.Refused, match="not an STL, OBJ or PLY"):
        volume_of("a.step", b"ISO-10303")


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs a folder of public meshes in KERNELSWEEP_MESHES")
def test_public_meshes(volume_of):
    rows = list(csv.DictReader((PUBLIC / "meshes.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        content = (PUBLIC / row["file"]).read_bytes()
        if "False" in (row["watertight"], row["winding_consistent"]):
            with pytest.raises(
                kernelsweep.Refused, match="open" if row["watertight"] == "False" else "wound"
            ):
                volume_of(row["file"], content)
        else:
            listed, error = (row["soup_volume_float64"], 1e-12)
            if not listed:
                listed, error = row["known_volume"].split()[0], 1e-6
            assert volume_of(row["file"], content) == pytest.approx(abs(float(listed)), rel=error)
