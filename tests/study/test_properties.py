"""Grids against a naive expansion, and what a point's id does and does not follow."""

import itertools
import math
from fractions import Fraction

import pytest
import yaml
from helpers import KERNELS
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep import KernelsweepError
from kernelsweep.study import points
from kernelsweep.study.config import parse
from kernelsweep.study.describe import describe
from kernelsweep.study.document import Document
from kernelsweep.study.source import Source

KERNEL = (KERNELS / "double.py").read_text()
DEFAULTS = {"size": 1000, "scale": 1.0, "layout": "aos", "unroll": False}


@pytest.fixture(scope="module")
def expand(tmp_path_factory):
    """Writes a project into a fresh folder, and gives its points."""

    def expand(study, top=(), kernel=KERNEL, table=""):
        folder = tmp_path_factory.mktemp("project")
        config = {"studies": {"s": {"kernel": "double.py", "targets": "cpu"} | study}, **dict(top)}
        files = {"double.py": kernel, "t.csv": table, "study.yaml": yaml.safe_dump(config, sort_keys=False)}
        for name, text in files.items():
            (folder / name).write_text(text)
        document = Document.read(folder / "study.yaml")
        return points.Studies(document, parse(document), False).expand("s").points

    schema = describe(Source.read(KERNELS / "double.py"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(points, "describe", lambda source: schema)  # Each would start a process.
        yield expand


def lists_of(values):
    """Like each column below, it gives what is written and what that means."""
    listed = st.lists(values, min_size=1, max_size=3)
    return listed.map(lambda each: (each, each)) | values.map(lambda value: (value, [value]))


@st.composite
def steps(draw, unit):
    start, stop = (draw(st.integers(1, 40)) * unit for _ in range(2))
    step = draw(st.integers(5, 20)) * unit * (1 if start <= stop else -1)
    values = itertools.takewhile(lambda value: (stop - value) * step >= 0, itertools.count(start, step))
    kind = int if unit == 1 else float
    return {"from": kind(start), "to": kind(stop), "step": kind(step)}, list(map(kind, values))


@st.composite
def factors(draw):
    start, times = draw(st.integers(2, 2**40)), draw(st.integers(2, 10))
    stop = max(start, start * times ** draw(st.integers(0, 4)) + draw(st.integers(-1, 1)))
    values = [start * times**i for i in range(6) if start * times**i <= stop]
    return {"from": start, "to": stop, "times": times}, values


COLUMNS = {
    "size": lists_of(st.integers(1, 40)) | steps(1) | factors(),
    "scale": lists_of(st.floats(0.1, 4)) | steps(Fraction(1, 10)),
    "layout": lists_of(st.sampled_from(["aos", "soa"])),
    "unroll": lists_of(st.booleans()),
}
GRIDS = st.lists(st.fixed_dictionaries({}, optional=COLUMNS), min_size=1, max_size=3)
DERIVED = {
    "size % 7 + 1": lambda p: p["size"] % 7 + 1,
    "2^ceil(scale)": lambda p: 2 ** math.ceil(p["scale"]),
    "4 if layout == SoA else min(size, 3)": lambda p: 4 if p["layout"] == "soa" else min(p["size"], 3),
}
CONDITIONS = {
    "size % 2 == 0": lambda p: p["size"] % 2 == 0,
    "5 < size * scale <= 2^11": lambda p: 5 < p["size"] * p["scale"] <= 2048,
    "layout in [soa] or not unroll": lambda p: p["layout"] == "soa" or not p["unroll"],
    "threads != 4": lambda p: p["threads"] != 4,
}


@given(GRIDS, st.none() | st.sampled_from([*DERIVED]), st.lists(st.sampled_from([*CONDITIONS]), max_size=2))
def test_a_study_has_the_points_of_nested_loops(expand, grids, derived, where):
    expected = set()
    for grid in grids:
        for row in itertools.product(*(values for _, values in grid.values())):
            point = DEFAULTS | dict(zip(grid, row, strict=True))
            point["threads"] = derived and DERIVED[derived](point)
            if all(CONDITIONS[text](point) for text in where):
                expected.add(tuple(point.values()))
    study = {
        "grid": [{name: written for name, (written, _) in grid.items()} for grid in grids],
        "derive": {"threads": derived} if derived else {},
        "where": where,
    }
    if not expected:
        with pytest.raises(KernelsweepError, match="no point is left"):
            expand(study)
        return
    found = expand(study)
    rows = [tuple(point.axes[name] for name in (*DEFAULTS, "threads")) for point in found]
    assert sorted(map(repr, rows)) == sorted(map(repr, expected))
    assert len({point.id for point in found}) == len(found)


VALUES = {
    "size": st.integers(1, 2**63 - 1),
    "scale": st.floats(allow_nan=False, allow_infinity=False),
    "layout": st.sampled_from(["aos", "soa"]),
    "unroll": st.booleans(),
    "table": st.sampled_from(["ones", "t.csv"]),
}
POINTS = st.fixed_dictionaries(VALUES)
WORDS = st.text("abc_123", min_size=1, max_size=5)


def spellings(point):
    size, scale, layout = point["size"], point["scale"], point["layout"]
    ways = {
        "size": [f"{size:_}", hex(size), f"{size}.0", f"{size}0e-1", f"{size // 8} * 2^3 + {size % 8}"],
        "scale": [f"{scale:.17e}", f"{scale!r} * 1", [scale, scale]],
        "layout": [layout.upper(), layout.title(), [layout]],
        "unroll": ["yes", "On", "TRUE"] if point["unroll"] else ["no", "Off", "FALSE"],
        "table": [point["table"]],
    }
    return st.fixed_dictionaries({name: st.sampled_from(each) for name, each in ways.items()})


def id_of(expand, grid, target="cpu", **more):
    (point,) = expand({"grid": grid, "targets": target}, **more)
    return point.id


@given(POINTS, st.permutations([*VALUES]), WORDS, WORDS, st.data())
def test_an_id_ignores_order_spelling_folder_and_site(expand, point, order, account, partition, data):
    spelt = data.draw(spellings(point))
    grid = {name: spelt[name] for name in order} | {"order": "rows"}  # A default, written out.
    top = {"resources": {"slurm_account": account, "slurm_partition": partition}}
    assert id_of(expand, grid, top=top) == id_of(expand, point)


@given(POINTS, st.sampled_from([*VALUES]), st.data())
def test_an_id_follows_each_value(expand, point, name, data):
    other = data.draw(VALUES[name].filter(lambda value: value != point[name]))
    assert id_of(expand, point | {name: other}) != id_of(expand, point)


@given(POINTS, WORDS)
def test_an_id_follows_the_target_the_source_and_the_input_file(expand, point, word):
    point["table"] = "t.csv"
    ids = {
        id_of(expand, point),
        id_of(expand, point, word, top={"targets": {word: {"backend": "cpu"}}}),
        id_of(expand, point, kernel=f"{KERNEL}\nWORD = {word!r}\n"),
        id_of(expand, point, table=word),
    }
    assert len(ids) == 4
