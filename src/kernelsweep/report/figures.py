"""A figure as a Vega-Lite specification, and as SVG."""

from pathlib import Path
from typing import Any

import vl_convert

from kernelsweep.files import write_text
from kernelsweep.report.parts import Figure

_MARK = "<!-- kernelsweep -->"
_FONT = "Helvetica, Arial, sans-serif"
_STYLE = {
    "font": _FONT,
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "gridColor": "#ececec", "titlePadding": 8},
    "legend": {"labelFontSize": 11},
}


def specification(figure: Figure) -> dict[str, Any]:
    return figure.draw() | {"config": _STYLE, "description": figure.title}


def write_svgs(specifications: dict[str, dict[str, Any]], folder: Path) -> dict[str, str]:
    """Removes the figures of an earlier report, but no other file: the folder may be a user's own."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*.svg"):
        if path.stem not in specifications and path.read_bytes().endswith(_MARK.encode()):
            path.unlink()
    drawn = {name: vl_convert.vegalite_to_svg(each) for name, each in specifications.items()}
    for name, svg in drawn.items():
        write_text(folder / f"{name}.svg", svg + _MARK)
    return drawn
