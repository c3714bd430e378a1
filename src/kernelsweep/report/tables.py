"""The page's tables: every point, the failures, and the machines."""

import base64
import gzip
import json
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.report import words
from kernelsweep.variables import METRIC_PREFIX, USABLE

MOST_POINTS = 100_000
MOST_GROUPS = 50
_MOST_BYTES = 4_000_000
_FIGURES = (
    "seconds",
    "throughput",
    "bandwidth",
    "error",
    "registers",
    "local_bytes",
    "spill_bytes",
    "occupancy",
)


def points(results: Results) -> dict[str, Any]:
    """For the page's script, compressed. Where all cannot fit, each problem's fastest variants stay."""
    standing = np.full(len(results.table), np.inf)
    verdicts = np.full(len(standing), "", object)
    for contest in results.contests:
        for row in contest.rows:
            standing[row.position] = row.time / contest.best.time
        for row in contest.ties:
            verdicts[row.position] = "tie"
        verdicts[contest.best.position] = "best"
    # The winners first, and before them all the findings' own problem.
    later = np.ones(len(standing))
    later[[row.position for contest in results.focus for row in contest.rows]] = 0
    count = min(len(standing), MOST_POINTS)
    while True:
        kept = np.argsort(standing, kind="stable")[:count]
        kept = kept[np.argsort(later[kept], kind="stable")]
        columns = _columns(results, results.table.iloc[kept], verdicts[kept], standing[kept])
        packed = base64.b64encode(gzip.compress(json.dumps(columns).encode(), 4, mtime=0)).decode()
        if len(packed) <= _MOST_BYTES:
            return {"packed": packed, "count": count}
        count = int(0.9 * count * _MOST_BYTES / len(packed))


def _columns(
    results: Results, rows: pd.DataFrame, verdicts: np.ndarray, standing: np.ndarray
) -> list[dict[str, Any]]:
    labels = ["target", *["device"] * results.mixes_devices, *results.varying, "status"]
    columns = [_labels(name, rows[name]) for name in labels]
    columns += [_labels("rank", pd.Series(verdicts)), _numbers("over the best", standing, "×")]
    metrics = [
        name
        for name in map(str, results.table)
        if name.startswith(METRIC_PREFIX) and name in results.dataset.data_vars
    ]
    for name in (*_FIGURES, *metrics[:8]):
        if rows[name].notna().any():
            units = results.dataset[name].attrs["units"]
            columns.append(_numbers(name, rows[name].to_numpy(), words.unit(units)))
        if name == "seconds":
            columns.append(
                _numbers("±", ((rows.seconds_high - rows.seconds_low) / rows.seconds * 50).to_numpy(), "%")
            )
    return columns


def _labels(name: str, values: pd.Series) -> dict[str, Any]:
    """Each text once, in the order that sorting needs."""
    codes, distinct = pd.factorize(values, sort=True)
    texts = [words.value(value) for value in distinct.tolist()]
    return {"name": name, "texts": texts, "values": [None if code < 0 else code for code in codes.tolist()]}


def _numbers(name: str, values: np.ndarray, unit: str) -> dict[str, Any]:
    rounded = [
        float(f"{value:.4g}") if finite else None
        for value, finite in zip(values.tolist(), np.isfinite(values).tolist(), strict=True)
    ]
    return {"name": name, "unit": unit, "values": rounded}


def failures(results: Results) -> tuple[list[dict[str, Any]], int]:
    """The commonest messages of the points without a usable time, and how many messages there are."""
    failed = results.table[~results.table.status.isin(USABLE)]
    groups = sorted(failed.groupby(["status", "message"]).indices.items(), key=lambda group: -len(group[1]))
    shown = [
        {
            "status": status,
            "message": message,
            "count": len(positions),
            "command": failed.solve_command.iloc[positions[0]],
            "points": [
                f"{row['target']}: {words.point(results, row)}"
                for row in (results.rows[i] for i in failed.index[positions[:3]])
            ],
        }
        for (status, message), positions in groups[:MOST_GROUPS]
    ]
    return shown, len(groups)


def machines(results: Results) -> list[dict[str, Any]]:
    measured = results.table[results.table.status != "pending"]
    return [
        {
            "first": rows.loc[rows.ceiling_read.fillna(0).idxmax()],
            "count": len(rows),
            "hosts": words.listed(sorted(set(rows.host)), most=8),
            "start": rows.measured_at.min(),
            "end": rows.measured_at.max(),
            "timers": sorted(
                f"{timer}, {cache} cache" if cache else timer
                for timer, cache in set(zip(rows.timer, rows.cache, strict=True))
                if timer
            ),
            "throttled": int((rows.throttling != "").sum()),
        }
        for _, rows in islice(measured.groupby(["target", "device", "versions"], sort=False), MOST_GROUPS)
    ]
