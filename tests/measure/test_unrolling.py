import numba
import numpy as np

from kernelsweep.device.unrolling import for_each, like, local, pointer


@for_each(5)
def add_squares(i, values, total):
    total[0] += values[i] * values[i]


def summing(rolled):
    @numba.njit
    def run(values):
        total = local(1, like(values, 0))
        add_squares(rolled, pointer(values, 2), total)
        return total[0]

    return run


def test_one_loop_serves_each_form_in_any_order():
    values = np.arange(8, dtype="float32")
    forms = [summing(rolled) for rolled in (False, True, False, np.True_, np.False_, True)]
    assert [run(values) for run in forms] == [90] * 6
    assert forms[0].nopython_signatures[0].return_type == numba.float32
