"""Rows of numbers, as people save them."""

import numpy as np
import pandas as pd
import pytest

import kernelsweep
from kernelsweep import Refused
from kernelsweep.study import number_rows, row_text

COLUMNS = {"x": "x", "y": "y", "r": "r|radius"}
VALUES = [[1.5, -2.0, 0.001], [4.0, 5.25, 6.0]]


def read(given, most_rows=10**5):
    return number_rows.read(given, COLUMNS, "the discs", most_rows)


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        if isinstance(content, np.ndarray):
            np.save(tmp_path / "discs.npy", content)
            return tmp_path / "discs.npy"
        (tmp_path / "discs.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "discs.csv"

    return saved


@pytest.mark.parametrize("quick", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 0.001\n4 5.25 6",
        "  1.5\t\t-2\t1.0D-3\r\r+4.  5.25\t6\t\r",
        "\ufeffx,y,r\r\n1.5,-2,.001,\r\n4, 5.25, 6\r\n,,\r\n",
        '"X";"Y";"Radius"\n1,5;-2;0,001\n4;5,25;6\n',
        "1,5\t−2\t0,001\n4\t5,25\t6\n",
        '"1,5","-2","0,001"\n"4","5,25","6"\n',
        "Discs of run 3\nSaved 2024-01-05 12:30\n\n1.5 -2 1e-3 # small\n#9 9 9\n#####\n4 5.25 6\n",
        "2 discs\nx y r\n[m] [m] [1]\n1.5 -2 1e-3\n4 5.25 6\n",
        "# r [nm] x [nm] y [nm]\n# a remark\n1e-3 1.5 -2\n6 4 5.25\n",
        "# Columns: y, x, r\n-2 1.5 1e-3\n5.25 4 6\n",
        "# the place x y and then the radius\n1.5 -2 1e-3\n4 5.25 6\n",
        "y_mm,x_mm,r_mm\n-2,1.5,1e-3\n5.25,4,6\n",
        "x_err,x,y,r\n9,1.5,-2,1e-3\n9,4,5.25,6\n",
        "a,b,c\n1.5,-2,1e-3\n4,5.25,6\n",
        ",x,y,r\n0,1.5,-2,1e-3\n1,4,5.25,6\n",
        "\tx\ty\tr\n0\t1.5\t-2\t1e-3\n1\t4\t5.25\t6\n",
        "x\ty\tnote\tr\n1.5\t-2\ta big one\t1e-3\n4\t5.25\t\t6\n",
        'id,x,y,r,note\n"Disc, first",1.5,-2,1e-3,\nB,4,5.25,6,odd\n',
        ",1.5,-2,1e-3\n,4,5.25,6\n",
    ],
)
def test_text_as_it_is_saved(saved, monkeypatch, text, quick):
    if not quick:
        monkeypatch.setattr(row_text, "_at_once", lambda *_: None)
    assert read(saved(text)).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.O 2 3\n4 5 6\n", "line 1 .*'1.O' is no finite number"),
        ("l,2,3\n4,5,6\n", "line 1 "),
        ("1mm 2mm 3mm\n4 5 6\n", "line 1 "),
        ("1 2\n4 5 6\n", "line 1 .*2 of 3 cells"),
        ("1 2 3 4\n5 6 7 8\n", "line 1 .*too many cells"),
        ("x,y,r\n1,2,3\n1,2,3,4\n", "line 3 .*too many cells"),
        ("1,2,3,\n1,2,3,4\n", "line 2 .*too many cells"),
        ("x,y,r\n1,,3\n", "line 2 .*empty"),
        ("nan nan nan\n1 2 3\n1 inf 3\n1 2 1e999\n", "line 1 .*See also lines 3 and 4"),
        ("#N/A,#N/A,#N/A\n1,2,3\n", "line 1 "),
        ("1;2;3\n#WERT!;2;3\n", "line 2 "),
        ("1,2,3\n#####,2,3\n", "line 2 "),
        ("1 2 3\nTotal\n", "line 2 "),
        ("1\t2\t1,250\n", "line 1 .*thousands"),
        ("1;2;1.250\n1,5;2;3\n", "line 1 .*decimal commas"),
        ("id,x,y\n1,2,3\n", "line 1: the heading does not name r"),
        ("x,y,r,x\n1,2,3,4\n", "more than one reading for x"),
        ("id x y r\n1 2 3\n", "heading has 4 cells, but the first row has 3"),
        ("# y before x and r\n1 2 3\n", "line 1: the heading has"),
        ("0,1,2\n1.5,2.5,3.5\n", "pandas' column numbers"),
        ("Nothing but words\n", "no line at its start is a row of x, y, r"),
        pytest.param("1 " * 10**5, "line 1 has over 10,000 characters", id="long"),
        ("1 2 3".encode("utf-16"), "not UTF-8"),
        ("1 2 3".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_faulty_or_ambiguous_text_is_refused(saved, text, message):
    with pytest.raises(Refused, match=f"^discs.csv.*{message}"):
        read(saved(text))


def test_many_blocks_are_read_exactly_and_keep_their_lines(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(10_000, 3)) * 10.0 ** rng.integers(-200, 200, (10_000, 3))
    np.savetxt(tmp_path / "a.txt", values[:, ::-1], header="r y x")
    rows = read(tmp_path / "a.txt")
    assert np.array_equal(rows.values, values) and rows.values.flags.c_contiguous
    assert rows.place([1, 9999]) == "lines 3 and 10001"


def test_a_late_decimal_comma_is_followed(saved):
    assert read(saved("1;2;3\n" * 30_000 + "1,5;2;3\n")).values[[0, -1], 0].tolist() == [1, 1.5]


def test_places(saved):
    assert read(saved("x y r\n\n1 2 3\n# no\n4 5 6\n")).place([1]) == "line 5"
    rows = read(np.zeros((126, 3)))
    assert (rows.name, rows.place([2, 16])) == ("the discs", "rows 2 and 16 (counted from 0)")
    assert rows.place(range(126)) == "rows 0, 1, 2, 3, 4, 5 and 120 more (counted from 0)"


@pytest.mark.parametrize("content", ["", "\n# none\n", "x,y,r\n", np.empty(0), np.empty((0, 3))])
def test_there_may_be_no_rows(saved, content):
    assert read(saved(content)).values.shape == (0, 3)


@pytest.mark.parametrize("dtype", ["i2", "f4", ">f8"])
def test_arrays_widen(saved, dtype):
    values = read(saved(np.asfortranarray([[1, 2, 3], [4, 5, 6]], dtype))).values
    assert values.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert values.dtype == np.float64 and values.flags.c_contiguous


def test_lists_frames_and_records(saved):
    frame = pd.DataFrame(VALUES, columns=list(COLUMNS))[["r", "x", "y"]]
    for given in (VALUES, pd.DataFrame(VALUES), frame, saved(frame.to_records())):
        assert read(given).values.tolist() == VALUES
    assert read((1, "2e3", 3)).values.tolist() == [[1, 2000, 3]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((3, 5)), "transposed"),
        (np.zeros((2, 2, 3)), r"shape is \(2, 2, 3\)"),
        (np.zeros((2, 3), complex), "complex128"),
        ([[1, 2, 3], [1, 2]], "not 3 numbers in row 1"),
        ([[1, 2, 3], [1, None, 3], [np.inf, 2, 3]], "rows 1 and 2"),
        (np.ma.masked_equal([[1, 2, 3], [4, 5, 6]], 5), "no value in row 1"),
        ([["a", 2, 3]], "Give real numbers"),
        (None, "shape"),
    ],
)
def test_a_wrong_array_is_refused(given, message):
    with pytest.raises(Refused, match=f"^the discs: .*{message}"):
        read(given)


