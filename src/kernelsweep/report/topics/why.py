"""Why the slow variants are slow, as far as a measurement shows it."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from kernelsweep.analysis.causes import Cause, causes
from kernelsweep.analysis.contest import Contest, Contrast
from kernelsweep.analysis.contrasts import contrasted, contrasts
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.report import words
from kernelsweep.report.charts.grids import Cell, heat_map
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics.winner import baseline_name
from kernelsweep.variables import STAGE_PREFIX

_MOST_CAUSES = 3
_bytes = partial(words.quantity, unit="B")


def _count(number: float) -> str:
    return f"{number:.0f}" if number < 1000 else words.quantity(number, "").strip()


def _few_bytes(number: float) -> str:
    return f"{number:,.0f} B"


_EVIDENCE: dict[str, tuple[str, Callable[[float], str]]] = {
    "seconds": ("time", words.seconds),
    "work_bytes": ("bytes declared", _bytes),
    "work_flops": ("operations declared", _count),
    "registers": ("registers a thread", _count),
    "local_bytes": ("local memory a thread", _few_bytes),
    "spill_bytes": ("spills a thread", _few_bytes),
    "shared_bytes": ("shared memory a block", _few_bytes),
    "occupancy": ("occupancy", "{:.0%}".format),
    "launch_waves": ("waves of blocks", lambda waves: f"{waves:.2g}" if waves < 10 else f"{waves:,.0f}"),
    "sm_clock": ("clock", "{:,.0f} MHz".format),
    "counter_dram_bytes": ("DRAM bytes", _bytes),
    "counter_l2_hit_rate": ("L2 hit rate", "{:.0%}".format),
    "counter_sectors_per_request": ("sectors a request", "{:.1f}".format),
    "counter_bank_conflicts": ("bank conflicts", _count),
    "counter_active_lanes": ("active lanes", "{:.1f}".format),
    "counter_instructions": ("instructions", _count),
}
_PHRASES = {
    "spills": "it spills registers ({slow} a thread against {fast})",
    "local array": "an array is in local memory although nothing spills ({slow} a thread against {fast})",
    "local memory": "it uses local memory ({slow} a thread against {fast})",
    "few blocks": "its blocks do not fill the device ({slow} waves against {fast})",
    "occupancy": "its occupancy is lower ({slow} against {fast})",
    "scattered": "its accesses are scattered ({slow} sectors a request against {fast})",
    "dram": "it moves more DRAM bytes ({slow} against {fast})",
    "l2": "it hits L2 less often ({slow} against {fast})",
    "bytes": "it must move more bytes ({slow} against {fast})",
    "flops": "it needs more operations ({slow} against {fast})",
    "bank conflicts": "it has shared-memory bank conflicts ({slow} against {fast})",
    "divergence": "fewer of a warp's lanes are active ({slow} against {fast})",
    "instructions": "it issues more instructions ({slow} against {fast})",
    "throttling": "its clock was throttled ({slow} against {fast})",
    "stage": "the time is lost in the stage {name} ({slow} against {fast})",
    "error_limit": "it is held to a smaller error ({slow} against {fast})",
    "error": "it is more exact (an error of {slow} against {fast})",
    "own stage": "its stage {name} alone takes longer ({slow} against {whole} for the whole call)",
}


def parts(results: Results, contest: Contest, number: int) -> Iterator[Part]:
    pairs = contrasts(results, contest)
    rows, ranks = contrasted(contest, pairs), iter((Rank.CAUSE, Rank.FURTHER))
    profiling = results.question.counters and contest.on_gpu
    drawn = (pairs or profiling) and len(_evidence(results, rows)) > 1
    name = f"why-{number}" if drawn else f"leaders-{number}"
    explained = {pair: causes(pair, results.stages) for pair in pairs}
    for pair in filter(explained.get, pairs):
        reasons = words.listed(_phrase(pair, cause) for cause in explained[pair][:_MOST_CAUSES])
        text = f"{_gap(results, contest, pair)}: {reasons}"
        yield Finding(words.on(results, contest, text), next(ranks, Rank.DETAIL), name)
    if rest := [pair for pair in pairs if not explained[pair]]:
        gaps = words.listed(f"{_sides(results, contest, p)[0]} ({words.times(p.ratio)})" for p in rest)
        hint = "; measure.counters may" * (contest.on_gpu and not profiling)
        yield Finding(
            words.on(results, contest, f"no measurement here accounts for the time of {gaps}{hint}"),
            Rank.DETAIL,
            name,
        )
    if profiling and (lacking := [row for row in rows if not row["counter_instructions"] >= 0]):
        reason = next(
            (row["counter_message"] for row in lacking if row["counter_message"]), "they were not read"
        )
        some = "" if len(lacking) == len(rows) else f" for {len(lacking)} of {len(rows)} variants"
        text = f"counters are missing{some}: {words.line(reason).rstrip('.')}"
        yield Finding(words.on(results, contest, text), Rank.CAUSE, name)
    if drawn:
        caption = f"The variants that the findings contrast{words.at(results, contest.problem)}."
        caption += " The darker a cell, the more it differs from the fastest variant's."
        title = f"The evidence on {words.place(results, contest)}"
        yield Figure(name, title, caption, partial(_chart, results, contest, rows))


def _sides(results: Results, contest: Contest, pair: Contrast) -> list[str]:
    axes = results.differing([pair.slow, pair.fast])
    if pair == (contest.baseline, contest.best) and len(axes) > 1:
        return [f"the {baseline_name(contest)}", "the fastest variant"]
    return [words.settings(row, axes) for row in pair]


def _gap(results: Results, contest: Contest, pair: Contrast) -> str:
    slow, fast = _sides(results, contest, pair)
    alone = len(results.differing([*pair])) == 1 < len(results.differing(contest.rows))
    return f"{'with all else equal, ' * alone}{slow} takes {words.times(pair.ratio)} as long as {fast}"


def _describe(variable: str) -> tuple[str, Callable[[float], str]]:
    return _EVIDENCE.get(variable) or (f"stage {variable.removeprefix(STAGE_PREFIX)}", words.seconds)


def _phrase(pair: Contrast, cause: Cause) -> str:
    if cause.variable in ("error", "error_limit"):
        slow, fast = (f"{row[cause.variable]:.1e}" for row in pair)
        return _PHRASES[cause.kind].format(slow=slow, fast=fast)
    show = _describe(cause.variable)[1]
    slow, fast = (
        show(row[cause.variable]) if row[cause.variable] > 0 else "none" for row in (pair.slow, pair.fast)
    )
    name, whole = cause.variable.removeprefix(STAGE_PREFIX), words.seconds(pair.fast["seconds"])
    return _PHRASES[cause.kind].format(slow=slow, fast=fast, name=name, whole=whole)


def _evidence(results: Results, rows: list[Row]) -> list[str]:
    return [name for name in (*_EVIDENCE, *results.stages[:8]) if any(row[name] >= 0 for row in rows)]


def _chart(results: Results, contest: Contest, rows: list[Row]) -> Spec:
    variables, best, cells = _evidence(results, rows), contest.best, []
    for j, variable in enumerate(variables):
        label, show = _describe(variable)
        for i, row in enumerate(rows):
            if (own := row[variable]) >= 0:
                low, high = sorted((own, best[variable]))
                apart = 1 if low == high or math.isnan(best[variable]) else min(high / (low or high / 10), 10)
                cells.append(Cell(i, j, apart, show(own), words.point(results, row), f"{label}: {show(own)}"))
    columns = [words.settings(row, results.differing([row, best])) or "the fastest variant" for row in rows]
    labels = [_describe(variable)[0] for variable in variables]
    return heat_map(cells, columns, labels)
