"""Strong and weak scaling over `threads`, `gpus` or `nodes`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.effects import best_with
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.roofline import devices
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.tracks import is_number
from kernelsweep.study.axes import Value

_SAME_SHARE = 1.1  # Sizes are rounded, so a worker's share of them is only nearly constant.

Kind = Literal["strong", "weak"]
Entry = tuple[int, Row, Contest]  # A count, and the best variant with it.


@dataclass(frozen=True)
class Step:
    count: int
    row: Row
    ideal: float
    speedup: float  # Over the series' smallest count. In weak scaling, of the work done in a second.
    device_hours: float  # For one run(): hours of a GPU, or of a CPU core.

    @property
    def efficiency(self) -> float:
        return self.speedup / self.ideal


@dataclass(frozen=True)
class Series:
    kind: Kind
    axis: str
    contest: Contest  # That of the first step.
    held: dict[str, Value]  # The other axes that set the allocation.
    steps: list[Step]


def series(results: Results) -> list[Series]:
    found: list[Series] = []
    present = [name for name in results.question.allocating if name in results.varying]
    for axis in present:
        others = [name for name in present if name != axis]
        groups: dict[tuple[Any, ...], list[Entry]] = defaultdict(list)
        for contest in results.contests:
            for (count, *held), row in best_with(contest.rows, axis, *others).items():
                if type(count) is int:
                    groups[contest.target, contest.device, *held].append((count, row, contest))
        for (_, _, *held), entries in groups.items():
            for chain in _chains(results, axis, entries):
                chain.sort(key=lambda entry: entry[0])
                if len({count for count, _, _ in chain}) == len(chain) > 1 and (work := _work(axis, chain)):
                    kind: Kind = "strong" if work[-1] == 1 else "weak"
                    steps = [_step(chain[0], *pair) for pair in zip(chain, work, strict=True)]
                    found.append(Series(kind, axis, chain[0][2], dict(zip(others, held, strict=True)), steps))
    return found


def _holding(results: Results, entries: list[Entry], free: set[str]) -> Iterator[list[Entry]]:
    """The entries, in groups that differ in no problem axis but the `free` ones."""
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple([entry[1][name] for name in results.problem_axes if name not in free])].append(entry)
    return iter(groups.values())


def _chains(results: Results, axis: str, entries: list[Entry]) -> Iterator[list[Entry]]:
    """One problem with what `derive` makes of it; then problems whose work is in proportion to the count."""
    derived = {name for name in results.problem_axes if axis in results.question.derived_from.get(name, ())}
    yield from _holding(results, entries, {axis, *derived})
    size = next((name for name in results.scaling_axes if name != axis), None)
    if derived or size is None:
        return

    def share(entry: Entry) -> float:
        count, row, _ = entry
        return float((row["work_items"] if row["work_items"] > 0 else row[size]) / count)

    for group in _holding(results, [e for e in entries if is_number(e[1][size])], {axis, size}):
        chains: list[list[Entry]] = []
        for entry in sorted(group, key=share):
            if not chains or share(entry) > _SAME_SHARE * share(chains[-1][0]):
                chains.append([])
            chains[-1].append(entry)
        yield from (chain for chain in chains if len({row[size] for _, row, _ in chain}) > 1)


def _work(axis: str, chain: list[Entry]) -> list[float]:
    """Each step's work over the first's. Nothing where it neither stays nor grows.

    Without declared work, a problem whose numbers all grow is taken to grow as the count does.
    """
    items = [row["work_items"] for _, row, _ in chain]
    if all(amount > 0 for amount in items):
        if max(items) <= _SAME_SHARE * min(items):
            return [1] * len(chain)
        return [amount / items[0] for amount in items] if items == sorted(items) else []
    columns = [[each.problem[name] for _, _, each in chain] for name in chain[0][2].problem if name != axis]
    changing: list[list[Any]] = [column for column in columns if len(set(column)) > 1]
    if not changing:
        return [1] * len(chain)
    grows = all(all(map(is_number, column)) and column == sorted(column) for column in changing)
    return [count / chain[0][0] for count, _, _ in chain] if grows else []


def _step(first: Entry, entry: Entry, work: float) -> Step:
    (least, base, _), (count, row, _) = first, entry
    cores = max(row.get("threads") or 1, row["cpu_cores"] if row["cpu_cores"] > 0 else 1)
    held = devices(row) * (1 if row["backend"] == "cuda" else cores)
    return Step(
        count, row, count / least, work * base["seconds"] / row["seconds"], held * row["seconds"] / 3600
    )


def scaling_table(results: Results, found: list[Series]) -> pd.DataFrame:
    """The content of `scaling.csv`."""
    axes = results.varying
    steps = [(number, each, step) for number, each in enumerate(found, 1) for step in each.steps]
    figures = pd.DataFrame(
        {"series": number, "scaling": each.kind, "over": each.axis, "count": step.count}
        | {"speedup": step.speedup, "ideal_speedup": step.ideal}
        | {"efficiency": step.efficiency, "device_hours": step.device_hours}
        for number, each, step in steps
    )
    points = results.table[["target", "device", *axes, "seconds", "seconds_low", "seconds_high"]]
    points = points.iloc[[step.row.position for _, _, step in steps]].reset_index(drop=True)
    return figures.join(points.rename(columns={name: f"{name}_axis" for name in figures}))
