import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelsweep.study.expressions import Expression
from kernelsweep.study.values import to_bool, to_float, to_int


@pytest.mark.parametrize(
    ("text", "number"),
    [("1e9", 10**9), ("2**20", 2**20), ("2^20", 2**20), ("3*2^4", 48), ("2^4+1", 17), ("1_000", 1000),
     ("64.0", 64), (" -3 ", -3), ("0x100", 256), ("9007199254740993", 2**53 + 1), ("1.5e3", 1500), ("0", 0)],
)  # fmt: skip
def test_integers_mean_what_was_written(text, number):
    assert to_int(text) == number
    assert type(to_int(text)) is int


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1.5", "whole"), ("1e-6", "whole"), ("many", "not a number"), ("true", "not a number"),
     ("nan", "finite"), ("1e999999999", "finite"), ("2**70", "64 bits"), ("9**9**9", "too large"),
     ("1,000", "ambiguous"), ("000", "ambiguous"), ("010", "ambiguous"), ("1/0", "zero"),
     ("", "not a number")],
)  # fmt: skip
def test_what_is_no_integer_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        to_int(text)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_survives_being_written(number):
    assert to_float(repr(number)) == number


def test_switches():
    assert [to_bool(word) for word in ("off", "No", "FALSE", "on", "yes", True)] == [False] * 3 + [True] * 3
    with pytest.raises(ValueError, match="true or false"):
        to_bool("maybe")


@pytest.mark.parametrize(
    "text", ["__import__('os')", "size.__class__", "[x for x in (1,)]", "lambda: 1", "a[0]"]
)
def test_expressions_cannot_run_code(text):
    with pytest.raises(ValueError, match=r"may hold only|unknown function"):
        Expression(text)


def test_a_caret_in_quotes_stays():
    assert Expression("label == 'a^b' and 2^3 == 8")({"label": "a^b"})
