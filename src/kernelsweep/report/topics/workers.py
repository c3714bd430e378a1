"""Strong and weak scaling: speed-up, efficiency and cost against the ideal."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from kernelsweep.analysis.parallel import Series, Step, series
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.ties import is_tie
from kernelsweep.report import words
from kernelsweep.report.charts.plots import Guide, plot, thinned
from kernelsweep.report.charts.scales import Scale, of_axis
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots

_EFFICIENT = 0.8
_MOST_SERIES = 4
_PANEL = (235, 220)


def parts(results: Results) -> Iterator[Part]:
    groups: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for each in series(results):
        groups[each.kind, each.axis].append(each)
    for (kind, axis), found in groups.items():
        # The longest series lead, and among them the one that reaches the focus.
        found.sort(
            key=lambda each: (-len(each.steps), not _has_focus(results, each), -each.steps[0].row["seconds"])
        )
        name, shown = f"{kind}-{axis}", found[:_MOST_SERIES]
        firsts = {(each.contest.target, each.contest.device): each for each in shown[::-1]}
        for each in shown:
            if each in firsts.values():
                yield Finding(
                    _sentence(results, each), Rank.PARALLEL if each is found[0] else Rank.DETAIL, name
                )
        what = "One problem on more" if kind == "strong" else "A problem that grows with the"
        cut = f" {len(shown)} of {len(found):,} series are drawn." if len(found) > len(shown) else ""
        caption = f"{what} {axis}, with the best variant at each count.{cut} scaling.csv has the figures."
        yield Figure(
            name, f"{kind.capitalize()} scaling over {axis}", caption, partial(_chart, results, shown)
        )


def _has_focus(results: Results, each: Series) -> bool:
    return any(each.steps[-1].row in contest.measured for contest in results.focus)


def _label(results: Results, each: Series) -> str:
    problem = words.problem(
        results, {n: v for n, v in each.contest.problem.items() if n != each.axis} | each.held
    )
    start = f" {'at' if each.kind == 'strong' else 'from'} {problem}" if problem else ""
    return words.where(results, each.contest) + start


def _sentence(results: Results, each: Series) -> str:
    first, last = each.steps[0], each.steps[-1]
    gain = (
        f"a speed-up of {words.times(last.speedup)}"
        if each.kind == "strong"
        else f"{words.times(last.speedup)} the work a second"
    )
    text = (
        f"{each.kind.capitalize()} scaling on {_label(results, each)}: going from {first.count} to "
        f"{last.count} {each.axis} gives {gain} where {words.times(last.ideal)} is ideal, an efficiency of "
        f"{last.efficiency:.0%}. "
        f"The same work then costs {words.times(1 / last.efficiency)} the {_hours(each)}."
    )
    if each.kind == "weak" and not last.row["work_items"] > 0:
        text += f" The kernel declares no work, so it is taken to grow as the {each.axis} do."
    failing = next((i for i, step in enumerate(each.steps) if step.efficiency < _EFFICIENT), 0)
    if failing > 1:
        text += f" Efficiency stays above {_EFFICIENT:.0%} up to {each.steps[failing - 1].count}."
    fastest = max(each.steps, key=lambda step: step.speedup)
    if each.kind == "strong" and fastest.speedup > last.speedup and not is_tie(fastest.row, last.row):
        text += f" Beyond {fastest.count}, more {each.axis} are slower."
    return text


def _hours(each: Series) -> str:
    return "GPU-hours" if each.contest.on_gpu else "core-hours"


def _chart(results: Results, shown: list[Series]) -> Spec:
    def panel(y: Scale, figure: str, ideal: Any, legend: bool = False) -> Spec:
        points = []
        for each in shown:
            for step in thinned(each.steps):
                value, row = getattr(step, figure), step.row
                # Device-hours are in proportion to the time, and the others to its inverse.
                ends = sorted(
                    value * (row[end] / row["seconds"] or 1) ** (1 if figure == "device_hours" else -1)
                    for end in ("seconds_low", "seconds_high")
                )
                detail = f"{y.title} {y.label(value)}; {dots.measured(row)}"
                points.append(
                    dots.dot(
                        results,
                        row,
                        step.count,
                        _label(results, each),
                        y=value,
                        low=ends[0],
                        high=ends[1],
                        detail=detail,
                    )
                )
        guide = Guide("ideal", [(step.count, ideal(step)) for step in thinned(shown[0].steps)])
        x = replace(of_axis(shown[0].axis, [point.x for point in points]), log=True)
        return plot(points, x, y, [guide], size=_PANEL, legend=legend, name=figure)

    def ideal_hours(step: Step) -> float:
        return step.device_hours * step.efficiency

    panels = [
        panel(Scale("speed-up", "{:.3g}×".format, log=True), "speedup", lambda step: step.ideal, legend=True),
        panel(Scale("efficiency", "{:.0%}".format), "efficiency", lambda step: 1),
        panel(Scale(f"{_hours(shown[0])} a call", "{:.3g}".format, log=True), "device_hours", ideal_hours),
    ]
    return {"hconcat": panels}
