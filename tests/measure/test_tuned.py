import pytest
from helpers import KERNELS
from synthetic import GPU, results_of

import kernelsweep
from kernelsweep.analysis.winners import winners
from kernelsweep.files import write_json
from kernelsweep.measure import tuned


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tuned, "gpu_names", set)
    points = [
        ({"size": 10**p, "layout": way}, 1 + ((way == "aos") != (p < 4)))
        for p in (2, 6)
        for way in ("aos", "soa")
    ]
    points += [
        ({"size": 100, "block_size": b}, 1, GPU | {"device": d}) for b, d in ((64, "Card"), (512, "New card"))
    ]
    write_json(tmp_path / "best.json", winners(results_of(points)) | {"kernel": "double"})
    return tmp_path


def test_the_nearest_problem_gives_the_settings(folder):
    sizes = (1, 5000, "2**15", "30x30x30", 1e9)
    found = [kernelsweep.best(folder, target="cpu", size=size)["layout"] for size in sizes]
    assert found == ["aos", "aos", "soa", "aos", "soa"]
    assert kernelsweep.best(folder / "best.json", target="cpu") == {"layout": "aos"}  # The focus.


def test_a_device_is_never_guessed(folder, monkeypatch):
    with pytest.raises(kernelsweep.KernelsweepError, match=r"gpu \(Card\) and gpu \(New card\): name"):
        kernelsweep.best(folder, target="gpu")
    assert kernelsweep.best(folder, target="Card") == {"block_size": 64}
    monkeypatch.setattr(tuned, "gpu_names", lambda: {"New card"})
    assert kernelsweep.best(folder) == {"block_size": 512}


def test_solve_takes_them_under_its_own_arguments(folder):
    def layout(**axes):
        return kernelsweep.solve(KERNELS / "double.py", target="cpu", best=folder, **axes).attrs["layout"]

    assert [layout(), layout(size=10**5), layout(size=10**5, layout="aos")] == ["aos", "soa", "aos"]
    with pytest.raises(kernelsweep.KernelsweepError, match="is of the kernel double, not volume"):
        kernelsweep.solve("volume", target="cpu", best=folder)


def test_slips_are_named(folder):
    for path, axes, message in [
        (folder, {"sise": 1}, "Did you mean 'size'"),
        (folder, {"target": "cup"}, "Did you mean 'cpu'"),
        (folder / "none", {}, "cannot read"),
        (KERNELS / "double.py", {}, "is not a study's best.json"),
    ]:
        with pytest.raises(kernelsweep.KernelsweepError, match=message):
            kernelsweep.best(path, **axes)


def test_a_problem_that_no_variant_solved_exactly_enough_has_no_settings(tmp_path):
    points = [({"size": n, "a": 1}, 1, {"error": n * 1e-9}) for n in (100, 1000)]
    write_json(tmp_path / "best.json", winners(results_of(points, max_error=5e-7)))
    assert kernelsweep.best(tmp_path, size=120) == {"a": 1}
    with pytest.raises(kernelsweep.KernelsweepError, match="no variant was within max_error"):
        kernelsweep.best(tmp_path, size=900)
