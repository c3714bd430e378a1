"""One target against another, for the kernel alone and from end to end."""

import math
from collections.abc import Iterator
from functools import partial

from kernelsweep.analysis.contest import SET_UP_NOISE, Contest, end_to_end, from_cold_start
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.scaling import BreakEven, Curve, break_even
from kernelsweep.analysis.ties import is_tie
from kernelsweep.report import words
from kernelsweep.report.charts.lists import Entry, rows_chart
from kernelsweep.report.charts.scales import TIME
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank

_MOST_RIVALS = 3
_PHASES = {
    "context_seconds": "CUDA context, once a process",
    "setup_seconds": "allocation and upload",
    "first_call_seconds": "first call",
    "seconds": "each later call",
    "fetch_seconds": "copy back",
}


def _can_race(one: Contest, other: Contest) -> bool:
    """Models that one target happened to run on were not asked to be compared."""
    return one.target != other.target


def _fastest_first(results: Results) -> list[Contest]:
    same = [contest for contest in results.focus if contest.problem == results.focus[0].problem]
    return sorted(same, key=lambda contest: contest.best["seconds"])


def parts(results: Results) -> Iterator[Part]:
    if not results.focus:
        return
    first, *others = _fastest_first(results)
    rivals = [other for other in others if _can_race(first, other)]
    for i, other in enumerate(rivals[:_MOST_RIVALS]):
        one, other = (other, first) if other.on_gpu and not first.on_gpu else (first, other)
        yield Finding(_race(results, one, other), Rank.DETAIL if i else Rank.RACE, "costs")
    caption = "Each device's fastest variant from end to end. All but the later calls are timed once."
    yield Figure("costs", "Where the time goes", caption, partial(_costs, results))


def _against(one: float, other: float, clear: bool = True) -> str:
    verdict = f"{words.times(max(one / other, other / one))} {'faster' if one < other else 'slower'}"
    return f"{verdict if clear else 'about as fast'} ({words.seconds(one)} against {words.seconds(other)})"


def _race(results: Results, one: Contest, other: Contest) -> str:
    ours, theirs = one.best_end_to_end, other.best_end_to_end
    totals = end_to_end(ours), end_to_end(theirs)
    alone = _against(one.best["seconds"], other.best["seconds"], not is_tie(one.best, other.best))
    text = (
        f"Beside {words.where(results, other)}, the kernel alone on {words.where(results, one)} is {alone}."
    )
    if math.isnan(sum(totals)):
        return text
    whole = _against(*totals, max(totals) > (1 + SET_UP_NOISE) * min(totals))
    share = words.percent(1 - ours["seconds"] / totals[0])
    text += f" With set-up and transfers, which are {share} of its time, it is {whole}."
    if one.on_gpu and not other.on_gpu:
        context = words.seconds(ours["context_seconds"])
        first = _against(from_cold_start(ours), from_cold_start(theirs))
        text += f" On a first call, with {context} for the CUDA context and compilation aside, it is {first}."
    return text


def break_evens(results: Results, curves: list[Curve], anchor: str, rank: Rank) -> Iterator[Finding]:
    """Of the target that is fastest at the focus, with each other one."""
    order = [(contest.target, contest.device) for contest in (*_fastest_first(results), *results.focus)]
    curves = sorted(curves, key=lambda curve: order.index((curve.first.target, curve.first.device)))
    rivals = [c for c in curves[1:] if c.held == curves[0].held and _can_race(curves[0].first, c.first)]
    for i, other in enumerate(rivals[:_MOST_RIVALS]):
        one = curves[0]
        alone, whole = (break_even(one, other, transfers) for transfers in (False, True))
        if alone:
            names = " with ".join(words.where(results, curve.first) for curve in (one, other))
            transfers = f"; with set-up and transfers, {_crossing(results, whole)}" if whole else ""
            text = (
                f"Break-even of {names}{words.at(results, one.held)}: for the kernel alone, "
                f"{_crossing(results, alone)}{transfers}."
            )
            yield Finding(text, Rank.DETAIL if i else rank, anchor)


def _crossing(results: Results, found: BreakEven) -> str:
    if found.leader is None:
        return "neither is clearly ahead anywhere"
    leader, axis = words.where(results, found.leader.first), found.leader.axis
    high, start = words.value(found.high), f"at every {axis}"
    if found.at is not None:
        start = f"from {axis} ≈ {words.size(found.at)}"
    elif found.low is not None:
        start = f"from {axis}={words.value(found.low)}, and is level below"
    elif found.level_after:
        start = "at first"
    return (
        f"{leader} leads {start}, by {words.times(found.speedup)} at {high}"
        + ", and is level beyond" * found.level_after
    )


def _costs(results: Results) -> Spec:
    entries = [
        Entry(phase, cost, words.seconds(cost), words.place(results, contest))
        for contest in results.focus[: _MOST_RIVALS + 1]
        for name, phase in _PHASES.items()
        if (cost := contest.best_end_to_end[name]) > 0 and (contest.on_gpu or name != "fetch_seconds")
    ]
    return rows_chart(entries, TIME, dots=True)
