"""A search's rounds, each chosen from what the last ones measured."""

from collections.abc import Iterator, Mapping
from operator import itemgetter

from kernelsweep.study.identity import Point
from kernelsweep.study.leaders import Stored
from kernelsweep.study.question import Question
from kernelsweep.study.search import Searches
from kernelsweep.study.surrogate import ROUND, propose
from kernelsweep.variables import USABLE


def rounds(
    searches: Searches, question: Question, tried: list[Point], stored: Mapping[str, Stored]
) -> Iterator[list[Point]]:
    """Each round's points, which join `tried`. They must be in `stored` before the next is asked for."""
    assert searches.study.search
    (goal,), seed = searches.goals, searches.study.search.seed
    lattice, spread = searches.lattice.holding(goal.held), iter(searches.spread(goal.held))
    while (left := goal.count - len(tried)) > 0:
        speeds = _speeds([stored[point.id] for point in tried], question)
        values = [{name: point.axes[name] for name in searches.identity.axes} for point in tried]
        if not (proposed := propose(lattice, spread, values, speeds, min(left, ROUND), seed)):
            return
        yield (points := list(map(searches.identity.point, proposed)))
        tried += points


def _speeds(records: list[Stored], question: Question) -> list[float]:
    """Over the best on the same device model, since an earlier job may have had another."""
    rates = [1 / r.seconds if r.status in USABLE and question.admits(r.error) else 0 for r in records]
    best = {
        record.device: rate for rate, record in sorted(zip(rates, records, strict=True), key=itemgetter(0))
    }
    return [rate and rate / best[record.device] for rate, record in zip(rates, records, strict=True)]
