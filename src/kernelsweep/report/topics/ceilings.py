"""How far the fastest variant is from the measured roofline."""

import math
from collections.abc import Iterator
from functools import partial

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofline import Roof, ceiling, devices, roof
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.tracks import working_set
from kernelsweep.report import words
from kernelsweep.report.charts.lists import Entry, rows_chart
from kernelsweep.report.charts.plots import Guide, plot, thinned
from kernelsweep.report.charts.scales import COLOURS, Scale
from kernelsweep.report.charts.spec import Spec
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import dots

_BINDS = 2 / 3
_ABOVE = 1.1  # The ceilings are measurements too.
_COLOURS = {"other variants": COLOURS[7], "the fastest": COLOURS[0], "measured ceiling": COLOURS[7]}
_flops, _bytes = partial(words.quantity, unit="FLOP/s"), partial(words.quantity, unit="B/s")


def parts(results: Results, contest: Contest, number: int) -> Iterator[Part]:
    found, name = roof(contest.best), f"roofline-{number}"
    if math.isnan(found.share):
        return
    yield Finding(words.on(results, contest, _sentence(contest.best, found)), Rank.ROOFLINE, name)
    both = not math.isnan(found.memory_share + found.compute_share)
    caption = f"From the declared work{words.at(results, contest.problem)}, and the measured ceilings."
    draw = partial(_roofline, results, contest, found) if both else partial(_bars, contest.best, found)
    yield Figure(name, f"The roofline of {words.place(results, contest)}", caption, draw)


def _sentence(best: Row, found: Roof) -> str:
    each = f" over {devices(best)} devices" * (devices(best) > 1)
    ceilings = [
        (found.memory_share, f"the measured {found.memory} ceiling ({_bytes(found.bytes_a_second)}{each})"),
        (found.compute_share, f"the {found.precision} ceiling ({_flops(found.flops_a_second)})"),
    ]
    known = [f"{words.percent(share)} of {ceiling}" for share, ceiling in ceilings if not math.isnan(share)]
    reaches, nearer = (
        f"the fastest variant reaches {words.listed(known)}",
        "memory" if found.by_memory else "arithmetic",
    )
    fits = working_set(best) <= best["cache_bytes"]
    if found.by_memory and fits and (best["cache"] == "warm" or found.share > _ABOVE):
        return f"{reaches}, but its data fits in the cache, so memory's ceiling does not bind it"
    if found.share > _ABOVE:
        return f"{reaches}. That is above the roofline: it does less than it declares, or by other means"
    distance = words.times(1 / found.share)
    if found.share >= _BINDS:
        return f"{nearer} binds: {reaches}" + f", so at most {distance} is left to gain" * (
            found.share < 0.95
        )
    verdict = f"no ceiling binds, and {nearer} is the nearer" if len(known) > 1 else f"{nearer} does not bind"
    waves = best["launch_waves"]
    empty = f". Its blocks fill {words.percent(waves)} of the device" if waves < 0.5 else ""
    return f"{verdict}: {reaches}, so it is {distance} from the roofline{empty}"


def _roofline(results: Results, contest: Contest, found: Roof) -> Spec:
    rows = [row for row in thinned(contest.rows)[::-1] if row["work_flops"] > 0 and row["work_bytes"] > 0]
    shown = [
        dots.dot(
            results,
            row,
            row["work_flops"] / row["work_bytes"],
            "the fastest" if row is contest.best else "other variants",
            "work_flops",
            y=row["work_flops"] / row["seconds"],
            joined=False,
        )
        for row in rows
    ]
    top, slope = found.flops_a_second, found.bytes_a_second
    ridge = top / slope
    low, high = min(ridge / 4, *(dot.x / 2 for dot in shown)), max(ridge * 8, *(dot.x * 2 for dot in shown))
    guides = [
        Guide(f"{found.memory}, {_bytes(slope)}", [(low, low * slope), (ridge, top)]),
        Guide(f"{found.precision}, {_flops(top)}", [(ridge, top), (high, top)]),
    ]
    x, y = Scale("operations a byte", log=True), Scale("operations a second", _flops, log=True)
    return plot(shown, x, y, guides, colours=_COLOURS)


def _bars(best: Row, found: Roof) -> Spec:
    show, ceilings = (_bytes, ("read", "copy")) if found.by_memory else (_flops, (found.precision,))
    reached = best["work_bytes" if found.by_memory else "work_flops"] / best["seconds"]
    entries = [Entry("the fastest variant", reached, show(reached), "the fastest")]
    entries += [
        Entry(name, rate, show(rate), "measured ceiling")
        for name in ceilings
        if (rate := ceiling(best, name)) > 0
    ]
    return rows_chart(
        entries, Scale("bytes a second" if found.by_memory else "operations a second", show), _COLOURS
    )
