"""Series against two numeric axes, with lines to compare them with."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import altair as alt

from kernelsweep.report.charts.scales import COLOURS, GREY, TOOLTIP, WIDTH, Scale, chart_of, colour

MOST_SERIES = len(COLOURS)
MOST_DOTS = 120  # Of one series.

_SHAPES = [
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "triangle-down",
    "cross",
    "triangle-left",
    "triangle-right",
]


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    group: str
    what: str
    detail: str
    low: float = math.nan
    high: float = math.nan
    joined: bool = True
    dashed: bool = False
    text: str = ""


@dataclass(frozen=True)
class Guide:
    """A grey line through these points, labelled at its end."""

    label: str
    points: Sequence[tuple[float, float]]


def thinned(items: Sequence[Any], most: int = MOST_DOTS) -> list[Any]:
    """Evenly chosen, with both ends."""
    if len(items) <= most:
        return list(items)
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]


def plot(
    dots: list[Dot],
    x: Scale,
    y: Scale,
    guides: Sequence[Guide] = (),
    uprights: Sequence[tuple[float, str]] = (),
    colours: dict[str, str] | None = None,
    size: tuple[int, int] = (WIDTH, 300),
    legend: bool = True,
    name: str = "plot",
) -> Any:
    """`uprights` are labelled vertical lines. Plots in one figure need a `name` each."""
    rows: list[dict[str, Any]] = [asdict(dot) | {"group": f"{dot.group} "} for dot in dots]
    for row in rows:
        if y.log and not row["low"] > 0:
            row["low"] = row["high"] = math.nan
    corners = [point for guide in guides for point in guide.points]
    xs = [dot.x for dot in dots] + [
        at for at, _ in (*(() if x.ticks_at_values else corners), *(() if x.ticks_at_values else uprights))
    ]
    ys = [row[name] for row in rows for name in ("y", "low", "high")] + [height for _, height in corners]
    across, up = x.encode(alt.X, "x", xs), y.encode(alt.Y, "y", ys, headroom=2.5)
    present = list(dict.fromkeys(dot.group for dot in dots))
    groups = [f"{group} " for group in present]
    paint = colour(groups, [colours[group] for group in present] if colours else COLOURS, size[0])
    paint = paint if legend else paint.legend(None)
    shape = alt.Shape(
        "group:N", title=None, scale=alt.Scale(domain=groups, range=_SHAPES), legend=paint["legend"]
    )

    chosen = alt.selection_point(name=f"{name}_chosen", fields=["group"], bind="legend")
    zoom = alt.selection_interval(name=f"{name}_zoom", bind="scales", zoom="wheel![event.shiftKey]")
    base = chart_of(rows).encode(x=across, y=up)
    series = base.encode(color=paint, opacity=alt.when(chosen).then(alt.value(1)).otherwise(alt.value(0.12)))
    layers = [layer for guide in guides for layer in _guide(guide)] + _uprights(uprights)
    for dashed in {dot.dashed for dot in dots if dot.joined}:
        line = series.mark_line(clip=True, strokeDash=[5, 3] if dashed else [1, 0])
        layers.append(
            line.encode(color=paint.copy().legend(None)).transform_filter(
                f"datum.joined && {'' if dashed else '!'}datum.dashed"
            )
        )
    if any(row["low"] == row["low"] for row in rows):
        layers.append(
            series.mark_rule(clip=True).encode(y="low:Q", y2="high:Q", color=paint.copy().legend(None))
        )
    points = series.mark_point(filled=True, size=55, clip=True).encode(shape=shape, tooltip=TOOLTIP)
    layers.append(points.add_params(chosen, zoom))
    if any(dot.text for dot in dots):
        layers.append(base.mark_text(align="left", dx=8, dy=-8).encode(text="text:N"))
    chart = alt.layer(*layers).resolve_scale(color="independent", shape="independent")
    return chart.properties(width=size[0], height=size[1])


def _guide(guide: Guide) -> list[Any]:
    rows = [{"x": x, "y": y, "text": guide.label} for x, y in guide.points]
    line = chart_of(rows).mark_line(color=GREY, strokeDash=[2, 3], strokeWidth=1.2, clip=True)
    label = chart_of(rows[-1:]).mark_text(color=GREY, align="right", dx=-8, dy=-7).encode(text="text:N")
    return [layer.encode(x="x:Q", y="y:Q") for layer in (line, label)]


def _uprights(uprights: Sequence[tuple[float, str]]) -> list[Any]:
    base = chart_of({"x": x, "text": text} for x, text in uprights).encode(x="x:Q")
    label = base.mark_text(color=GREY, angle=270, align="right", baseline="bottom", dx=-4, dy=-2)
    rule = base.mark_rule(color=GREY, strokeDash=[2, 3], clip=True)
    return [rule, label.encode(y=alt.value(0), text="text:N")] if uprights else []
