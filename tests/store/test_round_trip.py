"""Whatever an axis holds comes back from netCDF, exactly and in its type."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from synthetic import study_of

from kernelsweep.store import dataset
from kernelsweep.study.values import MAX_INTEGER

INTEGERS = st.integers(-MAX_INTEGER, MAX_INTEGER)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
# A config can give neither empty text nor NUL.
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)
TEXTS |= st.sampled_from(["nan", "None", "1.10", "off", " a ", "32x16", "~/meshes/knot.ply"])
TYPES = (st.booleans(), INTEGERS, NUMBERS, TEXTS)


def columns(*kinds):
    """With or without points that lack the axis."""
    whole = st.lists(st.one_of(kinds), min_size=1, max_size=5)
    return whole | whole.flatmap(lambda values: st.permutations([*values, None]))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "study.nc"

    def store(values):
        dataset.write(study_of([({"axis": value}, 1) for value in values]), path)
        return dataset.read(path)

    return store


@given(st.one_of([columns(kind) for kind in TYPES]))
@example([MAX_INTEGER, -MAX_INTEGER])
@example([2**53 + 1, None])
@example([-MAX_INTEGER, None])
@example([-(2.0**63), 9.969209968386869e36, -0.0])  # The marks for "not set": ours, and netCDF's.
@example([True, None, False])
def test_an_axis_of_one_type(stored, values):
    assert repr(dataset.axis_values(stored(values), "axis")) == repr(values)


@settings(max_examples=20)
@given(columns(st.booleans(), INTEGERS, NUMBERS))
def test_an_axis_of_words_and_other_values(stored, values):
    values = ["auto", *values]
    study = stored(values)
    declared = dataset.declared_values(study, "axis")
    assert repr([declared.get(text, text) for text in dataset.axis_values(study, "axis")]) == repr(values)
