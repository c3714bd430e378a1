"""Numbers, settings and problems as a reader wants them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from kernelsweep.study.axes import Value

if TYPE_CHECKING:  # The plan uses these words too, and must not wait for pandas.
    from kernelsweep.analysis.results import Contest, Results, Row

_PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P"}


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


def throughput(row: Row) -> str:
    return quantity(row["throughput"], f" {row['work_unit']}/s")


def resources(row: Row) -> str:
    local = f"{row['local_bytes']:.0f} B local, {row['spill_bytes']:.0f} B spilled"
    return f"{row['registers']:.0f} registers, {local if row['local_bytes'] else 'no local memory'}"


def value(given: Value) -> str:
    if type(given) is int and given >= 2**12 and given.bit_count() == 1:
        return f"2^{given.bit_length() - 1}"
    return "none" if given is None else str(given)


def pairs(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={value(given)}" for name, given in values.items() if given is not None)


def variant(results: Results, row: Row) -> str:
    """The settings that the study varies, of those that the row's target has."""
    return _named(
        {name: row[name] for name in results.tuning_axes if name in results.set_on[row["target"]]}, results
    )


def problem(results: Results, values: Mapping[str, Value]) -> str:
    return _named(values, results)


def _named(values: Mapping[str, Value], results: Results) -> str:
    return ", ".join(f"{name}={value(given)}" for name, given in values.items() if name in results.varying)


def place(results: Results, contest: Contest) -> str:
    """The target and its device, with a thread count that the study fixes."""
    threads = contest.best.get("threads") if "threads" not in results.varying and not contest.on_gpu else None
    fixed = f", {threads} thread{'s' * (threads > 1)}" if threads else ""
    return f"{contest.target} ({contest.device}{fixed})"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
