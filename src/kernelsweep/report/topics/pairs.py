"""Heat maps for pairs of axes, and whether one winner serves every problem."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.effects import best_with
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import is_tie
from kernelsweep.analysis.tracks import is_number
from kernelsweep.report import words
from kernelsweep.report.charts.grids import MOST_COLUMNS, MOST_ROWS, Cell, heat_map
from kernelsweep.report.charts.plots import thinned
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots
from kernelsweep.study.axes import Value


def parts(results: Results, contest: Contest, number: int, axes: list[str]) -> Iterator[Part]:
    """`axes` are the contest's tuning axes, the most important first."""
    contests = results.by_device[contest.target, contest.device]
    problem_axes = dict.fromkeys([*results.scaling_axes, *results.problem_axes])
    varied = [name for name in problem_axes if len({each.problem[name] for each in contests}) > 1]
    along = [(name, axes[0]) for name in varied[:1]]
    wanted = [*list(combinations(axes[:3], 2))[: 3 if number == 1 else 1], *along]
    if (asked := results.question.heatmap) and set(asked) <= {*axes, *varied}:
        wanted = [(asked[0], asked[1]), *(pair for pair in wanted if set(pair) != set(asked))]
    for across, down in wanted:
        name, held = f"heat-{across}-{down}-{number}", results.held(contest, [across, down])
        shown = [each for each in contests if held.items() <= each.problem.items()]
        if along and {across, down} == set(along[0]) and (sentence := _portable(results, contest, contests)):
            yield Finding(words.on(results, contest, sentence), Rank.FURTHER, name)
        caption = f"Each cell is the best variant with those two values{words.at(results, held)}."
        title = f"{across} and {down} on {words.where(results, contest)}"
        yield Figure(name, title, caption, partial(_chart, results, shown, across, down))


def _portable(results: Results, focus: Contest, contests: list[Contest]) -> str:
    """What the focus's winner costs on the other problems."""
    settings = [(name, focus.best[name]) for name in results.varied_tuning]
    found = [
        (row, contest)
        for contest in contests
        if len(contest.planned) > 1
        for row in contest.planned
        if row["device"] == contest.device and all(row[name] == value for name, value in settings)
    ]
    if len(found) < 2:
        return ""
    barred = [(row, each) for row, each in found if row not in each.rows]
    losses = [
        (row.time / each.best.time, row, each)
        for row, each in found
        if row in each.rows and not is_tie(each.best, row)
    ]
    wins = len(found) - len(losses) - len(barred)
    text = f"the winner's settings win or tie in {wins:,} of {len(found):,} problems"
    if barred:
        row, contest = barred[0]
        fault = "over max_error" if row in contest.measured else row["status"]
        problem = words.problem(results, contest.problem)
        text += f". They do not count in {len(barred):,}: at {problem} they are {fault}"
    if losses:
        ratio, row, worst = max(losses, key=lambda loss: loss[0])
        text += (
            f". At worst, at {words.problem(results, worst.problem)}, they take {words.times(ratio)} "
            f"as long as {words.settings(worst.best, results.differing([row, worst.best]))}"
        )
    return text


def _ordered(values: set[Value], best: Value, most: int) -> list[Value]:
    """In order, and thinned where there are many, but never without the `best`."""

    def order(value: Any) -> tuple[bool, Any]:
        return (
            (False, value)
            if is_number(value)
            else (True, (len(str(value)) * str(value)[:1].isdigit(), str(value)))
        )

    shown = sorted(values, key=order)
    return shown if len(shown) <= most else sorted({*thinned(shown, most - 1), best}, key=order)


def _chart(results: Results, contests: list[Contest], across: str, down: str) -> Spec:
    # Between two problem axes, every cell is the fastest of its problem.
    absolute = {across, down} <= set(results.problem_axes)
    fastest = min(contest.best.time for contest in contests)
    found: dict[tuple[Value, ...], tuple[Row, float]] = {
        key: (row, row.time / (fastest if absolute else contest.best.time))
        for contest in contests
        for key, row in best_with(contest.rows, across, down).items()
    }
    best = min(found, key=lambda key: found[key][1])
    columns = _ordered({key[0] for key in found}, best[0], MOST_COLUMNS)
    rows = _ordered({key[1] for key in found}, best[1], MOST_ROWS)
    cells = []
    for i, column in enumerate(columns):
        for j, value in enumerate(rows):
            if (column, value) in found:
                row, ratio = found[column, value]
                text = words.seconds(row["seconds"]) if absolute else words.times(ratio)
                cells.append(Cell(i, j, ratio, text, words.point(results, row), dots.measured(row)))
    labels = [list(map(words.value, values)) for values in (columns, rows)]
    return heat_map(cells, labels[0], labels[1], (across, down))
