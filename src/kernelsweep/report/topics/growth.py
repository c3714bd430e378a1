"""How the best time grows along each numeric problem axis."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kernelsweep.analysis.powers import Knee
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.scaling import Curve, curves
from kernelsweep.analysis.tracks import Track
from kernelsweep.report import words
from kernelsweep.report.charts.plots import MOST_SERIES, Dot, Guide, plot, thinned
from kernelsweep.report.charts.scales import TIME, Scale, of_axis
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots, race

_MOST_AXES = 3
_FLAT = 0.05  # An exponent nearer to 0 than this.
_VAGUE = 0.25  # With a wider interval, a trend may just be unseen.
_PEAK = 1.15  # What both ends must lose against a rate in between.


def parts(results: Results) -> Iterator[Part]:
    for n, axis in enumerate(results.scaling_axes[:_MOST_AXES]):
        if not (every := curves(results, axis)):
            continue
        suffix = f"-{axis}" if n else ""
        leading = [curve for contest in results.focus for curve in every if curve.passes(contest)]
        for i, curve in enumerate(leading[:MOST_SERIES]):
            if len(curve.contests) > 2 or i + n == 0:
                rank = Rank.DETAIL if i or len(curve.contests) == 2 else Rank.FURTHER if n else Rank.SCALING
                yield Finding(_law(results, curve), rank, f"scaling{suffix}")
        if leading and (sentence := _handovers(results, leading[0])):
            yield Finding(sentence, Rank.DETAIL if n else Rank.FURTHER, f"scaling{suffix}")
        yield from race.break_evens(
            results, leading, f"scaling{suffix}", Rank.DETAIL if n else Rank.BREAK_EVEN
        )

        shown = [*leading, *(curve for curve in every[:MOST_SERIES] if curve not in leading)][
            : len(leading) if n else None
        ]
        if not (shown := shown[:MOST_SERIES]):
            continue
        cut = f" {len(shown)} of {len(every):,} curves are drawn." if len(every) > len(shown) else ""
        caption = f"The fastest variant at each {axis}, with its median's 95% interval.{cut}"
        dashes = " Dashed lines include set-up and transfers." * any(curve.first.on_gpu for curve in shown)
        yield Figure(
            f"scaling{suffix}", f"Scaling with {axis}", caption + dashes, partial(_times, results, shown)
        )
        if any(row["throughput"] > 0 for row in shown[0].track.rows.values()):
            if leading and (sentence := _peak(results, leading[0])):
                yield Finding(sentence, Rank.FURTHER, f"throughput{suffix}")
            yield Figure(
                f"throughput{suffix}", f"Throughput along {axis}", caption, partial(_rates, results, shown)
            )


def _law(results: Results, curve: Curve) -> str:
    (power, knees, stray), axis = curve.track.law, curve.axis
    ends = [next(x for x in curve.contests if x >= end * (1 - 1e-9)) for end in (power.low, power.high)]
    span = f"from {words.value(ends[0])} to {words.value(ends[1])}"
    exponent = f"{round(power.exponent, 2) + 0.0:.2f} ± {max(power.reach, 0.01):.2f}"
    if power.reach > max(abs(power.exponent), _VAGUE):
        text = f"the times are too few or too scattered to show a power of {axis} {span} ({exponent})"
    elif abs(power.exponent) <= max(power.reach, _FLAT):
        text = f"time shows no trend with {axis} {span} (exponent {exponent})"
    else:
        text = (
            f"time {'grows' if power.exponent > 0 else 'falls'} with {axis} to the power {exponent}, {span}"
        )
    text += "".join(f". {_knee(axis, knee)}" for knee in knees[-2:])
    text += ", with no knee" if not knees and not stray and len(curve.contests) > 3 else ""
    text += dots.beside(axis, curve.track.landmarks, [knee.at for knee in knees]) if knees else ""
    if stray:
        off = f"{words.times(max(stray, 1 / stray))} {'above' if stray > 1 else 'below'}"
        text += f". The time at {words.value(max(curve.contests))} is {off} that line"
    if (knees or stray) and (lost := curve.dropouts(results.tuning_axes)):
        text += f". At {words.listed(map(words.value, lost))}, the variant that wins beside it does not count"
    return words.on(results, curve.first, text, curve.held)


def _handovers(results: Results, curve: Curve) -> str:
    sentences = []
    for axis in results.varied_tuning:
        if found := curve.handover(axis):
            before, after = (words.settings(curve.contests[x].best, [axis]) for x in found)
            last, first = (f"{curve.axis}={words.value(x)}" for x in found)
            sentences.append(f"{after} overtakes {before} between {last} and {first}")
    return words.on(results, curve.first, words.listed(sentences), curve.held) if sentences else ""


def _knee(axis: str, knee: Knee) -> str:
    if knee.bends:
        before, after = (round(power.exponent, 2) + 0.0 for power in (knee.before, knee.after))
        return f"A knee at {axis} ≈ {words.size(knee.at)} takes the exponent from {before:.2f} to {after:.2f}"
    way = f"up by {words.times(knee.step)}" if knee.step > 1 else f"down by {words.times(1 / knee.step)}"
    return f"It steps {way} around {axis} ≈ {words.size(knee.at)}"


def _peak(results: Results, curve: Curve) -> str:
    track = Track(curve.axis, {x: row for x, row in curve.track.rows.items() if row["throughput"] > 0})
    found = track.valley(lambda row: 1 / row["throughput"])
    if min(found.first or 1, found.last or 1) < _PEAK:
        return ""
    last = list(track.rows)[-1]
    text = (
        f"throughput peaks at {curve.axis}={words.value(found.best)} with "
        f"{words.throughput(track.rows[found.best])}, and is down to {words.throughput(track.rows[last])} at "
        f"{words.value(last)}{dots.beside(curve.axis, track.landmarks, [found.high])}"
    )
    return words.on(results, curve.first, text, curve.held)


def _dots(results: Results, shown: list[Curve], variable: str) -> Iterator[tuple[Dot, Curve]]:
    for curve in shown:
        series = ", ".join(
            filter(None, [words.place(results, curve.first), words.problem(results, curve.held)])
        )
        for x, row in thinned(list(curve.track.rows.items())):
            if row[variable] > 0:
                yield dots.dot(results, row, x, series, variable), curve


def _frame(results: Results, shown: list[Curve], points: list[Dot], y: Scale, *guides: Guide) -> Spec:
    several = len({(curve.first.target, curve.first.device) for curve in shown}) > 1
    marks = dots.uprights(shown[0].track.landmarks, f"{shown[0].first.target}: " if several else "")
    x = replace(of_axis(shown[0].axis, [dot.x for dot in points]), log=True)
    return plot(points, x, y, guides, marks)


def _times(results: Results, shown: list[Curve]) -> Spec:
    points = []
    for dot, curve in _dots(results, shown, "seconds"):
        points.append(dot)
        if curve.first.on_gpu:
            whole = curve.with_transfers[dot.x]
            detail = f"{words.seconds(whole)} with set-up and transfers"
            points.append(Dot(dot.x, whole, dot.group, dot.what, detail, dashed=True))
    power = shown[0].track.law.power
    fitted = Guide(f"exponent {power.exponent:.2f}", [(x, power(x)) for x in (power.low, power.high)])
    return _frame(results, shown, points, TIME, fitted)


def _rates(results: Results, shown: list[Curve]) -> Spec:
    unit = words.value(shown[0].first.best["work_unit"])
    scale = Scale(f"{unit} a second", partial(words.quantity, unit=""), log=True)
    return _frame(results, shown, [dot for dot, _ in _dots(results, shown, "throughput")], scale)
