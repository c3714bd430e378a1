"""The chart that the study's `report` asks for with `x`, `y` and `color`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from kernelsweep.analysis.effects import best_with
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.tracks import is_number
from kernelsweep.report import words
from kernelsweep.report.charts.lists import Entry, rows_chart
from kernelsweep.report.charts.plots import MOST_SERIES, plot, thinned
from kernelsweep.report.charts.scales import Scale, of_axis
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots

_MOST_BARS = 40
_PREFIXED = ("s", "B", "B/s", "/s")  # The ticks show these.


def parts(results: Results) -> Iterator[Part]:
    asked = results.question
    if not (asked.x or asked.y or asked.color) or not results.contests:
        return
    x, y = asked.x or results.scaling_axis or next(iter(results.varying), "target"), asked.y or "seconds"
    by = [asked.color] if asked.color in results.varying else []
    series = _series(results, x, y, by) if {x, y} <= set(results.table) else {}
    if not series:
        yield Finding(
            f"The chart that `report` asks for is empty: no point has both {x} and {words.line(y)}.",
            Rank.FURTHER,
            "points",
        )
        return
    cut = f" {MOST_SERIES} of {len(series):,} series are drawn." if len(series) > MOST_SERIES else ""
    caption = f"The fastest variant at each {words.listed([x, *by])}, for the findings' problem.{cut}"
    shown = dict(list(series.items())[:MOST_SERIES])
    yield Figure("chosen", f"{y} against {x}", caption, partial(_chart, results, shown, x, y))


def _series(results: Results, x: str, y: str, by: list[str]) -> dict[str, list[Row]]:
    series = defaultdict(list)
    for focus in results.focus:
        held = results.held(focus, [x, *by]).items()
        place = [words.where(results, focus)] * (len(results.focus) > 1)
        for contest in results.by_device[focus.target, focus.device]:
            for row in best_with(contest.rows, x, *by).values() if held <= contest.problem.items() else ():
                if row[x] is not None and row[y] == row[y]:
                    series[
                        ", ".join([*place, *(words.settings(row, [n]) for n in by if row[n] is not None)])
                    ].append(row)
    return series


def _chart(results: Results, series: dict[str, list[Row]], x: str, y: str) -> Spec:
    described = results.dataset[y].attrs
    unit = words.unit(described["units"])
    label = partial(words.quantity, unit=unit) if unit in _PREFIXED else "{:.3g}".format
    title = described["long_name"] + (f" ({unit})" if unit and unit not in _PREFIXED else "")
    values = [row[y] for rows in series.values() for row in rows]
    scale = Scale(title, label, log=max(values) > 20 * min(values) > 0)
    if all(is_number(row[x]) for rows in series.values() for row in rows):
        points = [
            dots.dot(results, row, row[x], name, y, detail=f"{y} {label(row[y])}; {dots.measured(row)}")
            for name, rows in series.items()
            for row in thinned(sorted(rows, key=lambda row: row[x]))
        ]
        return plot(points, of_axis(x, [point.x for point in points]), scale)
    bars = [
        (row, dots.dot(results, row, 0, name, y))
        for name, rows in series.items()
        for row in rows[: _MOST_BARS // len(series)]
    ]
    entries = [
        Entry(words.settings(row, [x]), dot.y, label(dot.y), dot.group, dot.what, dot.low, dot.high)
        for row, dot in bars
    ]
    return rows_chart(sorted(entries, key=lambda entry: entry.label), scale, dots=scale.log)
