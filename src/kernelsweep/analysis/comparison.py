"""Two measurements of one study, point by point."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from kernelsweep.analysis.results import Results, model
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.ties import WIDEST_MARGIN, spread, timer_step
from kernelsweep.errors import KernelsweepError
from kernelsweep.study.axes import Value
from kernelsweep.variables import USABLE

Verdict = Literal["slower", "broken", "missing", "faster", "fixed", "unclear", "same", "new", "never ok"]
REGRESSIONS: tuple[Verdict, ...] = ("slower", "broken", "missing")

_SURE = 2.58  # Standard deviations: noise goes this far in one direction once in 200 times.


@dataclass(frozen=True)
class Change:
    verdict: Verdict
    old: Row | None
    new: Row | None
    note: str = ""

    @property
    def ratio(self) -> float:
        """The new time over the old."""
        return float(self.new["seconds"] / self.old["seconds"]) if self.old and self.new else math.nan


def compare(old: Results, new: Results, threshold: float) -> list[Change]:
    """`threshold` is the share of the time by which a point must change in order to count."""
    shared = {*new.problem_axes, *new.tuning_axes} - retuned(old, new).keys()
    axes = [name for name in (*old.problem_axes, *old.tuning_axes) if name in shared]
    before, after = _by_key(old, axes, "OLD"), _by_key(new, axes, "NEW")
    pairs = [(before.get(key), after.get(key)) for key in before | after]
    both = [(a, b) for a, b in pairs if a and b and "pending" not in (a["status"], b["status"])]
    if not before.keys() & after.keys():
        raise KernelsweepError(
            "the two datasets have no point in common: their targets or axes' values differ"
        )
    if both and all(_is_one_record(a, b) for a, b in both):
        advice = "Measure again with `--config tag=NAME`, and compare with results/NAME/"
        raise KernelsweepError(f"OLD and NEW hold the same measurements, so nothing could differ. {advice}")
    changes = [_change(a, b, threshold) for a, b in pairs]
    if not any(
        change.verdict in REGRESSIONS or (change.old and change.new and not _obstacle(change.old, change.new))
        for change in changes
    ):
        reason = next((change.note for change in changes if change.note), "OLD has no measured point")
        raise KernelsweepError(f"no point can be compared: {reason}")
    return changes


def retuned(old: Results, new: Results) -> dict[str, tuple[Value, Value]]:
    """The axes that both studies leave at their default, where the kernel has changed that."""

    def left_alone(results: Results, name: str) -> bool:
        defaults = results.question.defaults
        return all(row.get(name) == defaults.get(row["target"], {}).get(name) for row in results.rows)

    changed = {
        name: (before, after)
        for target, defaults in old.question.defaults.items()
        for name, before in defaults.items()
        if (after := new.question.defaults.get(target, {}).get(name, before)) != before
    }
    return {name: pair for name, pair in changed.items() if left_alone(old, name) and left_alone(new, name)}


def _by_key(results: Results, axes: list[str], label: str) -> dict[tuple[str, ...], Row]:
    """Where only this dataset has an axis, its points at that axis's default stand for the other's."""
    own = [name for name in results.varying if name not in axes]
    columns = [list(map(_text, results.table[name])) for name in ("target", *axes)]
    groups = defaultdict(list)
    for key, row in zip(zip(*columns, strict=True), results.rows, strict=True):
        groups[key].append(row)
    found: dict[tuple[str, ...], Row] = {}
    for key, rows in groups.items():
        defaults = results.question.defaults.get(key[0], {})
        usual = (
            rows if len(rows) == 1 else [row for row in rows if all(row[n] == defaults.get(n) for n in own)]
        )
        if len(usual) != 1:
            raise KernelsweepError(
                f"only {label} has the axis {', '.join(own)}, and no one value of it to compare"
            )
        found |= {key if row is usual[0] else (*key, label, str(row.position)): row for row in rows}
    return found


def _text(value: object) -> str:
    """An axis's stored type follows its values: 256 is text beside a shape, and a float beside 0.5."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_one_record(old: Row, new: Row) -> bool:
    return bool(old["point_id"] == new["point_id"] and old["measured_at"] == new["measured_at"])


def _obstacle(old: Row, new: Row) -> str:
    """Why the two times say nothing of the code."""
    if old["status"] == "pending":
        return "OLD has not measured it"
    if _is_one_record(old, new):
        return "both hold the same measurement"
    pairs = {"device": (model(old["device"]), model(new["device"])), "cache": (old["cache"], new["cache"])}
    return "; ".join(f"{name} {was} became {now}" for name, (was, now) in pairs.items() if was != now)


def _change(old: Row | None, new: Row | None, threshold: float) -> Change:
    worked = old is not None and old["status"] in USABLE
    if new is None or new["status"] == "pending":
        return Change("missing" if worked else "never ok", old, new, "not measured yet" if new else "")
    if old is None or old["status"] == "pending":
        return Change("new", old, new)
    if new["status"] not in USABLE or (old["status"], new["status"]) == ("ok", "unchecked"):
        return Change("broken" if worked else "never ok", old, new, f"{new['status']}: {new['message']}")
    if not worked:
        return Change("fixed", old, new, f"was {old['status']}")
    if obstacle := _obstacle(old, new):
        return Change("unclear", old, new, obstacle)
    return Change(_timed(old, new, threshold), old, new)


def _timed(old: Row, new: Row, threshold: float) -> Verdict:
    """Past the threshold, a change must also be more than noise. Within it, so must be the intervals."""
    faster, slower = (old, new) if old["seconds"] <= new["seconds"] else (new, old)
    gap, limit = math.log(slower["seconds"] / faster["seconds"]), math.log1p(threshold)
    if gap <= limit:
        return "same" if gap + math.hypot(spread(faster)[0], spread(slower)[1]) <= limit else "unclear"
    timer = timer_step(old["backend"], faster["seconds"])
    noise = max(_SURE * math.hypot(old.noise, new.noise), timer)
    if gap <= min(math.hypot(spread(faster)[1], spread(slower)[0], noise), max(WIDEST_MARGIN, limit)):
        return "unclear"
    return "slower" if slower is new else "faster"
