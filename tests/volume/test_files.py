import csv
import os
import re
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trimesh
from helpers import ROOT, submodule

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


def test_a_binary_stl_whose_count_is_not_its_length(volume_of):
    header, triangles = FILES["binary.stl"][:80], FILES["binary.stl"][84:]
    assert volume_of("a.stl", header + bytes(4) + triangles) == pytest.approx(6)
    assert volume_of("a.stl", FILES["binary.stl"] + bytes(340)) == pytest.approx(6)
    with pytest.raises(kernelsweep.Refused, match=r"declares 12 triangles.* 24"):
        volume_of("a.stl", FILES["binary.stl"] + triangles)


@pytest.mark.parametrize(("order", "name"), [("<", "little"), (">", "big")])
def test_a_binary_ply_of_mixed_faces(volume_of, order, name):
    header = f"ply\nformat binary_{name}_endian 1.0\ncomment Créé\nelement vertex 5\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += "element face 5\nproperty list uchar int vertex_indices\nproperty uchar red\nend_header\n"
    pyramid = header.encode("latin-1") + struct.pack(
        f"{order}15f", 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 6
    )
    for face in [(0, 1, 4), (3, 2, 1, 0), (1, 2, 4), (2, 3, 4), (3, 0, 4)]:
        pyramid += struct.pack(f"{order}B{len(face)}iB", len(face), *face, 255)
    assert volume_of("a.ply", pyramid) == pytest.approx(2)
    assert volume_of("a.ply", FILES["binary.ply"] + b"\n") == pytest.approx(6)


def test_only_geometry_continues_after_a_backslash(volume_of):
    text = FILES["text.obj"].replace(b"\nv ", b"\n# from C:\\parts\\\nmtllib a\\\nv ", 1)
    assert volume_of("a.obj", text.replace(b"\nf 2 ", b"\nf 2 \\\n")) == pytest.approx(6)


def test_negative_obj_indices_count_from_their_own_line(volume_of):
    faces = "f -4 -2 -3\nf -4 -3 -1\nf -4 -1 -2\nf -3 -2 -1\n"
    bodies = (
        f"o b\nv {x} 0 0\nv {x + n} 0 0\nv {x} {n} 0\nv {x} 0 {n}\n{faces}" for x, n in ((0, 1), (5, 2))
    )
    assert volume_of("two.obj", "".join(bodies).encode()) == pytest.approx(9 / 6)


PRISM = "".join(f"v {x} {y} {z} 1\n" for z in (0, 2) for x, y in [(0, 0), (2, 0), (2, 1), (1, 2), (0, 1)])
PRISM += "vt 0 0\nvn 0 0 1\nf 5 4 3 2 1 # The floor.\nf 6/1 7/1/1 8//1 9 10\nf 1 2 7\nf 1 7 6\n"
PRISM += "".join(f"f {i} {i % 5 + 1} {i % 5 + 6} {i + 5}\n" for i in range(2, 6))


def test_obj_polygons_of_mixed_sizes(volume_of):
    assert volume_of("a.obj", PRISM.encode()) == pytest.approx(6)
    assert volume_of("a.obj", PRISM.replace(" ", "\xa0").encode()) == pytest.approx(6)
    odd = PRISM.replace("f 1 2 7", "f 1 /1 2 // \\\n\\\n7 /1") + "v -nan(ind) -nan(ind) -nan(ind)"
    assert volume_of("a.obj", odd.encode()) == pytest.approx(6)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("f 1 2 0", "'f 1 2 0' names a vertex that does not exist"),
        ("f 1 2 -11", "'f 1 2 -11' names a vertex that does not exist"),
        ("f 1 2 11", "names a vertex that it does not have"),
        ("f 1 2", "'f 1 2' is incomplete"),
        ("v 1 2", "'v 1 2' is incomplete"),
        ("f 1 2 x", "'x'"),
        ("v 1 2 1.5.3", "'1.5.3'"),
    ],
)
def test_a_faulty_obj_line_is_named(volume_of, line, cause):
    with pytest.raises(kernelsweep.Refused, match=cause):
        volume_of("a.obj", PRISM.replace("f 1 2 7", line).encode())


@pytest.mark.parametrize("vertex", [b"", b"vertex", b"vertex 1 2", b"vertex 1 2 x", b"vertex 1 2 3 4"])
def test_a_faulty_stl_vertex_is_refused(volume_of, vertex):
    with pytest.raises(kernelsweep.Refused, match="damaged"):
        volume_of("a.stl", re.sub(rb"vertex.*", vertex, FILES["text.stl"], count=1))


def test_rows_too_many_for_one_integer_keep_their_labels():
    rows = np.random.default_rng(0).integers(2, size=(500, 5)) * 2**40
    assert (submodule("volume", "shells").equal_rows(rows) == pd.factorize(rows @ 2 ** np.arange(5))[0]).all()


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("text")])
def test_decimal_commas_are_named(volume_of, name):
    with pytest.raises(kernelsweep.Refused, match="decimal points"):
        volume_of(name, FILES[name].replace(b"1.5", b"1,5"))


def test_ply_faces_without_vertices_are_named(volume_of):
    with pytest.raises(kernelsweep.Refused, match="no list of vertices"):
        volume_of("a.ply", FILES["text.ply"].replace(b"property list", b"list"))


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
