"""What exactness costs."""

from collections.abc import Iterator
from functools import partial

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.pareto import ROUNDING, error, front
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.report import words
from kernelsweep.report.charts.plots import plot, thinned
from kernelsweep.report.charts.scales import COLOURS, TIME, Scale
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots

_TRADE = 3  # Errors nearer than this factor are a matter of rounding's luck.
_TRIFLING = 1e-11
_COLOURS = {"beaten in both": COLOURS[7], "Pareto front": COLOURS[0]}


def parts(results: Results, contest: Contest, number: int) -> Iterator[Part]:
    kept, limit = front(contest), results.question.max_error
    errors = [error(row) for row in contest.measured if row["error"] >= 0]
    if not kept or (limit is None and max(errors) < max(_TRADE * min(errors), _TRIFLING * (len(kept) == 1))):
        return
    name, fastest, exact = f"accuracy-{number}", kept[0], kept[-1]
    if error(fastest) < _TRADE * error(exact):
        text = f"accuracy costs no time: no slower variant has an error much under {fastest['error']:.1e}"
        rank = Rank.DETAIL
    else:
        axes, rank = results.differing([fastest, exact]), Rank.ACCURACY
        text = (
            f"{len(kept):,} variants trade time for error, from {words.settings(fastest, axes)} (error "
            f"{fastest['error']:.1e}) to {words.settings(exact, axes)} (error {exact['error']:.1e}), "
            f"which takes {words.times(exact.time / fastest.time)} as long"
        )
    if contest.rows and contest.best is not contest.measured[0]:
        cost, rank = words.times(contest.best.time / contest.measured[0].time), Rank.ACCURACY
        text += (
            f". The fastest within {limit:g} has an error of {contest.best['error']:.1e}, "
            f"and takes {cost} as long as the fastest of all"
        )
    yield Finding(words.on(results, contest, text), rank, name)
    caption = f"Each variant{words.at(results, contest.problem)}. Errors under {ROUNDING:g} are drawn there."
    yield Figure(
        name,
        f"Error against time on {words.place(results, contest)}",
        caption,
        partial(_chart, results, contest, kept),
    )


def _chart(results: Results, contest: Contest, kept: list[Row]) -> Spec:
    on_front = set(kept)
    beaten = [row for row in contest.measured if row not in on_front and row["error"] >= 0]
    shown = [dots.dot(results, row, error(row), "beaten in both", joined=False) for row in thinned(beaten)]
    axes = results.differing(kept) if len(kept) <= 8 else []
    for row in thinned(kept):
        label = words.settings(row, axes) if len(axes) <= 2 else ""
        shown.append(dots.dot(results, row, error(row), "Pareto front", text=label))
    limit = results.question.max_error
    marks = [] if limit is None else [(max(limit, ROUNDING), "max_error")]
    return plot(shown, Scale("error", log=True), TIME, uprights=marks, colours=_COLOURS)
