"""The pairs of variants whose difference a report tries to explain."""

from kernelsweep.analysis.causes import from_compiler
from kernelsweep.analysis.contest import Contest, Contrast
from kernelsweep.analysis.effects import effects, plainest
from kernelsweep.analysis.registers import departures, placement
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import is_tie

_AXES = 3
_MOST_PROFILED = 16
_WORTH_EXPLAINING = 1.05


def contrasts(results: Results, contest: Contest) -> list[Contrast]:
    """The best beside the baseline and each main axis's worst value, and the cost of local memory."""
    axes = results.varied_tuning
    main = [
        effect
        for effect in effects(contest, axes)
        if effect.losers and effect.axis not in contest.question.allocating
    ]
    slow = [plainest(contest, effect.worst, effect.axis, axes) for effect in main[:_AXES]]
    slow += filter(None, [contest.timed_baseline])
    pairs = [Contrast(row, contest.best) for row in slow]
    local = departures(contest, axes)
    for kind in ("local array", "spills"):
        if not any(placement(row) == kind for row in slow):
            pairs += [pair for pair in local if placement(pair.slow) == kind and any(from_compiler(pair))][:1]
    clear = (pair for pair in pairs if pair.ratio >= _WORTH_EXPLAINING and not is_tie(pair.fast, pair.slow))
    return list(dict.fromkeys(clear))


def contrasted(contest: Contest, pairs: list[Contrast]) -> list[Row]:
    """The best, the baseline, and both variants of each pair; and then the rest, if the study asks."""
    baseline = filter(None, [contest.timed_baseline])
    paired = (row for pair in pairs for row in (pair.fast, pair.slow))
    rest = contest.measured[:_MOST_PROFILED] if contest.question.counters == "all" else []
    return list(dict.fromkeys([contest.best, *baseline, *paired, *rest]))


def worth_profiling(results: Results, target: str) -> list[Row]:
    focus = [contest for contest in results.focus if contest.target == target]
    rows = [row for contest in focus for row in contrasted(contest, contrasts(results, contest))]
    return rows or [contest.measured[0] for contest in results.too_inexact if contest.target == target][:1]
