import importlib

import numpy as np
import pytest
import xarray as xr
from helpers import KERNELS

import kernelsweep


def test_the_command_prints_and_writes_the_answer(project):
    output = project.command(
        "kernelsweep", "solve", "volume", "mesh=Sphere", "size=2^3", "--target", "cpu", "-o", "a.nc"
    )
    assert "volume = 1.33333333333" in output  # The octahedron.
    answer = xr.load_dataset(project.folder / "a.nc")
    assert answer.volume == pytest.approx(4 / 3)
    assert (answer.attrs["size"], answer.attrs["backend"]) == (8, "cpu")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["volum"], "Did you mean 'volume'"),
        (["volume", "sise=1"], "Did you mean 'size'"),
        (["volume", "size"], "expected AXIS=VALUE"),
        (["volume", "size=1", "size=2"], "given twice"),
        (["volume", "mesh=none.stl"], "there is no file none.stl"),
        (["volume", "--target", "gup"], "Did you mean 'gpu'"),
        (["volume", "-o", "no/folder.nc"], "cannot write"),
    ],
)
def test_a_mistake_is_a_message(project, arguments, message):
    output = project.command("kernelsweep", "solve", *arguments, code=1)
    assert message in output
    assert "Traceback" not in output


def test_a_cuda_target_never_falls_back(project):
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    output = project.command("kernelsweep", "solve", "volume", "--target", "gpu", code=1)
    assert "no usable GPU" in output or "needs the package" in output


def test_a_kernel_without_an_answer_hook():
    answer = kernelsweep.solve(
        KERNELS / "double.py", target="cpu", size=5, threads=1, block_size=64, unroll=True
    )
    np.testing.assert_array_equal(answer.result, 2 * np.random.default_rng(0).random(5))


def test_a_kernels_exception_shows_its_own_frames_alone(project):
    project.write("k.py", "def inputs(rng): ...\ndef cpu(x, n: int = 1): return lambda: 1j / n")
    output = project.command("kernelsweep", "solve", "k.py", "n=0", code=1)
    assert (output.count("File "), f'File "{project.folder}/k.py", line 2' in output) == (1, True)
    project.command("kernelsweep", "solve", "k.py", "-o", "a.nc")
    assert xr.load_dataset(project.folder / "a.nc", auto_complex=True).result == 1j


def test_an_edited_helper_is_seen_in_the_same_process(project, monkeypatch):
    project.write("part.py", "value = lambda: 0")
    monkeypatch.syspath_prepend(project.folder)
    importlib.import_module("part")
    kernel = project.write("k.py", "import part\ndef inputs(rng): ...\ndef cpu(x): return part.value")
    for number in (1, 2, 1):
        project.write("part.py", f"import numba\n@numba.njit(cache=True)\ndef value(): return {number}")
        assert kernelsweep.solve(kernel).result == number


def test_a_module_whose_name_only_begins_like_a_helpers_stays_loaded(project, monkeypatch):
    project.write("tools/__init__.py", "")
    project.write("toolshed.py", "")
    monkeypatch.syspath_prepend(project.folder)
    shed = importlib.import_module("toolshed")
    kernelsweep.solve(project.write("k.py", "import tools\ndef inputs(rng): ...\ndef cpu(x): return int"))
    assert importlib.import_module("toolshed") is shed


def test_kernels_lists_the_projects_own_and_the_built_in(project):
    project.write("kernels/mine.py", (KERNELS / "double.py").read_text())
    project.write("kernels/broken.py", "1 / 0")
    output = project.command("kernelsweep", "kernels")
    for part in ("mine (cuda, cpu)", "volume (cuda, cpu)", "serial | two_pass | fused", "ZeroDivisionError"):
        assert part in output


def test_the_command_spares_xarrays_imports_but_not_the_kernels(project):
    project.write(
        "k.py",
        """
        import atexit, sys
        atexit.register(lambda: print("loaded:", *sorted({"dask.array", "distributed"} & sys.modules.keys())))
        def inputs(rng, lazy: bool = False):
            if not lazy:
                return 3
            import dask.array
            return dask.array.arange(3).sum().compute()
        def cpu(x): return lambda: x
        """,
    )
    command = "kernelsweep", "solve", "k.py", "-o", "a.nc"
    assert project.command(*command).splitlines() == ["result = 3", "wrote a.nc", "loaded:"]
    assert "result = 3\nwrote a.nc\nloaded: dask.array" in project.command(*command, "lazy=yes")


def test_a_file_that_a_kernel_leaves_open_is_written(project):
    project.write("logs.py", "log = open('log.txt', 'w')\ndef say(text): return log.write(text)")
    project.write(
        "k.py", "from logs import say\ndef inputs(rng): return 'a'\ndef cpu(x): return lambda: say(x)"
    )
    project.command("kernelsweep", "solve", "k.py")
    assert (project.folder / "log.txt").read_text() == "a"


def test_annotations_may_name_what_is_not_imported(project):
    kernel = project.write(
        "k.py",
        """
        from typing import TYPE_CHECKING, Literal
        if TYPE_CHECKING:
            from numpy.random import Generator
        type Size = Literal[1, 2]
        def inputs(rng: Generator, size: Size = 1) -> Missing: return size
        def cpu(x: Missing, factor: Later = 3): return lambda: x * factor
        Later = float
        """,
    )
    assert kernelsweep.solve(kernel, size="2", factor="1.5").result == 3
    with pytest.raises(kernelsweep.KernelsweepError, match="size"):
        kernelsweep.solve(kernel, size=3)
