"""Axes whose values are several numbers."""

import numpy as np
import pytest

import kernelsweep

KERNEL = """
    import math
    def inputs(rng, size: int | tuple[int, int, int] = (2, 3, 4)): return size
    def cpu(size, tile: tuple[int, int] | None = None):
        return lambda: math.prod(size if isinstance(size, tuple) else [size]) + sum(tile or ())
"""


@pytest.mark.parametrize(
    "written",
    [
        "5x6x7",
        "5 X 6 X 7",
        "5×6×7",
        "5,6,7",
        "(5, 6, 7)",
        "[5, 6, 7]",
        (5, 6, 7),
        np.arange(5, 8),
        [5, "2*3", 7.0],
    ],
)
def test_a_shape_as_people_write_it(project, written):
    answer = kernelsweep.solve(project.write("k.py", KERNEL), size=written)
    assert (answer.result.item(), answer.attrs["size"]) == (210, "5x6x7")


@pytest.mark.parametrize(
    "written", ["5x6", "5x6x", "5x6x7.5", "1,000,000", (5, 6, 7, 8), {"x": 1}, [[5], 6, 7]]
)
def test_what_is_no_shape_is_refused(project, written):
    with pytest.raises(kernelsweep.KernelsweepError, match=r"^size: "):
        kernelsweep.solve(project.write("k.py", KERNEL), size=written)


def test_shapes_reach_the_dataset(project):
    project.write("k.py", KERNEL)
    project.write(
        "study.yaml",
        """
        studies:
          s:
            kernel: k.py
            grid: {size: [8, 2^3x1x1, [8, 1, 1], [1, 2, 3]], tile: [none, 4x4]}
            where: ["size != '1 x 2 x 3' or tile == '4x4'"]
        """,
    )
    project.run("datasets")
    rows = project.rows("size", "tile")
    assert set(rows.status) == {"unchecked"}
    assert sorted(rows.index.get_level_values("size")) == ["1x2x3", "8", "8", "8x1x1", "8x1x1"]
