"""Studies with a known truth, in the form that the store gives them."""

import json
import statistics

import numpy as np

from kernelsweep.analysis.results import Results
from kernelsweep.report.findings import tell
from kernelsweep.store import arrays, dataset
from kernelsweep.variables import ADDENDA, VARIABLES

PROBLEM_AXES = ("size", "shape")
CEILINGS = {"ceiling_read": 1e12, "ceiling_copy": 0.9e12, "ceiling_float32": 2e13, "ceiling_float64": 1e13}
GPU = {
    "timer": "events",
    "backend": "cuda",
    "device": "Card",
    "context_seconds": 0.4,
    "cache_bytes": 4e7,
} | CEILINGS


def record(point_id, seconds, status="ok", at=0, **fields):
    times = {"seconds": seconds, "seconds_low": seconds * 0.999, "seconds_high": seconds * 1.001}
    times |= {
        "sample_seconds": [seconds],
        "first_call_seconds": seconds,
        "setup_seconds": 0,
        "fetch_seconds": 0,
    }
    facts = {"device": "Chip", "backend": "cpu", "cache": "cold", "timer": "host", "host": "n1", "error": 0}
    known = {"ok": times | facts, "unchecked": times | facts | {"error": None}, "pending": {}}.get(
        status, facts
    )
    return {"point_id": point_id, "status": status, "measured_at": 1.8e9 + at} | known | fields


def study_of(points, focus=None, name="s", **question):
    """`points` holds (axes, seconds) or (axes, seconds, fields). The field `rounds` enters a rematch."""
    points = [(axes, seconds, dict(*fields)) for axes, seconds, *fields in points]
    records = [record(str(i), seconds, **fields) for i, (_, seconds, fields) in enumerate(points)]
    for each in records:
        if rounds := each.get("rounds"):
            each |= {
                "rematch_id": "r",
                "rematch_round_seconds": rounds,
                "rematch_seconds": statistics.median(rounds),
            }
    width = max([1, *(len(each.get(name, ())) for each in records for name in ("rounds", "sample_seconds"))])
    study = dataset.from_records(records).drop_vars("sample_seconds")
    for key, variable in (ADDENDA | {"sample_seconds": VARIABLES["sample_seconds"]}).items():
        study[key] = dataset.described(
            variable, arrays.column(variable, [each.get(key) for each in records], width)
        )
    study.attrs |= {"study": name, "kernel": "k", "kernel_digest": "0", "focus": json.dumps(focus or {})}
    study.attrs["question"] = json.dumps(question)
    axes = {
        axis: {
            "role": "problem" if axis in PROBLEM_AXES else "tuning",
            "values": [p[0].get(axis) for p in points],
        }
        for axis in dict.fromkeys(axis for point in points for axis in point[0])
    }
    targets = [each.get("target") or ("gpu" if each.get("backend") == "cuda" else "cpu") for each in records]
    return dataset.label(study, targets, axes)


def results_of(points, **more):
    return Results(study_of(points, **more))


def told(points, **more):
    """Every finding, one on each line."""
    return "\n".join(finding.text for finding in tell(results_of(points, **more)).findings)


def noisy(seconds, rng, noise, count=None):
    return (seconds * np.exp(rng.normal(0, noise, count))).tolist()
