"""Measured differences that can account for a slow variant's time. docs/report.md lists the rules."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from kernelsweep.analysis.contest import Contrast
from kernelsweep.analysis.pareto import exactness
from kernelsweep.analysis.registers import placement
from kernelsweep.analysis.roofline import roof

_PART = 0.25  # Of the gap, for a cause whose cost can be reckoned.
_MUCH = 1.5  # For one whose cost cannot.
_AT_CEILING = 0.8  # A variant this near a ceiling is not held back by anything else.
_BYTES_A_SPILL = 8  # Fewer spilled bytes than this cost nothing that can be measured.


class Cause(NamedTuple):
    kind: str
    variable: str  # The measurement that supports it.


def causes(pair: Contrast, stages: list[str]) -> list[Cause]:
    """The most direct first. Comparisons with NaN are false, so what was not measured is no cause."""
    found = from_compiler(pair), _traffic(pair), _idleness(pair), _issue(pair), _timing(pair, stages)
    return [*chain(*found), *(Cause(name, name) for name in filter(None, [exactness(pair)]))]


def _over(pair: Contrast, name: str) -> float:
    """The slow variant's value over the fast one's."""
    slow, fast = pair.slow[name], pair.fast[name]
    return float(slow / fast) if fast else math.inf if slow > 0 else math.nan


def _takes_part(pair: Contrast, name: str, rate: float) -> bool:
    """Whether the extra amount, even at the ceiling's rate, takes a good part of the extra time."""
    return bool((pair.slow[name] - pair.fast[name]) / rate >= _PART * (pair.slow.time - pair.fast.time))


def from_compiler(pair: Contrast) -> Iterator[Cause]:
    slow = pair.slow
    if exactness(pair):
        return
    if slow["spill_bytes"] >= _BYTES_A_SPILL and _over(pair, "spill_bytes") >= _MUCH:
        yield Cause("spills", "spill_bytes")
    elif placement(slow) != "spills" and _over(pair, "local_bytes") >= _MUCH:
        yield Cause("local array" if placement(slow) else "local memory", "local_bytes")


def _idleness(pair: Contrast) -> Iterator[Cause]:
    slow, fast = pair
    if not roof(slow).share >= _AT_CEILING and not exactness(pair):
        busy, busier = (row["occupancy"] * min(row["launch_waves"], 1) for row in (slow, fast))
        if (
            slow["launch_waves"] < 1 / _MUCH
            and busier >= _MUCH * busy
            and slow["launch_waves"] < fast["launch_waves"]
        ):
            yield Cause("few blocks", "launch_waves")
        elif slow["occupancy"] <= 0.5 and _over(pair, "occupancy") <= 1 / _MUCH and not busier < _MUCH * busy:
            yield Cause("occupancy", "occupancy")


def _traffic(pair: Contrast) -> Iterator[Cause]:
    ceilings = roof(pair.slow)
    if _over(pair, "counter_sectors_per_request") >= _MUCH and not _over(pair, "counter_sectors") < _MUCH:
        yield Cause("scattered", "counter_sectors_per_request")
    if _takes_part(pair, "counter_dram_bytes", ceilings.bytes_a_second):
        yield Cause("dram", "counter_dram_bytes")
        if pair.fast["counter_l2_hit_rate"] - pair.slow["counter_l2_hit_rate"] >= 0.15:
            yield Cause("l2", "counter_l2_hit_rate")
    elif math.isnan(_over(pair, "counter_dram_bytes")) and _takes_part(
        pair, "work_bytes", ceilings.bytes_a_second
    ):
        yield Cause("bytes", "work_bytes")
    if _takes_part(pair, "work_flops", ceilings.flops_a_second):
        yield Cause("flops", "work_flops")


def _issue(pair: Contrast) -> Iterator[Cause]:
    slow, fast = pair.slow, pair.fast
    # A multiprocessor serves one wavefront in the time in which it issues four instructions.
    extra = 4 * (slow["counter_bank_conflicts"] - fast["counter_bank_conflicts"])
    if _over(pair, "counter_bank_conflicts") >= _MUCH and extra >= _PART * slow["counter_instructions"]:
        yield Cause("bank conflicts", "counter_bank_conflicts")
    if roof(slow).share >= _AT_CEILING:
        return
    if _over(pair, "counter_active_lanes") <= 1 / _MUCH:
        yield Cause("divergence", "counter_active_lanes")
    if _over(pair, "counter_instructions") >= max(1.1, math.sqrt(pair.ratio)):
        yield Cause("instructions", "counter_instructions")


def _timing(pair: Contrast, stages: list[str]) -> Iterator[Cause]:
    if pair.slow["throttling"] and _over(pair, "sm_clock") <= pair.ratio**-_PART:
        yield Cause("throttling", "sm_clock")
    # A stage that the fast variant lacks is set against its whole call.
    lost = {
        name: pair.slow[name] - pair.fast[name if pair.fast[name] >= 0 else "seconds"]
        for name in stages
        if pair.slow[name] >= 0
    }
    if len(lost) > 1 and max(lost.values()) >= 2 * _PART * (pair.slow.time - pair.fast.time):
        name = max(lost, key=lost.__getitem__)
        yield Cause("stage" if pair.fast[name] >= 0 else "own stage", name)
