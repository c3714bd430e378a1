"""What `kernelsweep compare` prints."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from kernelsweep.analysis.comparison import Change, Verdict, retuned
from kernelsweep.analysis.results import Results
from kernelsweep.report import words

_ALWAYS_COUNTED = ("slower", "faster", "same", "unclear")
_HEADINGS = {"broken": "no longer ok", "fixed": "ok again", "never ok": "ok in neither"}
_MOST_LISTED, _FEW_LISTED = 50, 3


def describe(
    old: Results, new: Results, changes: list[Change], threshold: float, everything: bool
) -> Iterator[str]:
    groups = defaultdict(list)
    for change in changes:
        groups[change.verdict].append(change)
    verdicts = [verdict for verdict in get_args(Verdict) if verdict in groups or verdict in _ALWAYS_COUNTED]
    counts = ", ".join(f"{len(groups[verdict]):,} {_HEADINGS.get(verdict, verdict)}" for verdict in verdicts)
    yield f"{words.line(new.name)}: {counts} (threshold {100 * threshold:g}%)"
    if old.attributes["kernel_digest"] != new.attributes["kernel_digest"]:
        yield "  The kernel's source has changed."
    for name, values in retuned(old, new).items():
        yield f"  The default of {name} has changed: {' to '.join(map(words.value, values))}."
    before, after = (set(", ".join(set(results.table.versions)).split(", ")) - {""} for results in (old, new))
    if before and after and before != after:
        gone, come = (", ".join(sorted(only)) or "none" for only in (before - after, after - before))
        yield f"  Versions have changed: {gone} to {come}."
    for verdict in filter(groups.get, verdicts):
        ordered = sorted(
            groups[verdict], key=lambda change: -abs(math.log(change.ratio)) if change.ratio > 0 else 0
        )
        shown = (
            ordered if everything else ordered[: _FEW_LISTED if verdict in ("same", "new") else _MOST_LISTED]
        )
        yield f"\n  {_HEADINGS.get(verdict, verdict).capitalize()}:"
        yield from (f"    {_line(old, new, change)}" for change in shown)
        if len(shown) < len(ordered):
            yield f"    and {len(ordered) - len(shown):,} more; --all lists them"


def _line(old: Results, new: Results, change: Change) -> str:
    results, row = (new, change.new) if change.new else (old, change.old)
    assert row
    text = f"{row['target']}: {words.point(results, row)}"
    if change.old and change.new and change.ratio > 0:
        before, after = words.seconds(change.old["seconds"]), words.seconds(change.new["seconds"])
        text = f"{change.ratio - 1:>+8.1%}  {before:>8} to {after:>8}  {text}"
    note = words.line(change.note.partition("\n")[0], 160)
    return f"{text} ({note})" if note else text
