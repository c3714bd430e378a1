"""A labelled row for each thing, with a bar or a dot."""

import math
from dataclasses import asdict, dataclass

from kernelsweep.report.charts.scales import COLOURS, LINES, Scale, colour, distinct
from kernelsweep.report.charts.spec import TEXT, TOOLTIP, Spec, data, label, layer, number

_WIDTH = 430


@dataclass(frozen=True)
class Entry:
    label: str
    x: float
    text: str
    group: str = ""
    what: str = ""
    low: float = math.nan
    high: float = math.nan


def rows_chart(
    entries: list[Entry], scale: Scale, colours: dict[str, str] | None = None, dots: bool = False
) -> Spec:
    """`colours` gives each group's. A logarithmic scale has no zero for a bar, so it gets dots."""
    labels = distinct(entry.label for entry in entries)
    rows = [
        asdict(entry)
        | {
            "label": own,
            "group": f"{entry.group} ",
            "what": entry.what or entry.label,
            "detail": entry.text,
            "end": max(entry.x, entry.high),
        }
        for entry, own in zip(entries, labels, strict=True)
    ]
    present = dict.fromkeys(entry.group for entry in entries)
    colours = colours or {group: COLOURS[i % len(COLOURS)] for i, group in enumerate(present)}
    groups = [group for group in colours if group in present]
    paint = colour([f"{group} " for group in groups], [colours[group] for group in groups])
    axis: Spec = {"labelExpr": LINES, "labelLimit": 340, "labelBaseline": "middle", "labelPadding": 6}
    axis |= {"labelOffset": {"expr": f"-6.5 * (length({LINES}) - 1)"}, "ticks": False, "grid": dots}
    x = scale.encode("x", (value for entry in entries for value in (entry.x, entry.low, entry.high)))
    looks: Spec = {"filled": True, "size": 80, "opacity": 1} if dots else {"height": 15}
    layers = [
        layer("point" if dots else "bar", {"x": x, "color": paint}, **looks),
        layer("rule", {"x": number("low"), "x2": {"field": "high"}}, color="black", strokeWidth=1.2),
        layer("text", {"x": number("end")} | TEXT, align="left", dx=9 if dots else 5),
    ]
    if all(math.isnan(entry.low) for entry in entries):
        del layers[1]
    shared = {"y": label("label", title=None, sort=labels, axis=axis), **TOOLTIP}
    step = 21 + 13 * max(each.count("\n") for each in labels)
    return data(rows) | {"encoding": shared, "layer": layers, "width": _WIDTH, "height": {"step": step}}
