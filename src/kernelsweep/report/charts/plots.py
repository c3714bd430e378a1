"""Series against two numeric axes, with lines to compare them with."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from kernelsweep.report.charts.scales import COLOURS, GREY, WIDTH, Scale, colour
from kernelsweep.report.charts.spec import TEXT, TOOLTIP, Spec, data, layer, number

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
) -> Spec:
    """`uprights` are labelled vertical lines. Plots in one figure need a `name` each."""
    rows: list[dict[str, Any]] = [asdict(dot) | {"group": f"{dot.group} "} for dot in dots]
    for row in rows:
        if y.log and not row["low"] > 0:
            row["low"] = row["high"] = math.nan
    corners = [point for guide in guides for point in guide.points]
    xs = [dot.x for dot in dots] + [at for at, _ in (*corners, *uprights) if not x.ticks_at_values]
    ys = [row[name] for row in rows for name in ("y", "low", "high")] + [height for _, height in corners]
    place = {"x": x.encode("x", xs), "y": y.encode("y", ys, headroom=2.5)}
    present = list(dict.fromkeys(dot.group for dot in dots))
    groups = [f"{group} " for group in present]
    paint = colour(groups, [colours[group] for group in present] if colours else COLOURS, size[0])
    faded = {"condition": {"param": f"{name}_chosen", "value": 1}, "value": 0.12}
    series = place | {"color": paint | {"legend": None}, "opacity": faded}

    layers = [each for guide in guides for each in _guide(guide)] + _uprights(uprights)
    for dashed in {dot.dashed for dot in dots if dot.joined}:
        only = {"transform": [{"filter": f"datum.joined && {'' if dashed else '!'}datum.dashed"}]}
        layers.append(layer("line", series, clip=True, strokeDash=[5, 3] if dashed else [1, 0]) | only)
    if any(row["low"] == row["low"] for row in rows):
        layers.append(layer("rule", series | {"y": number("low"), "y2": {"field": "high"}}, clip=True))
    paint = paint if legend else series["color"]
    marked = (
        series | TOOLTIP | {"color": paint, "shape": paint | {"scale": {"domain": groups, "range": _SHAPES}}}
    )
    layers.append(layer("point", marked, filled=True, size=55, clip=True) | {"params": _controls(name)})
    if any(dot.text for dot in dots):
        layers.append(layer("text", place | TEXT, align="left", dx=8, dy=-8))
    apart = {"scale": {"color": "independent", "shape": "independent"}}
    return data(rows) | {"layer": layers, "resolve": apart, "width": size[0], "height": size[1]}


def _controls(name: str) -> list[Spec]:
    """A click on the legend picks a series. The wheel zooms only with Shift, so that the page scrolls."""
    zoom = {"type": "interval", "encodings": ["x", "y"], "zoom": "wheel![event.shiftKey]"}
    return [
        {"name": f"{name}_chosen", "select": {"type": "point", "fields": ["group"]}, "bind": "legend"},
        {"name": f"{name}_zoom", "select": zoom, "bind": "scales"},
    ]


def _guide(guide: Guide) -> list[Spec]:
    rows = [{"x": x, "y": y, "text": guide.label} for x, y in guide.points]
    place = {"x": number("x"), "y": number("y")}
    return [
        data(rows) | layer("line", place, color=GREY, strokeDash=[2, 3], strokeWidth=1.2, clip=True),
        data(rows[-1:]) | layer("text", place | TEXT, color=GREY, align="right", dx=-8, dy=-7),
    ]


def _uprights(uprights: Sequence[tuple[float, str]]) -> list[Spec]:
    rows, place = data({"x": x, "text": text} for x, text in uprights), {"x": number("x")}
    rule = layer("rule", place, color=GREY, strokeDash=[2, 3], clip=True)
    at_top = place | TEXT | {"y": {"value": 0}}
    text = layer("text", at_top, color=GREY, angle=270, align="right", baseline="bottom", dx=-4, dy=-2)
    return [rows | rule, rows | text] if uprights else []
