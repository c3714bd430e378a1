import math
import textwrap

import numpy as np
import pytest

from kernelsweep import Wrong
from kernelsweep.device.cpu import Cpu
from kernelsweep.measure import answer, loading
from kernelsweep.measure.inputs import Inputs
from kernelsweep.measure.point import Trial
from kernelsweep.measure.problem import Problem

CPU = Cpu(1, threads_are_an_axis=True)


@pytest.fixture
def measure(project):
    def measure(text, **axes):
        head = "import numpy as np\ndef inputs(rng): return rng.random(10)\n"
        kernel = loading.load_kernel(*answer.freeze(project.write("k.py", head + textwrap.dedent(text))))
        trial = Trial(kernel, "cpu", CPU, Problem(kernel, {}), axes, False, math.inf)
        trial.measure()
        return trial.record["status"]

    return measure


def test_a_check_may_give_a_verdict_on_another_shape(measure):
    kernel = """
        def reference(x): return 2 * x.sum()
        def check(result, expected): return np.allclose(result.sum(), expected)
        def cpu(x, factor: int = 2): return lambda: factor * x
    """
    assert measure(kernel, factor=2) == "ok"
    with pytest.raises(Wrong, match="check failed"):
        measure(kernel, factor=3)


def test_a_variant_cannot_overwrite_the_reference(measure):
    with pytest.raises(Wrong):
        measure("""
            BUFFER = np.empty(10)
            def reference(x): return np.multiply(x, 2, out=BUFFER)
            def cpu(x): return lambda: np.multiply(x, 3, out=BUFFER)
        """)


def test_inputs_keep_their_strides_alignment_and_overlaps():
    grid = np.arange(60.0).reshape(6, 10)
    given = {
        "grid": grid,
        "inner": grid[1:-1, 1:-1],
        "back": grid[::-2, 3],
        "apart": np.ones(99)[1::16],
        "f": len,
    }
    inputs = Inputs(given)
    copy, view = inputs.copy(), inputs.view()
    for name in ("grid", "inner", "back", "apart"):
        for other in (copy, view):
            np.testing.assert_array_equal(other[name], given[name])
            assert other[name].strides == given[name].strides
            assert other[name].ctypes.data % 64 == given[name].ctypes.data % 64
    copy["inner"][:] = -1
    assert ((copy["grid"] == -1).sum(), inputs.copy()["grid"].min(), copy["f"]) == (32, 0, len)
    assert not view["grid"].flags.writeable


def test_scrubbing_never_reaches_a_mapped_file(tmp_path):
    np.arange(8.0).tofile(tmp_path / "data")
    mapped, scratch = np.memmap(tmp_path / "data", "f8"), np.ones(4)
    CPU.scrub([mapped[::2], np.asarray(mapped), scratch[:2]])
    assert mapped.tolist() == list(range(8))
    assert np.isnan(scratch).tolist() == [True, True, False, False]


def test_a_check_may_say_why_a_result_is_wrong(measure):
    with pytest.raises(Wrong, match="it diverged"):
        measure("""
            import kernelsweep
            def reference(x): return x
            def check(result, expected): raise kernelsweep.Wrong("it diverged")
            def cpu(x): return lambda: x
        """)
