"""Where a variant's time and data go: its stages, and its registers."""

from collections.abc import Iterator
from functools import partial

from kernelsweep.analysis.causes import from_compiler
from kernelsweep.analysis.contest import Contest, Contrast
from kernelsweep.analysis.registers import departures, placement
from kernelsweep.analysis.results import Results
from kernelsweep.report import words
from kernelsweep.report.charts.lists import Entry, rows_chart
from kernelsweep.report.charts.scales import COLOURS, Scale
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.variables import STAGE_PREFIX

_MOST_BARS = 12
_TIME = Scale("time", words.seconds)
_PLACEMENTS = dict(zip(("registers", "local array", "spills"), COLOURS, strict=False))


def parts(results: Results, contest: Contest, number: int) -> Iterator[Part]:
    best, place = contest.best, words.where(results, contest)
    found = departures(contest, results.tuning_axes)[:_MOST_BARS]
    if any(any(from_compiler(each)) for each in found):
        caption = "Variants that use local memory, with those that do not and are one axis away."
        title = f"Registers and local memory on {words.place(results, contest)}"
        yield Figure(f"registers-{number}", title, caption, partial(_registers, results, found))
    stages = {name.removeprefix(STAGE_PREFIX): best[name] for name in results.stages if best[name] > 0}
    if len(stages) > 1:
        name, total = f"stages-{number}", sum(stages.values())
        longest = sorted(stages, key=lambda stage: -stages[stage])[:_MOST_BARS]
        shares = words.listed(f"{words.percent(stages[stage] / total)} in {stage}" for stage in longest[:3])
        yield Finding(words.on(results, contest, f"the fastest variant spends {shares}"), Rank.FURTHER, name)
        entries = [
            Entry(stage, time, words.seconds(time)) for stage, time in stages.items() if stage in longest
        ]
        caption = "The fastest variant's stages, each timed alone."
        yield Figure(name, f"Time by stage on {place}", caption, partial(rows_chart, entries, _TIME))
    if throttled := [row for row in contest.rows if row["throttling"]]:
        clocks = [row["sm_clock"] for row in contest.rows]
        fastest = "the fastest among them" if best in throttled else "but not the fastest"
        text = (
            f"{len(throttled):,} of {words.plural(len(contest.rows), 'variant')} ran with clocks held "
            f"down by {throttled[0]['throttling']}, {fastest}. "
            f"Clocks were {min(clocks):,.0f} to {max(clocks):,.0f} MHz"
        )
        rank = Rank.FURTHER if best in throttled else Rank.DETAIL
        yield Finding(words.on(results, contest, text), rank, f"leaders-{number}")


def _registers(results: Results, found: list[Contrast]) -> Spec:
    shown = sorted({row for each in found for row in each}, key=lambda row: row.time)
    entries = [
        Entry(
            words.settings(row, results.differing(shown)),
            row["seconds"],
            f"{words.seconds(row['seconds'])}: {words.resources(row)}",
            str(placement(row)),
            words.point(results, row),
            row["seconds_low"],
            row["seconds_high"],
        )
        for row in shown
    ]
    return rows_chart(entries, _TIME, _PLACEMENTS)
