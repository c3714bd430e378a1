import pytest
from helpers import ROOT

import kernelsweep
from kernelsweep import KernelsweepError
from kernelsweep.study.describe import describe
from kernelsweep.study.source import Source

BODY = "def inputs(rng, size: int = 1): ...\n"


def test_a_source_holds_its_imports_includes_and_data(project):
    entry = project.write(
        "k.py",
        """
        import helper, numpy
        from tools.deep import thing
        CODE = open("a.cu")
        TABLE = Path(__file__).parent / "data" / "table.csv"
        """,
    )
    files = {"helper.py": "import other", "other.py": "", "tools/deep.py": "", "data/table.csv": "1"}
    files |= {"a.cu": '#include "inc/b.h"', "inc/b.h": '#include "c.h"', "inc/c.h": ""}
    for name, text in (files | {"unrelated.py": "", "notes.txt": ""}).items():
        project.write(name, text)
    source = Source.read(entry)
    assert set(source.files) == {"k.py", *files}

    project.write("unrelated.py", "x = 1")
    assert Source.read(entry).digest == source.digest
    project.write("inc/c.h", "#define N 1")
    assert Source.read(entry).digest != source.digest
    assert (source.freeze(project.folder / "frozen").parent / "inc/c.h").read_text() == ""


def test_a_package_leaves_out_its_caches(project):
    for name in ("k/__init__.py", "k/part.py", "k/__pycache__/part.pyc", "k/.part.py.swp", "k/results/a.nc"):
        project.write(name, "")
    assert set(Source.read(project.folder / "k").files) == {"k/__init__.py", "k/part.py"}


def test_planning_needs_no_cuda_package(project):
    text = f"from __future__ import annotations\nimport pycuda.driver\nfrom triton import jit\n{BODY}"
    text += "@jit\ndef step(x): ...\ndef cuda(x: pycuda.driver.Array, size, block: int = 64): ...\n"
    schema = describe(Source.read(project.write("k.py", text)))
    assert {name: axis.role for name, axis in schema.backends["cuda"].items()} == {
        "size": "problem",
        "block": "tuning",
    }


def test_defaults_as_people_write_them(project):
    text = """
        import enum, pathlib, numpy as np
        class Kind(enum.Enum):
            single, double = np.float32, np.float64
        def inputs(rng, table=pathlib.Path(__file__).with_name("t.csv")):
            return float(table.read_text())
        def cpu(x, kind: Kind = Kind.double, count=np.int64(3)):
            return lambda: kind.value(x * count)
    """
    project.write("t.csv", "2")
    axes = describe(Source.read(project.write("k.py", text))).axes
    assert [axes[name].default for name in ("table", "kind", "count")] == [
        f"{project.folder}/t.csv",
        "double",
        3,
    ]
    result = kernelsweep.solve(project.folder / "k.py", kind="Single").result
    assert (result.dtype, result.item()) == ("float32", 6)


@pytest.mark.parametrize("name", ["volume", "lbm", "photons", "barnes_hut", "collisions"])
def test_installed_packages_and_kernelsweep_itself_are_no_part_of_a_kernel(name):
    assert describe(Source.read(ROOT / "kernels" / name)).own_files == {}


def test_numbas_cuda_module_is_no_back_end(project):
    schema = describe(Source.read(project.write("k.py", f"from numba import cuda\n{BODY}def cpu(x): ...")))
    assert list(schema.backends) == ["cpu"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BODY, "needs a function `inputs`, and `cuda` or `cpu`"),
        (BODY + "def cpu(x, status: int = 1): ...", "'status' needs another name"),
        (BODY + "def cpu(x, shape: list[int] = [1]): ...", "'shape' must be int, float"),
        (BODY + "def cpu(x, block): ...", "a type or a default"),
        (BODY + "def cpu(x, block: int = 1.5): ...", "'block' has a wrong default"),
        ("def inputs(size: int = 1): ...\ndef cpu(x): ...", "takes rng before any axis"),
        (BODY + "def cpu(x): ...\ndef work(x, sise): ...", "Did you mean 'size'"),
        ("def inputs(:", r"k.py:1: "),
        ("x = 1\n1 / 0", r'ZeroDivisionError(?s:.*)File "{folder}/k.py", line 2'),
        ("import ctypes; ctypes.string_at(0)", "ended with code -11"),
    ],
)
def test_a_mistake_in_a_kernel_is_named(project, text, message):
    with pytest.raises(KernelsweepError, match=message.replace("{folder}", str(project.folder))):
        describe(Source.read(project.write("k.py", text)))
