"""A labelled row for each thing, with a bar or a dot."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import altair as alt

from kernelsweep.report.charts.scales import COLOURS, LINES, TOOLTIP, Scale, chart_of, colour, distinct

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
) -> Any:
    """`colours` gives each group's. A logarithmic scale has no zero for a bar, so it gets dots."""
    labels = distinct(entry.label for entry in entries)
    rows = [
        asdict(entry)
        | {
            "label": label,
            "group": f"{entry.group} ",
            "what": entry.what or entry.label,
            "detail": entry.text,
            "end": max(entry.x, entry.high),
        }
        for entry, label in zip(entries, labels, strict=True)
    ]
    present = dict.fromkeys(entry.group for entry in entries)
    colours = colours or {group: COLOURS[i % len(COLOURS)] for i, group in enumerate(present)}
    groups = [group for group in colours if group in present]
    paint = colour([f"{group} " for group in groups], [colours[group] for group in groups])
    axis = alt.Axis(
        labelExpr=LINES, labelLimit=340, labelBaseline="middle", ticks=False, labelPadding=6, grid=dots
    )
    lines = max(label.count("\n") for label in labels)
    axis.labelOffset = alt.ExprRef("-6.5 * (length(split(datum.label, '\\n')) - 1)")
    base = chart_of(rows).encode(y=alt.Y("label:N", title=None, sort=labels, axis=axis), tooltip=TOOLTIP)
    x = scale.encode(alt.X, "x", (value for entry in entries for value in (entry.x, entry.low, entry.high)))
    marks = base.mark_point(filled=True, size=80, opacity=1) if dots else base.mark_bar(height=15)
    layers = [
        marks.encode(x=x, color=paint),
        base.mark_rule(color="black", strokeWidth=1.2).encode(x="low:Q", x2="high:Q"),
        base.mark_text(align="left", dx=9 if dots else 5).encode(x="end:Q", text="text:N"),
    ]
    if all(math.isnan(entry.low) for entry in entries):
        del layers[1]
    return alt.layer(*layers).properties(width=_WIDTH, height=alt.Step(21 + 13 * lines))
