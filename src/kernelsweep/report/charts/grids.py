"""Heat maps."""

import math
from dataclasses import asdict, dataclass

from kernelsweep.report.charts.scales import LINES, WIDTH, distinct
from kernelsweep.report.charts.spec import TEXT, TOOLTIP, Spec, data, label, layer, number

MOST_COLUMNS, MOST_ROWS = 14, 16

_SHADES = ["#f3f8fc", "#08457e"]
_TIMES = "format(datum.value, ',.3~r') + '×'"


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
) -> Spec:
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
    bare = {"labelExpr": LINES, "labelLimit": 340, "labelPadding": 5, "ticks": False, "domain": False}
    heads = bare | {"labelAngle": 0}
    if not axes:  # A label's further lines go downwards, so it starts higher by their height.
        heads |= {"orient": "top", "labelPadding": 5 + 13 * max(column.count("\n") for column in across)}
    shared = {
        "x": label("column", title=titles[0], scale={"domain": across}, axis=heads),
        "y": label("row", title=titles[1], scale={"domain": down}, axis=bare),
        **TOOLTIP,
    }
    # One hue, from light to dark: it reads without colour vision, and in grey.
    scale = {"type": "log", "domain": [1, top], "nice": False, "range": _SHADES, "interpolate": "lab"}
    key = {"values": [1, math.sqrt(top), top], "labelExpr": _TIMES, "gradientLength": 60}
    paint = number("ratio", title=["time over", "the fastest's"], scale=scale, legend=key if axes else None)
    ink = {"condition": {"test": "datum.dark", "value": "white"}, "value": "black"}
    layers = [layer("rect", {"color": paint}, stroke="white"), layer("text", TEXT | {"color": ink})]
    height = 28 + 13 * max(row.count("\n") for row in down)
    return data(values) | {
        "encoding": shared,
        "layer": layers,
        "width": {"step": width},
        "height": {"step": height},
    }
