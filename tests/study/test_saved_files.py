"""Files as editors save them, and files that are made to take for ever."""

import re
import time
from contextlib import contextmanager

import pytest
from helpers import ROOT

from kernelsweep import KernelsweepError
from kernelsweep.study import command
from kernelsweep.study.config import parse
from kernelsweep.study.document import Document
from kernelsweep.study.expressions import Expression
from kernelsweep.study.ranges import Range
from kernelsweep.study.values import to_int

CONFIG = """\
# Times in µs
targets:
  cpu:
    setup: |
      module load gcc
      export A=1
studies:
  s:
    kernel: volume
    grid: {size: [100, 200]}
    where:
    - size > 1
"""
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "non-breaking indent": lambda text: text.replace("  ", "\xa0\xa0").encode(),
    "non-breaking after a mark": lambda text: re.sub(r"(?m)^( *(-|\w+:)) ", "\\1\xa0", text).encode(),
    "non-breaking at the end": lambda text: text.replace(":\n", ":\u202f\n").encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "study.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@contextmanager
def quickly_refused(kind, message):
    start = time.process_time()
    with pytest.raises(kind, match=message):
        yield
    assert time.process_time() - start < 1


@pytest.mark.parametrize("way", SAVED)
def test_a_config_however_it_is_saved(saved, way):
    config = parse(Document.read(saved(SAVED[way](CONFIG))))
    assert config.targets["cpu"].setup == "module load gcc\nexport A=1\n"
    assert (config.studies["s"].grid, config.studies["s"].where) == ({"size": ["100", "200"]}, ["size > 1"])


@pytest.mark.parametrize("way", SAVED)
def test_a_program_however_it_is_saved(saved, way):
    text = (ROOT / "examples/kernels/triad.yaml").read_text()
    assert command.read(saved(SAVED[way](text))) == command.read(saved(text))


def test_the_command_keeps_the_config_from_snakemakes_reader(project, saved):
    saved(SAVED["utf16"](CONFIG.replace("studies:", "resources: {qos: 2024-13-45}\nstudies:")))
    assert "dry-run" in project.run("-n")


def test_a_non_breaking_space_separates_a_commands_words(saved):
    assert command.read(saved("backend: cpu\nrun: echo\xa0a"))[0].run == ["echo", "a"]
    assert parse(Document.read(saved(CONFIG.replace("load ", "load\xa0")))) == parse(
        Document.read(saved(CONFIG))
    )


def test_a_non_breaking_space_stays_in_text_and_separates_in_a_condition(saved):
    assert Document.read(saved("a: [b\xa0c, '\xa0']")).content == {"a": ["b\xa0c", "\xa0"]}
    assert Expression("size\xa0>\u202f1 and\tlabel == 'b\xa0c'")({"size": 2, "label": "b\xa0c"}) is True


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CONFIG.encode("latin-1"), "0xb5 at position 11. Save it as UTF-8"),
        (CONFIG.encode("utf-32"), "Save it as UTF-8"),
        (CONFIG.replace("µ", "u").encode("utf-16-le"), "0x00 at position 1. Save it as UTF-8"),
        (CONFIG + "\0", "0x00 .* control characters"),
        (CONFIG.replace("  ", "\t"), "line 3, column 1\nWrite spaces in place of tabs"),
        (CONFIG.replace(": v", ":\tv"), "line 9, .*\nWrite spaces in place of tabs"),
        (CONFIG.replace("grid", "Grid"), ":10: .*Did you mean 'grid'"),
        (CONFIG.replace("grid", "grid\u200b"), r":10: .*'grid\\u200b'"),
        (CONFIG.replace("volume", r'"runs\0.py"'), ":9: studies.s.kernel: an escape gives"),
        (CONFIG.replace("volume", r'"\ud800"'), ":9: studies.s.kernel: an escape gives"),
        (CONFIG.replace("volume", r'"\UFFFFFFFF"'), "not valid YAML"),
        (CONFIG.replace(" s:", " ..:"), "cannot be a name"),
        (CONFIG.replace(" s:", " index.html:"), "cannot be a name"),
        (CONFIG.replace(" s:", " Index.HTML:"), "cannot be a name"),
        (CONFIG.replace(" s:", f" {'界' * 100}:"), "too long"),
        (CONFIG + "  S: {kernel: volume}", ":13: .*would share a folder"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_a_refusal_names_the_cause(saved, content, message):
    with pytest.raises(KernelsweepError, match=message):
        parse(Document.read(saved(content)))


def bomb(level):
    lines = (f"a{i + 1}: &a{i + 1} " + level.replace("X", ", ".join([f"*a{i}"] * 9)) for i in range(9))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


BOMBS = {
    "aliases": bomb("[X]"),
    "merges": bomb("{<<: [X]}"),
    "long text": f"[&a {'x' * 50_000}{', *a' * 3000}]",
    "cycle": "a: &a [*a]",
    "merged cycle": "a: &a {<<: *a}",
    "deep": "- " * 5000 + "a",
    "a little deep": "[" * 30 + "]" * 30,
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_yaml_bomb(saved, kind):
    with quickly_refused(KernelsweepError, "1,000,000 values.* deeper than 20"):
        Document.read(saved(BOMBS[kind]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9**9**9", "too large"),
        ("1<<10**9", "1 << 1000000000"),
        ("(1<<9999) * (1<<9999)", "too large"),
        ("'a'*10**9", "take numbers"),
        ("[0]*10**9", "take numbers"),
        ("99999*[99999*[99999*[0]]]", "take numbers"),
        ("'%999999999d' % 1", "take numbers"),
        ("round(1, -10**9)", "too many digits"),
        ("1+" * 10**5 + "1", "over 100,000 characters"),
        ("1+" * 900 + "1", "deeper than 200"),
        ("1+" * 40_000 + "1", "deeper than 200"),
        ("-" * 50_000 + "1", "deeper than 200"),
        ("size", "'size' has no value"),
    ],
    ids=lambda value: value[:20],
)
def test_an_expression_bomb(text, message):
    with quickly_refused(ValueError, message):
        Expression(text)({})


def test_what_is_within_the_limits_is_evaluated():
    assert Expression("round(1234, -2) + round(2.6) + 7 % 4 * 2 + (1 << 4)")({}) == 1225
    assert Expression("+".join(["1"] * 150))({}) == 150
    assert Expression(f"size in {list(range(5000))}")({"size": 4999}) is True


def test_is_compares_values():
    assert Expression("size is 512 and threads is None")({"size": int("512"), "threads": None}) is True
    assert Expression("size is not 512")({"size": int("512")}) is False


def test_equal_values_of_another_type_or_sign_have_their_own_results():
    values = [1, 1.0, True, 0.0, -0.0, 0, False] * 2
    same = Expression("x")
    assert repr([same({"x": value}) for value in values]) == repr(values)


@pytest.mark.parametrize(
    "written",
    [{"step": "1e-20"}, {"step": "1e-999999999"}, {"times": f"1.{'0' * 20_000}1"}],
    ids=["many", "overflow", "long"],
)
def test_an_absurd_range(written):
    with quickly_refused(ValueError, "this range has over"):
        Range({"from": "1", "to": "2"} | written, float)


def test_a_range_of_integers_stops_before_its_end_is_passed():
    assert Range({"from": "1", "to": "2**31 - 1", "times": "2"}, to_int)[-1] == 2**30
    assert list(Range({"from": "0", "to": "2**32 - 1", "step": "2**31"}, to_int)) == [0, 2**31]
    assert Range({"from": "1", "to": "1024", "times": "sqrt(2)"}, float)[-1] == pytest.approx(1024)
