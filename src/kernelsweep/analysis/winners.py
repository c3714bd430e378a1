"""The content of `best.json`."""

import math
from typing import Any

from kernelsweep.analysis.results import Results

_FIGURES = ("seconds", "seconds_low", "seconds_high", "throughput", "bandwidth", "error")


def winners(results: Results) -> dict[str, Any]:
    best = [
        {
            "problem": contest.problem,
            "target": contest.target,
            "device": contest.device,
            "settings": results.settings(contest.best),
            "status": contest.best["status"],
            **{name: contest.best[name] if math.isfinite(contest.best[name]) else None for name in _FIGURES},
            "ties": [results.settings(row) for row in contest.ties],
        }
        for contest in results.contests
    ]
    return {"study": results.name, "kernel": results.attributes["kernel"], "best": best}
