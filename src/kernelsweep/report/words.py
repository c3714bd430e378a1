"""Numbers, settings and problems as a reader wants them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from kernelsweep.study.axes import Value

if TYPE_CHECKING:  # The plan uses these words too, and must not wait for pandas.
    from kernelsweep.analysis.contest import Contest
    from kernelsweep.analysis.results import Results
    from kernelsweep.analysis.rows import Row

_PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P"}
_LONGEST_VALUE = 60
# A terminal would obey these, and XML cannot hold some.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def line(text: str, longest: int = 300) -> str:
    """A user's text on one printable line. A long one loses its middle, since paths differ at their ends."""
    text = _CONTROLS.sub(" ", text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-longest // 2 :]}"


def figure(number: float) -> str:
    """Three significant digits, without an exponent."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded) or 1)))}f}"


def quantity(number: float, unit: str) -> str:
    if not math.isfinite(number):
        return ""
    power = math.floor(math.log10(abs(float(f"{number:.3g}")) or 1) / 3)
    power = min(max(power, -3), 0 if unit == "s" else 5)
    return f"{figure(number / 1000**power)} {_PREFIXES[power]}{unit}".replace("  ", " ")


def seconds(number: float) -> str:
    return quantity(number, "s")


def unit(units: str) -> str:
    """A variable's `units`, as they follow a number."""
    return {"1": "", "1/s": "/s"}.get(units, value(units))


def times(ratio: float) -> str:
    return f"{figure(ratio)}×"


def percent(share: float) -> str:
    return f"{share:.1%}" if abs(share) < 0.1 or 0.99 < share < 1.01 else f"{share:,.0%}"


def size(number: float) -> str:
    """A value between those of an axis."""
    return f"{float(f'{number:.2g}'):,.10g}" if 0.01 <= abs(number) < 1e9 else f"{number:.2g}"


def listed(items: Iterable[str], most: int = 4) -> str:
    parts = list(items)
    if len(parts) > most:
        parts[most - 1 :] = [f"{len(parts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def throughput(row: Row) -> str:
    return quantity(row["throughput"], f" {line(row['work_unit'], _LONGEST_VALUE)}/s")


def resources(row: Row) -> str:
    local = f"{row['local_bytes']:.0f} B local, {row['spill_bytes']:.0f} B spilled"
    return f"{row['registers']:.0f} registers, {local if row['local_bytes'] else 'no local memory'}"


def value(given: Value) -> str:
    if type(given) is int and given >= 2**12 and given.bit_count() == 1:
        return f"2^{given.bit_length() - 1}"
    return (
        "none"
        if given is None
        else f"{given:.12g}"
        if type(given) is float
        else line(str(given), _LONGEST_VALUE)
    )


def pairs(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={value(given)}" for name, given in values.items() if given is not None)


def variant(results: Results, row: Row) -> str:
    """The settings that the study varies, of those that the row's target has."""
    return _named(
        {name: row[name] for name in results.tuning_axes if name in results.set_on[row["target"]]}, results
    )


def settings(row: Row, axes: Iterable[str], most: int = 5) -> str:
    named = [f"{name}={value(row[name])}" for name in axes]
    return ", ".join(named) if len(named) <= most else listed(named, most - 1)


def point(results: Results, row: Row) -> str:
    """All that tells a point from the study's others on its target."""
    own = problem(results, {name: row[name] for name in results.problem_axes})
    return ", ".join(filter(None, [own, variant(results, row)])) or "the only variant"


def problem(results: Results, values: Mapping[str, Value]) -> str:
    return _named(values, results)


def _named(values: Mapping[str, Value], results: Results) -> str:
    return ", ".join(f"{name}={value(given)}" for name, given in values.items() if name in results.varying)


def place(results: Results, contest: Contest) -> str:
    """The target and its device, with a thread count that the study fixes."""
    threads = (
        contest.measured[0].get("threads")
        if "threads" not in results.varying and not contest.on_gpu
        else None
    )
    fixed = f", {threads} thread{'s' * (threads > 1)}" if threads else ""
    return f"{contest.target} ({line(contest.device)}{fixed})"


def where(results: Results, contest: Contest) -> str:
    """The shortest name that tells the contest's device from the study's others."""
    return place(results, contest) if results.mixes_devices else contest.target


def on(results: Results, contest: Contest, text: str, held: Mapping[str, Value] | None = None) -> str:
    """A sentence about a contest, which names its device where the study has several."""
    device = f" on {where(results, contest)}" if len(results.focus) > 1 else ""
    if opening := device + at(results, held or {}):
        text = f"{opening.strip()}, {text}"
    named = not opening and re.split("[ =]", text)[0] in results.varying
    return (text if named else text[0].upper() + text[1:]) + "."


def at(results: Results, values: Mapping[str, Value]) -> str:
    return f" at {named}" if (named := problem(results, values)) else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
