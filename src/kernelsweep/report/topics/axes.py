"""Which tuning axes matter, alone, along their values, and in pairs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.effects import Effect, effects, elsewhere
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import is_tie
from kernelsweep.analysis.tracks import Track, is_number
from kernelsweep.report import words
from kernelsweep.report.charts.lists import Entry, rows_chart
from kernelsweep.report.charts.plots import plot, thinned
from kernelsweep.report.charts.scales import COLOURS, WIDTH, Scale, of_axis
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots, pairs
from kernelsweep.report.topics.winner import interval

_MOST_BARS = 40
_MOST_TRACKS = 2
_COLOURS = {"as fast as the best": COLOURS[0], "slower": COLOURS[1]}


def parts(results: Results, contest: Contest, number: int) -> Iterator[Part]:
    axes = results.varied_tuning
    if not (found := effects(contest, axes)):
        return
    name = f"axes-{number}"
    yield Finding(words.on(results, contest, _worth(contest, found, axes)), Rank.AXES, name)
    for i, effect in enumerate(found[:3] if len(found) > 1 else ()):  # With one axis, it is the runner-up.
        if effect.rows[1] in effect.losers:
            second = effect.rows[1]
            changed = results.differing([contest.best, second])
            if len(changed) > 1 or effect.rows[1] is not effect.worst or not i:
                text = (
                    f"the best without {words.settings(contest.best, [effect.axis])} has "
                    f"{words.settings(second, changed)}, "
                    f"and takes {words.times(second.time / contest.best.time)} as long"
                )
                yield Finding(words.on(results, contest, text), Rank.DETAIL if i else Rank.FURTHER, name)
    caption = f"The best time that can be had with each value{words.at(results, contest.problem)}."
    title = f"Each axis on {words.place(results, contest)}"
    yield Figure(name, title, caption, partial(_bars, results, contest, found))

    tunable = [effect for effect in found if effect.axis not in results.question.allocating]
    tracks = [(each, told) for each in filter(None, map(_track, tunable)) if (told := _valley(each, contest))]
    for track, told in tracks[:_MOST_TRACKS]:
        name, title = f"along-{track.axis}-{number}", f"Along {track.axis} on {words.where(results, contest)}"
        yield Finding(words.on(results, contest, told), Rank.FURTHER, name)
        caption = f"The best variant at each {track.axis}, with its median's 95% interval."
        yield Figure(name, title, caption, partial(_line, results, track))
    yield from pairs.parts(results, contest, number, [effect.axis for effect in found])


def _worth(contest: Contest, found: list[Effect], axes: list[str]) -> str:
    mattering, idle = [e for e in found if e.losers], [e for e in found if not e.losers]
    sentences = []
    if mattering:
        first, *others = mattering[:3]
        costs = [f"{words.settings(first.worst, [first.axis])} takes {words.times(first.ratio)} as long"]
        costs += [
            f"{words.settings(each.worst, [each.axis])} takes {words.times(each.ratio)}" for each in others
        ]
        verdict = "matters most: with the other axes at their best," if len(found) > 1 else "matters:"
        sentences.append(f"{first.axis} {verdict} {words.listed(costs)}")
    if rest := mattering[3:]:
        sentences.append(f"At most {words.times(rest[0].ratio)} comes from {_names(rest)}")
    if idle:
        margin = words.percent(max(effect.margin for effect in idle))
        sentences.append(
            f"{'No' if mattering else 'no'} difference comes from {_names(idle)}, within {margin}"
        )
    if away := [(each.axis, ratio) for each in idle if (ratio := elsewhere(contest, each.axis, axes))]:
        costs = [f"{axis} typically costs {words.times(ratio)}" for axis, ratio in away]
        sentences.append(f"Away from the best settings, though, {words.listed(costs)}")
    return ". ".join(sentences)


def _names(found: list[Effect]) -> str:
    return words.listed((effect.axis for effect in found), most=12)


def _track(effect: Effect) -> Track | None:
    rows: dict[Any, Row] = {value: row for value, row in effect.best_with.items() if is_number(value)}
    if len(rows) < 3 or not effect.losers:
        return None
    # Where `none` beats every number, the numbers have no minimum worth naming.
    return (
        Track(effect.axis, dict(sorted(rows.items())))
        if is_tie(effect.rows[0], next(iter(rows.values())))
        else None
    )


def _end(track: Track, contest: Contest, value: float) -> str:
    """What makes a value the last of a track, at either end."""
    side, sign = ("largest", 1) if value == max(track.rows) else ("smallest", -1)
    for rows, which in (
        (contest.rows, "that can be judged"),
        (contest.measured, "within max_error"),
        (contest.planned, "that gave a time on this device"),
    ):
        if any(is_number(row[track.axis]) and sign * (row[track.axis] - value) > 0 for row in rows):
            return f"the {side} value {which}"
    return f"the {side} value tried"


def _valley(track: Track, contest: Contest) -> str:
    found, (first, *_, last) = track.valley(lambda row: row.time), track.rows
    low, best, high = map(words.value, (found.low, found.best, found.high))
    ends = {words.value(x): ratio for x, ratio in ((first, found.first), (last, found.last)) if ratio}
    if not ends:
        return ""
    if found.low != first and found.high != last:
        shape = f"has a minimum at {best}" + f", and is about as good from {low} to {high}" * (low != high)
    elif low == high:
        shape = f"is best at {best}, {_end(track, contest, found.best)}"
    elif found.high == last:
        shape = f"has a knee at {low}, above which it gains little"
    else:
        shape = f"has a knee at {high}, above which it loses"
    costs = words.listed(f"{x} takes {words.times(ratio)} as long" for x, ratio in ends.items())
    return f"{track.axis} {shape}; {costs}{dots.beside(track.axis, track.landmarks, [found.low, found.high])}"


def _line(results: Results, track: Track) -> Spec:
    shown = [dots.dot(results, row, x) for x, row in thinned(list(track.rows.items()))]
    time = Scale("time", words.seconds, log=max(dot.y for dot in shown) > 10 * min(dot.y for dot in shown))
    marks = dots.uprights(track.landmarks)
    return plot(shown, of_axis(track.axis, track.rows), time, uprights=marks, size=(WIDTH, 220))


def _bars(results: Results, contest: Contest, found: list[Effect]) -> Spec:
    entries, best = [], contest.best
    most = min(max(_MOST_BARS // len(found), 3), 12)
    for effect in found:
        for row in effect.rows if len(effect.rows) <= most else [*effect.rows[: most - 1], effect.rows[-1]]:
            ratio, bar = row.time / best.time, interval(row, best)
            entries.append(
                Entry(
                    f"{effect.axis} = {words.value(row[effect.axis])}",
                    ratio,
                    words.seconds(row["seconds"]) if row is best else words.times(ratio),
                    "as fast as the best" if is_tie(best, row) else "slower",
                    words.point(results, row),
                    bar["low"],
                    bar["high"],
                )
            )
    wide = max(entry.x for entry in entries) > 10
    return rows_chart(
        entries, Scale("time over the fastest's", "{:,g}×".format, log=wide), _COLOURS, dots=wide
    )
