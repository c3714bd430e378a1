"""The report's charts, as Altair specifications."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import altair as alt

from kernelsweep.analysis.effects import effects
from kernelsweep.analysis.registers import departures, placement
from kernelsweep.analysis.results import Contest, Results
from kernelsweep.analysis.scaling import Curve, curves, with_transfers
from kernelsweep.report import words

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
_WIDTH = 720
_MOST_VALUES = 12  # Bars for one axis.
_ALONE, _WHOLE = "kernel alone", "with set-up and transfers"
_SECONDS_AXIS: dict[str, Any] = {"labelExpr": "replace(format(datum.value, '~s') + 's', /([nµm]?s)$/, ' $1')"}
_PHASES = {
    "context_seconds": "CUDA context, once a process",
    "setup_seconds": "allocation and upload",
    "first_call_seconds": "first call",
    "seconds": "each later call",
    "fetch_seconds": "copy back",
}


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    chart: Any


def figures(results: Results) -> Iterator[Figure]:
    shown = curves(results)
    cut = f" The first {len(COLOURS)} of {len(shown)} curves are drawn." if len(shown) > len(COLOURS) else ""
    shown = shown[: len(COLOURS)]
    if any(math.isfinite(curve.first.best["throughput"]) for curve in shown):
        caption = f"The fastest variant at each {results.scaling_axis}.{cut}"
        yield Figure("throughput", "Throughput", caption, _throughput(results, shown))
    if shown:
        caption = f"The fastest variant at each {results.scaling_axis}, with its median's 95% interval.{cut}"
        yield Figure("scaling", "Scaling", caption, _scaling(results, shown))
    for i, contest in enumerate(results.focus):
        if chart := _axes(results, contest):
            caption = (
                f"The best time with each value, at {words.pairs(contest.problem) or 'the one problem'}."
            )
            yield Figure(f"axes-{i + 1}", f"Each axis on {words.place(results, contest)}", caption, chart)
        if chart := _registers(results, contest):
            caption = "Variants that use local memory, with those that do not and are one axis away."
            title = f"Registers and local memory on {words.place(results, contest)}"
            yield Figure(f"registers-{i + 1}", title, caption, chart)
    if results.focus:
        caption = "Each device's fastest variant from end to end. All but the later calls are timed once."
        yield Figure("costs", "Where the time goes", caption, _costs(results))


def _chart(rows: list[dict[str, Any]]) -> Any:
    clean = [{key: None if value != value else value for key, value in row.items()} for row in rows]
    return alt.Chart({"values": clean})


def _colour(field: str, order: list[str]) -> alt.Color:
    legend = alt.Legend(orient="top", direction="vertical", labelLimit=_WIDTH)
    return alt.Color(f"{field}:N", title=None, scale=alt.Scale(domain=order, range=COLOURS), legend=legend)


def _decades(values: list[float], **axis: Any) -> dict[str, Any]:
    """A logarithmic scale with a tick at each power of ten."""
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
    ticks = [10.0**power for power in range(low, high + 1)]
    return {
        "scale": alt.Scale(type="log", domain=[ticks[0], ticks[-1]]),
        "axis": alt.Axis(values=ticks, **axis),
    }


def _along(
    results: Results, shown: list[Curve]
) -> tuple[list[tuple[dict[str, Any], Contest]], dict[str, Any]]:
    """A row for each point of each curve, and the encodings that the curves share."""
    rows: list[tuple[dict[str, Any], Contest]] = []
    for curve in shown:
        series = ", ".join(
            filter(None, [words.place(results, curve.first), words.problem(results, curve.held)])
        )
        rows += [({"x": x, "series": series}, contest) for x, contest in curve.contests.items()]
    sizes = sorted({row["x"] for row, _ in rows})
    binary = all(type(size) is int and size.bit_count() == 1 for size in sizes) and sizes[-1] >= 2**12
    labels: dict[str, Any] = (
        {"labelExpr": "'2^' + round(log(datum.value) / LN2)"} if binary else {"format": "~g"}
    )
    axis = alt.Axis(values=sizes[:: len(sizes) // 16 + 1], labelOverlap=True, **labels)
    x = alt.X(
        "x:Q", title=results.scaling_axis, scale=alt.Scale(type="log", nice=False, padding=12), axis=axis
    )
    return rows, {"x": x, "color": _colour("series", list(dict.fromkeys(row["series"] for row, _ in rows)))}


def _throughput(results: Results, shown: list[Curve]) -> Any:
    points, shared = _along(results, shown)
    rows = [
        row | {"y": contest.best["throughput"]} for row, contest in points if contest.best["throughput"] > 0
    ]
    title = f"{shown[0].first.best['work_unit']} a second"
    y = alt.Y("y:Q", title=title, **_decades([row["y"] for row in rows] or [1], format="~s"))
    return _chart(rows).mark_line(point=True).encode(y=y, **shared).properties(width=_WIDTH, height=280)


def _scaling(results: Results, shown: list[Curve]) -> Any:
    points, shared = _along(results, shown)
    rows: list[dict[str, Any]] = []
    for row, contest in points:
        best = contest.best
        low = best["seconds_low"] if best["seconds_low"] > 0 else math.nan
        rows.append(row | {"y": best["seconds"], "low": low, "high": best["seconds_high"], "timed": _ALONE})
        if contest.on_gpu:
            rows.append(row | {"y": with_transfers(contest), "timed": _WHOLE})
    y = alt.Y("y:Q", title="time", **_decades([row["y"] for row in rows], **_SECONDS_AXIS))
    kinds = list(dict.fromkeys(row["timed"] for row in rows))
    legend = alt.Legend(orient="top", direction="vertical", symbolType="stroke") if len(kinds) > 1 else None
    dash = alt.StrokeDash("timed:N", title=None, sort=kinds, legend=legend)
    base = _chart(rows).encode(**shared)
    layers = [
        base.mark_line().encode(y=y, strokeDash=dash),
        base.mark_point(filled=True, opacity=1).encode(y=y),
        base.mark_rule(clip=True).encode(y="low:Q", y2="high:Q"),
    ]
    return alt.layer(*layers).properties(width=_WIDTH, height=320)


def _axes(results: Results, contest: Contest) -> Any:
    rows, order = [], []
    for effect in effects(contest, results.tuning_axes):
        order.append(effect.axis)
        values = list(effect.best_with.items())
        for value, row in (
            values if len(values) <= _MOST_VALUES else [*values[: _MOST_VALUES - 1], values[-1]]
        ):
            ratio = row["seconds"] / contest.best["seconds"]
            text = ", ".join(
                filter(None, [words.seconds(row["seconds"]), f"{ratio:.2f}×", words.throughput(row)])
            )
            label = f"{effect.axis} = {words.value(value)}"
            rows.append({"label": label, "axis": effect.axis, "x": row["seconds"], "text": text})
    colour = alt.Color("axis:N", scale=alt.Scale(domain=order, range=COLOURS), legend=None)
    return _bars(rows, colour) if rows else None


def _registers(results: Results, contest: Contest) -> Any:
    found = departures(contest, results.tuning_axes)[:_MOST_VALUES]
    shown = {row["point_id"]: row for each in found for row in (each.clean, each.row)}
    rows = [
        {
            "label": words.variant(results, row),
            "placement": placement(row),
            "x": row["seconds"],
            "text": f"{words.seconds(row['seconds'])}: {words.resources(row)}",
        }
        for row in sorted(shown.values(), key=lambda row: row["seconds"])
    ]
    return _bars(rows, _colour("placement", ["registers", "local array", "spills"])) if rows else None


def _bars(rows: list[dict[str, Any]], colour: alt.Color) -> Any:
    base = _chart(rows).encode(
        x=alt.X("x:Q", title="time", axis=alt.Axis(tickCount=5, labelSeparation=8, **_SECONDS_AXIS)),
        y=alt.Y("label:N", title=None, sort=None, axis=alt.Axis(labelLimit=260)),
    )
    bars = base.mark_bar().encode(color=colour) + base.mark_text(align="left", dx=5).encode(text="text:N")
    return bars.properties(width=_WIDTH - 220)


def _costs(results: Results) -> Any:
    rows = [
        {"device": words.place(results, contest), "phase": phase, "x": cost, "text": words.seconds(cost)}
        for name, phase in _PHASES.items()
        for contest in results.focus
        if (cost := contest.best_end_to_end[name]) > 0 and (contest.on_gpu or name != "fetch_seconds")
    ]
    devices = [words.place(results, contest) for contest in results.focus]
    base = _chart(rows).encode(
        x=alt.X("x:Q", title="time", **_decades([row["x"] for row in rows], **_SECONDS_AXIS)),
        y=alt.Y(
            "phase:N", title=None, sort=None, axis=alt.Axis(grid=True, tickBand="extent", labelLimit=260)
        ),
        yOffset=alt.YOffset("device:N", sort=devices),
    )
    points = base.mark_point(filled=True, size=90, opacity=1).encode(color=_colour("device", devices))
    labelled = points + base.mark_text(align="left", dx=9).encode(text="text:N")
    return labelled.properties(width=_WIDTH - 120, height=alt.Step(20))
