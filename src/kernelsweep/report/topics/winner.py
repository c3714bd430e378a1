"""The fastest variant, its gain, and what ties with it."""

import math
from collections.abc import Iterator
from functools import partial

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import bound, have_met, is_tie, spread
from kernelsweep.report import words
from kernelsweep.report.charts.lists import Entry, rows_chart
from kernelsweep.report.charts.scales import COLOURS, Scale
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank

_SHOWN = 10
_COLOURS = {"fastest": COLOURS[0], "tie": COLOURS[5], "slower": COLOURS[7]}


def parts(results: Results, contest: Contest, number: int) -> Iterator[Part]:
    name = f"leaders-{number}"
    yield Finding(_sentence(results, contest), Rank.WINNER, name)
    caption = (
        f"The fastest variants{words.at(results, contest.problem)}. Leaders that were timed again are placed "
        "by those rounds, and tie where their error bars overlap. The others have their 95% interval."
    )
    yield Figure(
        name, f"The leaders on {words.place(results, contest)}", caption, partial(_chart, results, contest)
    )


def _sentence(results: Results, contest: Contest) -> str:
    best, limit = contest.best, results.question.max_error
    # A kernel may have many problem axes, and the page lists those that are held.
    problem = (
        words.problem(results, contest.problem) if len(contest.problem) > 3 else words.pairs(contest.problem)
    )
    rates = ", ".join(filter(None, [words.throughput(best), words.quantity(best["bandwidth"], "B/s")]))
    within = f" within an error of {limit:g}" if limit is not None else ""
    text = f"Fastest on {words.place(results, contest)}{f' at {problem}' if problem else ''}{within}: "
    text += f"{words.variant(results, best) or 'the only variant'}, in {words.seconds(best['seconds'])}"
    sentences = [text + (f" ({rates})" if rates else ""), _gain(results, contest), _ties(results, contest)]
    if best["status"] == "unchecked":
        sentences.append(f"Unchecked: {best['message'] or 'the kernel has no reference'}")
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def baseline_name(contest: Contest) -> str:
    return "baseline" if contest.question.named_baseline(contest.target) else "default"


def _gain(results: Results, contest: Contest) -> str:
    best, baseline, kind = contest.best, contest.baseline, baseline_name(contest)
    if kind == "default" and set(results.differing(contest.planned)) <= set(contest.question.allocating):
        return ""
    if baseline is best:
        counts = words.listed(
            name for name in contest.question.allocating if name in results.varying and best[name]
        )
        told = "those values are the defaults" if kind == "default" else "that is the baseline"
        return f"Apart from {counts}, {told}" if counts and kind == "default" else told.capitalize()
    if baseline and contest.gain:
        named = f"the {kind} ({words.settings(baseline, results.differing([baseline, best]))})"
        if is_tie(best, baseline):
            return f"It gains nothing measurable over {named}"
        if contest.gain < 1:
            return f"It takes {words.times(1 / contest.gain)} as long as {named}"
        return f"It is {words.times(contest.gain)} as fast as {named}"
    absent = f"the {kind} is {baseline['status']}" if baseline else f"the {kind} is not in the grid"
    middle = contest.rows[len(contest.rows) // 2]
    if is_tie(best, middle):
        return absent.capitalize() if baseline else ""
    typical = "the median variant" if len(contest.rows) > 2 else "the other variant"
    gain = f"It is {words.times(middle.time / best.time)} as fast as {typical}"
    return f"{gain}; {absent}" if contest.question.defaults else gain


def _ties(results: Results, contest: Contest) -> str:
    best, ties = contest.best, contest.ties
    if len(contest.rows) == 1:
        return ""
    rival = ties[0] if ties else contest.rows[1]
    if not ties:
        gap = rival.time / best.time
        behind = f"{words.percent(gap - 1)} longer" if gap < 1.5 else f"{words.times(gap)} as long"
        told = f"the runner-up ({words.settings(rival, results.differing([rival, best]))}) takes {behind}"
        if (
            rival is contest.baseline
            or (len(contest.rows) == 2 and not contest.baseline and _gain(results, contest))
        ) and not have_met(best, rival):
            return ""
    else:
        one = words.settings(rival, results.differing([rival, best]))
        margin = words.percent(max(bound(best, row) for row in ties))
        told = f"it ties with {one if len(ties) == 1 else f'{len(ties):,} other variants'}, within {margin}"
    if have_met(best, rival):
        return f"Timed again side by side, {told}"
    return told[0].upper() + told[1:] + ". They were not timed side by side" * bool(ties)


def interval(row: Row, best: Row) -> dict[str, float]:
    """An error bar for the row's time over the best's."""
    below, above = (row.reach / 2, row.reach / 2) if row.reach and have_met(row, best) else spread(row)
    return {"low": row.time / best.time * math.exp(-below), "high": row.time / best.time * math.exp(above)}


def _chart(results: Results, contest: Contest) -> Spec:
    best, baseline = contest.best, contest.timed_baseline
    shown = contest.rows[:_SHOWN]
    # A baseline far behind would squeeze the leaders together.
    if baseline and baseline not in shown and baseline.time / best.time <= (shown[-1].time / best.time) ** 3:
        shown.append(baseline)
    axes = results.differing(shown)
    entries = []
    for row in shown:
        ratio = row.time / best.time
        own = axes if len(axes) <= 4 else results.differing([row, best])
        label = words.settings(row, own) or ("the fastest" if axes else "the only variant")
        gap = f"{ratio - 1:+.1%}" if ratio < 1.1 else words.times(ratio)
        text = words.seconds(row["seconds"]) if row is best else gap
        text += f", the {baseline_name(contest)}" if row is baseline and len(shown) > 1 else ""
        group = "fastest" if row is best else "tie" if is_tie(best, row) else "slower"
        bar = interval(row, best)
        entries.append(Entry(label, ratio, text, group, words.point(results, row), bar["low"], bar["high"]))
    return rows_chart(
        entries, Scale("time over the fastest's", "{:g}×".format, log=True), _COLOURS, dots=True
    )
