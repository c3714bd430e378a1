import numba
import numpy as np
import pytest

from kernelsweep.device.tracing import CPU_LANES, traced
from kernelsweep.device.unrolling import pointer


@traced
def formulas(out, x, coefficients, offset):
    own = x.lanes[0]
    horner = 0
    for coefficient in coefficients.read(3):
        horner = horner * own + coefficient
    out.lanes.write(
        [horner, (1 - own) * offset[1] - 0, (-own * -4).rsqrt(), own.zero_where_equal(own, offset[0])]
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_traced_function_computes_each_lane(dtype):
    @numba.njit
    def apply(out, x, coefficients, offset):
        formulas(pointer(out, 0), pointer(x, 0), pointer(coefficients, 0), offset)

    x, out = np.arange(1, CPU_LANES + 1, dtype=dtype), np.empty((4, CPU_LANES), dtype)
    apply(out, x, np.array([2, -3, 5], dtype), (dtype(7), dtype(3)))
    expected = [2 * x**2 - 3 * x + 5, 3 * (1 - x), 0.5 / np.sqrt(x), np.where(x == 7, 0, x)]
    np.testing.assert_allclose(out, expected, rtol=4 * np.finfo(dtype).eps)
