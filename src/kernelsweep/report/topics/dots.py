"""Points of a study, as the dots of a plot."""

import math
from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.tracks import Landmark
from kernelsweep.report import words
from kernelsweep.report.charts.plots import Dot


def measured(row: Row) -> str:
    low, high = words.seconds(row["seconds_low"]), words.seconds(row["seconds_high"])
    time = words.seconds(row["seconds"]) + (f" ({low} to {high})" if low else "")
    return ", ".join(filter(None, [time, words.throughput(row), words.quantity(row["bandwidth"], "B/s")]))


def dot(results: Results, row: Row, x: float, group: str = "", variable: str = "seconds", **more: Any) -> Dot:
    """The time and the rates get error bars."""
    y = row[variable]
    fields: dict[str, Any] = {
        "x": x,
        "y": y,
        "group": group,
        "what": words.point(results, row),
        "detail": measured(row),
    }
    if variable == "seconds":
        fields |= {"low": row["seconds_low"], "high": row["seconds_high"]}
    elif variable in ("throughput", "bandwidth") and row["seconds_low"] > 0:
        fields |= {
            "low": y * row["seconds"] / row["seconds_high"],
            "high": y * row["seconds"] / row["seconds_low"],
        }
    return Dot(**(fields | more))


def landmark(found: Landmark) -> str:
    if found.cache is None:
        return "the device fills"
    return f"the data passes the {found.cache} cache's {words.quantity(found.size, 'B')}"


def beside(axis: str, landmarks: list[Landmark], places: list[float]) -> str:
    """The two landmarks that are nearest to these places, in their order."""
    nearest = (
        sorted(landmarks, key=lambda each: min(abs(math.log(each.at / at)) for at in places if at > 0))[:2]
        if max(places) > 0
        else []
    )
    told = words.listed(
        f"{landmark(each)} at {axis} ≈ {words.size(each.at)}" for each in landmarks if each in nearest
    )
    return f". For comparison, {told}" if told else ""


def uprights(landmarks: list[Landmark], prefix: str = "") -> list[tuple[float, str]]:
    return [
        (each.at, prefix + (f"{each.cache} cache" if each.cache else "device full")) for each in landmarks
    ]
