"""The content of `best.json`."""

import math
from typing import Any

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.results import Results, model

_FIGURES = ("seconds", "seconds_low", "seconds_high", "rematch_seconds", "throughput", "bandwidth", "error")


def winners(results: Results) -> dict[str, Any]:
    return {
        "study": results.name,
        "kernel": results.attributes["kernel"],
        "max_error": results.question.max_error,
        "best": [_entry(results, contest) for contest in results.contests],
        "too_inexact": [_place(results, contest) for contest in results.too_inexact],
    }


def _place(results: Results, contest: Contest) -> dict[str, Any]:
    return {
        "problem": results.typed(contest.problem),
        "target": contest.target,
        "backend": contest.measured[0]["backend"],
        "device": model(contest.device),
        "versions": contest.measured[0]["versions"],
        "outdated": (contest.target, contest.device) in results.outdated,
    }


def _entry(results: Results, contest: Contest) -> dict[str, Any]:
    best, baseline = contest.best, contest.timed_baseline
    return _place(results, contest) | {
        "focus": contest in results.focus,
        "settings": results.settings(best),
        "status": best["status"],
        **{name: best[name] if math.isfinite(best[name]) else None for name in _FIGURES},
        "baseline": results.settings(baseline) if baseline else None,
        "gain": contest.gain,
        "ties": [results.settings(row) for row in contest.ties],
    }
