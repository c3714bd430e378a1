"""Figures as Vega-Lite specifications, as SVG, and the script that draws them in a browser."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from kernelsweep.files import write_text
from kernelsweep.report.parts import Figure

_VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])

_MARK = "<!-- kernelsweep -->"
_FONT = "Helvetica, Arial, sans-serif"
_STYLE = {
    "font": _FONT,
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "gridColor": "#ececec", "titlePadding": 8},
    "legend": {"labelFontSize": 11},
}


def specification(figure: Figure) -> dict[str, Any]:
    with alt.utils.schemapi.debug_mode(False):  # Validating each part as it is made takes most of the time.
        drawn: dict[str, Any] = figure.draw().to_dict(validate=False)
    return drawn | {"config": _STYLE, "description": figure.title}


@contextmanager
def bundling() -> Iterator[Callable[[], str]]:
    """Yields a function that gives the script. It takes as long as the figures, so a process makes it."""
    bundle = f"vl_convert.javascript_bundle(vl_version={_VEGA_LITE!r})"
    code = f"import sys, vl_convert; sys.stdout.buffer.write({bundle}.encode())"
    with subprocess.Popen([sys.executable, "-P", "-c", code], stdout=subprocess.PIPE) as process:

        def script() -> str:
            text = process.communicate()[0].decode()
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
            return text

        try:
            yield script
        finally:
            process.kill()


def write_svgs(specifications: dict[str, dict[str, Any]], folder: Path) -> dict[str, str]:
    """Removes the figures of an earlier report, but no other file: the folder may be a user's own."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*.svg"):
        if path.stem not in specifications and path.read_bytes().endswith(_MARK.encode()):
            path.unlink()
    drawn = {
        name: vl_convert.vegalite_to_svg(each, vl_version=_VEGA_LITE) for name, each in specifications.items()
    }
    for name, svg in drawn.items():
        write_text(folder / f"{name}.svg", svg + _MARK)
    return drawn
