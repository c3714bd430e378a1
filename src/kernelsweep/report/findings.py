"""The study's answer in plain sentences, each computed from the data and tied to its figure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from kernelsweep.analysis.results import Results
from kernelsweep.report import words
from kernelsweep.report.parts import Figure, Finding, Part, Rank
from kernelsweep.report.topics import (
    accuracy,
    axes,
    ceilings,
    chosen,
    gaps,
    growth,
    inside,
    race,
    why,
    winner,
    workers,
)

MOST_LEADING = 7
_DEVICES_IN_FULL = 3
_MOST_DEVICES = 12


@dataclass(frozen=True)
class Story:
    tally: str
    leading: list[Finding]
    further: list[Finding]
    figures: list[Figure]
    mistakes: list[str]  # The kernel's commonest faults in full, and the commands that show them.

    @property
    def findings(self) -> list[Finding]:
        return self.leading + self.further

    def summary(self) -> dict[str, Any]:
        """For the terminal and the index."""
        return {
            "tally": self.tally,
            "findings": [finding.text for finding in self.leading],
            "alarms": sum(finding.rank == Rank.ALARM for finding in self.leading),
            "further": len(self.further),
            "mistakes": self.mistakes,
        }


def tell(results: Results) -> Story:
    parts = list(_parts(results))
    findings = sorted((part for part in parts if isinstance(part, Finding)), key=lambda finding: finding.rank)
    count = min(MOST_LEADING, sum(finding.rank < Rank.DETAIL for finding in findings))
    counts = ", ".join(f"{count:,} {status}" for status, count in results.counts.items())
    tally = f"{words.plural(len(results.table), 'point')}: {counts}"
    figures = [part for part in parts if isinstance(part, Figure)]
    return Story(tally, findings[:count], findings[count:], figures, gaps.mistakes(results))


def _parts(results: Results) -> Iterator[Part]:
    """In the order of the page. Past the first device, only the winner competes for the lead."""
    yield from chosen.parts(results)
    # In a part of a grid, no axis varies with the others at their best, and each problem has other variants.
    topics = (inside, accuracy, ceilings) if results.is_partial else (axes, why, inside, accuracy, ceilings)
    scattered = results.is_partial and results.question.sample and results.varied_tuning
    for number, contest in enumerate(results.focus[:_MOST_DEVICES], 1):
        for part in winner.parts(results, contest, number):
            yield part if number <= _DEVICES_IN_FULL else _demoted(part)
        for topic in topics if number <= _DEVICES_IN_FULL else ():
            for part in topic.parts(results, contest, number):
                yield part if number == 1 else _demoted(part)
    if not results.contests and results.too_inexact:
        yield from accuracy.parts(results, results.too_inexact[0], 1)
    for general in (gaps,) if scattered else (workers, growth, race, gaps):
        yield from general.parts(results)


def _demoted(part: Part) -> Part:
    return replace(part, rank=max(part.rank, Rank.FURTHER)) if isinstance(part, Finding) else part
