import math

import pytest

from kernelsweep import KernelsweepError, Wrong
from kernelsweep.study import sections
from kernelsweep.study.readings import Check, Output, Time, Unreadable

TOOK = {"pattern": "took {number} ms", "unit": "ms"}


def seconds(text, **reading):
    return sections.read(reading, Time).seconds(Output(text, "", None))


def error(text, **reading):
    return sections.read(reading, Check).error(Output(text, "", None))


@pytest.mark.parametrize("number", ["1500", "  1.5e3", "+1.5D+03", "1500.", "\x1b[1m1500\x1b[0m"])
def test_numbers_as_programs_print_them(number):
    assert seconds(f"set-up 3 ms\ntook {number} ms\n", **TOOK) == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("took 1,5 ms", "no plain number: '1,5'"),
        ("took 0.00 ms", "more digits"),
        ("took nan ms", "is nan"),
        ("took 1 ms, took 2 ms", "add `take:`"),
        ("done", "nothing in the output matches"),
    ],
)
def test_a_doubtful_time_is_refused(text, message):
    with pytest.raises(Unreadable, match=message):
        seconds(text, **TOOK)


@pytest.mark.parametrize(("take", "expected"), [("first", 3), ("Last", 2), ("median", 2), ("sum", 6)])
def test_several_times(take, expected):
    assert seconds("t=3 t=1 t=2", pattern=r"t=(\d)", unit="s", take=take) == expected


def test_json_among_other_lines():
    text = 'warming up {\n{"step": 1}\n{\n "runs": [\n  {"us": 4},\n  {"us": "6"}\n ]\n}\nbye'
    assert seconds(text, json="runs.us", unit="US", take="max") == pytest.approx(6e-6)
    assert seconds(text, json="runs.0.us", unit="s") == 4


def test_checks():
    assert error("err -3e-5\nerr 1e-6", pattern="err {number}", limit="1e-4") == 3e-5
    assert math.isnan(error("err 0\nerr -nan", pattern="err {number}", limit="1"))
    assert error("PASSED", pattern="PASSED") == error('{"ok": true}', json="ok") == 0
    for text, reading in [
        ("FAILED", {"pattern": "PASSED"}),
        ("rank: ok\nrank: bad", {"pattern": r"rank: (\w+)", "equals": "OK"}),
        ('{"ok": false}', {"json": "ok"}),
        ('{"ok": 0.5}', {"json": "ok"}),
    ]:
        with pytest.raises(Wrong):
            error(text, **reading)


@pytest.mark.parametrize(
    ("model", "reading", "message"),
    [
        (Time, {"pattern": "took {number}"}, "'unit' is missing"),
        (Time, {"pattern": "time (ms): {number}", "unit": "ms"}, "plain parentheses"),
        (Time, {"pattern": "(", "unit": "ms"}, "no regular expression"),
        (Time, {"jsn": "a", "unit": "ms"}, "Did you mean 'json'"),
        (Check, {"pattern": "error {number}"}, "`limit` or `equals`"),
        (Check, {"json": "ok", "file": "../mine.json"}, "within the folder"),
    ],
)
def test_a_mistake_is_named(model, reading, message):
    with pytest.raises(KernelsweepError, match=message):
        sections.read(reading, model)
