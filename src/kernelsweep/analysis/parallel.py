"""Strong and weak scaling over `threads`, `gpus` or `nodes`."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.effects import best_with
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.rows import Row
from kernelsweep.analysis.tracks import is_number
from kernelsweep.study.axes import ALLOCATING, Value

_SAME_SHARE = 1.1  # Sizes are rounded, so a worker's share of them is only nearly constant.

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
    kind: Literal["strong", "weak"]
    axis: str
    contest: Contest  # That of the first step.
    held: dict[str, Value]  # The other axes that set the allocation.
    steps: list[Step]


def series(results: Results) -> list[Series]:
    found: list[Series] = []
    present = [name for name in ALLOCATING if name in results.varying]
    for axis in present:
        others = [name for name in present if name != axis]
        groups: dict[tuple[Any, ...], list[Entry]] = defaultdict(list)
        for contest in results.contests:
            for (count, *held), row in best_with(contest.rows, axis, *others).items():
                if type(count) is int:
                    groups[contest.target, contest.device, *held].append((count, row, contest))
        for (_, _, *held), entries in groups.items():
            kinds: dict[Literal["strong", "weak"], Iterator[list[Entry]]] = {
                "strong": _strong(results, axis, entries),
                "weak": _weak(results, axis, entries),
            }
            for kind, chains in kinds.items():
                for chain in chains:
                    if len({count for count, _, _ in chain}) == len(chain) > 1:
                        chain.sort(key=lambda entry: entry[0])
                        steps = [_step(kind, chain[0], entry) for entry in chain]
                        found.append(
                            Series(kind, axis, chain[0][2], dict(zip(others, held, strict=True)), steps)
                        )
    return found


def _holding(results: Results, entries: list[Entry], free: set[str]) -> Iterator[list[Entry]]:
    """The entries, in groups that differ in no problem axis but the `free` ones."""
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple([entry[1][name] for name in results.problem_axes if name not in free])].append(entry)
    return iter(groups.values())


def _strong(results: Results, axis: str, entries: list[Entry]) -> Iterator[list[Entry]]:
    return _holding(results, entries, {axis})


def _weak(results: Results, axis: str, entries: list[Entry]) -> Iterator[list[Entry]]:
    """Problems that `derive` grows with the count, or else those whose work is in proportion to it."""
    grown = {name for name in results.problem_axes if axis in results.question.derived_from.get(name, ())}
    if grown:
        yield from (
            chain for chain in _holding(results, entries, {axis, *grown}) if len({e[2] for e in chain}) > 1
        )
        return
    size = next((name for name in results.scaling_axes if name != axis), None)
    if size is None:
        return

    def share(entry: Entry) -> float:
        count, row, _ = entry
        return float((row["work_items"] if row["work_items"] > 0 else row[size]) / count)

    for group in _holding(results, [e for e in entries if is_number(e[1][size])], {axis, size}):
        chain: list[Entry] = []
        for entry in sorted(group, key=share):
            if chain and share(entry) > _SAME_SHARE * share(chain[0]):
                yield chain
                chain = []
            chain.append(entry)
        yield chain


def _step(kind: str, first: Entry, entry: Entry) -> Step:
    (least, base, _), (count, row, _) = first, entry
    work = 1.0
    if kind == "weak":
        work = row["work_items"] / base["work_items"] if base["work_items"] > 0 else count / least
    each_node = row.get("gpus" if row["backend"] == "cuda" else "threads")
    devices = math.prod(number or 1 for number in (each_node, row.get("nodes")))
    return Step(
        count, row, count / least, work * base["seconds"] / row["seconds"], devices * row["seconds"] / 3600
    )


def scaling_table(results: Results, found: list[Series]) -> pd.DataFrame:
    """The content of `scaling.csv`."""
    axes = [name for name in (*results.problem_axes, *results.tuning_axes) if name in results.varying]
    steps = [(number, each, step) for number, each in enumerate(found, 1) for step in each.steps]
    figures = pd.DataFrame(
        [
            (
                n,
                each.kind,
                each.axis,
                step.count,
                step.speedup,
                step.ideal,
                step.efficiency,
                step.device_hours,
            )
            for n, each, step in steps
        ],
        columns=[
            "series",
            "scaling",
            "over",
            "count",
            "speedup",
            "ideal_speedup",
            "efficiency",
            "device_hours",
        ],
    )
    points = results.table[["target", "device", *axes, "seconds", "seconds_low", "seconds_high"]]
    points = points.iloc[[step.row.position for _, _, step in steps]].reset_index(drop=True)
    return figures.join(points.rename(columns={name: f"{name}_axis" for name in figures}))
