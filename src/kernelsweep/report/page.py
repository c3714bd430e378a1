"""`report.html`, which needs no other file, and the figures beside it."""

from itertools import islice
from pathlib import Path
from typing import Any

import vl_convert
from markupsafe import Markup

from kernelsweep.analysis.results import Results
from kernelsweep.files import write_text
from kernelsweep.report import words
from kernelsweep.report.charts import figures
from kernelsweep.report.findings import findings, tally
from kernelsweep.report.render import render
from kernelsweep.variables import USABLE

MOST_ROWS = 200
_STYLE = {
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "gridColor": "#e8e8e8"},
}


def write_report(results: Results, path: Path) -> None:
    drawn = []
    (path.parent / "figures").mkdir(exist_ok=True)
    for figure in figures(results):
        svg = vl_convert.vegalite_to_svg(figure.chart.to_dict(validate=False) | {"config": _STYLE})
        write_text(path.parent / "figures" / f"{figure.name}.svg", svg)
        drawn.append((figure, Markup(svg)))  # Vega has escaped the text in it.
    page = render(
        "report.html",
        results=results,
        words=words,
        tally=tally(results),
        findings=findings(results),
        figures=drawn,
        failures=_failures(results),
        machines=_machines(results),
        fixed=words.pairs(results.fixed),
        most_rows=MOST_ROWS,
    )
    write_text(path, page)


def _failures(results: Results) -> list[dict[str, Any]]:
    """The points without a usable time, with those that share a message together."""
    failed = results.table[~results.table.status.isin(USABLE)]
    return [
        {
            "status": status,
            "message": message,
            "count": len(rows),
            "points": [
                words.pairs({name: row[name] for name in ("target", *results.varying)})
                for row in rows.head(3).to_dict("records")
            ],
        }
        for (status, message), rows in islice(failed.groupby(["status", "message"]), MOST_ROWS)
    ]


def _machines(results: Results) -> list[dict[str, Any]]:
    measured = results.table[results.table.status != "pending"]
    return [
        {
            "first": rows.iloc[0],
            "count": len(rows),
            "hosts": sorted(set(rows.host)),
            "start": rows.measured_at.min(),
            "end": rows.measured_at.max(),
            "timers": sorted(
                {
                    f"{timer}, {cache} cache"
                    for timer, cache in zip(rows.timer, rows.cache, strict=True)
                    if timer
                }
            ),
            "throttled": int((rows.throttling != "").sum()),
        }
        for _, rows in measured.groupby(
            ["target", "device", "versions", "ceiling_read"], sort=False, dropna=False
        )
    ]