def test_a_file_that_cannot_be_read_is_refused(saved, tmp_path):
    with pytest.raises(Refused, match="cannot read the discs"):
        read(tmp_path / "absent.npy")
    with pytest.raises(Refused, match="Python objects"):
        read(saved(np.array(VALUES, object)))
    path = saved(np.array(VALUES))
    for kept in (-8, 40, 0):
        path.write_bytes(path.read_bytes()[:kept])
        with pytest.raises(Refused, match="cut short"):
            read(path)


def test_too_many_rows_are_refused(saved):
    assert len(read(saved("1 2 3\n" * 2), most_rows=2).values) == 2
    for content in ("1 2 3\n" * 3, "1 2 3\n" * 10**6, np.zeros((3, 3))):
        with pytest.raises(Refused, match="limit of 2"):
            read(saved(content), most_rows=2)


@pytest.mark.parametrize("kernel", ["barnes_hut", "collisions", "lbm", "photons"])
def test_every_kernel_refuses_a_damaged_npy_header(tmp_path, kernel):
    np.save(file := tmp_path / "a.npy", np.zeros((2, 2, 2)))
    file.write_bytes(file.read_bytes().replace(b"}", b" "))
    scene = {"voxels": str(file), "voxel_size_mm": 1, "materials": [{"name": "Fe"}]}
    scene["source"] = {
        "position_mm": [1, 1, 1],
        "direction": [0, 1, 0],
        "half_tangents": [0, 0],
        "energy_kev": 60,
    }
    axis = {"barnes_hut": "particles", "collisions": "discs", "lbm": "obstacle", "photons": "scene"}[kernel]
    with pytest.raises(kernelsweep.Refused, match=r"np\.save"):
        kernelsweep.solve(kernel, target="cpu", **{axis: scene if kernel == "photons" else file})
