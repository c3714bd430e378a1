"""Heat maps."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import altair as alt

from kernelsweep.report.charts.scales import LINES, TOOLTIP, WIDTH, chart_of, distinct

MOST_COLUMNS, MOST_ROWS = 14, 16


@dataclass(frozen=True)
class Cell:
    column: int
    row: int
    ratio: float  # Gives the colour; 1 is the lightest.
    text: str
    what: str
    detail: str


def heat_map(
    cells: list[Cell], columns: list[str], rows: list[str], axes: tuple[str, str] | None = None
) -> Any:
    """`cells` name their column and row by position. Without two `axes`, it is a shaded table."""
    titles = axes or (None, None)
    width = min(WIDTH // len(columns), max(84, 7 * min(max(map(len, columns)), 22)))
    across, down = distinct(columns, max(width // 6, 9)), distinct(rows)
    # At least up to 1.5, so that noise stays pale.
    top = max([1.5, *(cell.ratio for cell in cells)])
    values = [
        asdict(cell)
        | {
            "column": across[cell.column],
            "row": down[cell.row],
            "dark": math.log(cell.ratio) > 0.62 * math.log(top),
        }
        for cell in cells
    ]
    bare: dict[str, Any] = {
        "labelExpr": LINES,
        "labelLimit": 340,
        "ticks": False,
        "domain": False,
    }
    # A label's further lines go downwards, so it starts higher by their height.
    lift = 0 if axes else 13 * max(column.count("\n") for column in across)
    base = chart_of(values).encode(
        x=alt.X(
            "column:N",
            title=titles[0],
            scale=alt.Scale(domain=across),
            axis=alt.Axis(labelAngle=0, labelPadding=5 + lift, orient="bottom" if axes else "top", **bare),
        ),
        y=alt.Y(
            "row:N", title=titles[1], scale=alt.Scale(domain=down), axis=alt.Axis(labelPadding=5, **bare)
        ),
        tooltip=TOOLTIP,
    )
    # One hue, from light to dark: it reads without colour vision, and in grey.
    scale = alt.Scale(
        type="log", domain=[1, top], range=["#f3f8fc", "#08457e"], interpolate="lab", nice=False
    )
    key = alt.Legend(
        values=[1, math.sqrt(top), top], labelExpr="format(datum.value, ',.3~r') + '×'", gradientLength=60
    )
    paint = alt.Color(
        "ratio:Q", title=["time over", "the fastest's"], scale=scale, legend=key if axes else None
    )
    ink = alt.when(alt.datum.dark).then(alt.value("white")).otherwise(alt.value("black"))
    layers = base.mark_rect(stroke="white").encode(color=paint) + base.mark_text().encode(
        text="text:N", color=ink
    )
    return layers.properties(
        width=alt.Step(width), height=alt.Step(28 + 13 * max(row.count("\n") for row in down))
    )
