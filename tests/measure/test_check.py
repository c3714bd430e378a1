import numpy as np
import pytest

from kernelsweep import Wrong
from kernelsweep.measure.check import default_limit, distance


def test_the_error_is_relative_to_the_largest_value():
    expected = np.zeros(200_000)
    expected[5] = -8
    result = expected.copy()
    result[-1] = 2
    assert distance(result, expected) == 0.25


def test_each_array_has_its_own_scale():
    assert distance({"a": [1e9, 1.5]}, {"a": (1e9, 1.0)}) == 0.5


@pytest.mark.parametrize(
    ("result", "expected"),
    [([np.nan], [1.0]), ([np.nan], [np.nan]), ([np.inf], [1.0]), ([1.0, np.inf], [2.0, np.inf]),
     ([1e-3], [0.0]), ([2**60 + 1], [2**60]), (np.uint8([1]), np.uint8([2])), ([True], [False]),
     ([1j], [1 + 0j])],
)  # fmt: skip
def test_what_must_not_pass(result, expected):
    result, expected = np.array(result), np.array(expected)
    assert not distance(result, expected) <= default_limit(result, expected)


@pytest.mark.parametrize("same", [np.zeros(3), np.array([np.inf, 1]), np.empty(0), 2.5, np.arange(3)])
def test_equal_results_pass(same):
    assert distance(same, same) == 0


@pytest.mark.parametrize("result", [np.ones((3, 1)), np.ones(1), 1.0, None])
def test_nothing_is_broadcast(result):
    with pytest.raises(Wrong):
        distance(result, np.ones(3))


def test_the_limit_suits_the_type():
    limits = [
        default_limit(np.ones(1, kind), np.ones(1)) for kind in ("float16", "float32", "complex64", "float64")
    ]
    assert limits == [1e-2, 1e-4, 1e-4, 1e-9]
