"""A study's points, arranged into contests: the variants of one problem on one device."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from kernelsweep.store.dataset import axis_names
from kernelsweep.store.table import table
from kernelsweep.study.axes import Value
from kernelsweep.variables import STATUSES, USABLE

Row = dict[str, Any]

# An interval from one process leaves out the noise between jobs, which is about this much.
TIE_MARGIN = 0.01
SET_UP_NOISE = 0.25


@dataclass(frozen=True)
class Contest:
    problem: dict[str, Value]
    target: str
    device: str
    rows: list[Row]  # Usable points, the fastest first.

    @property
    def best(self) -> Row:
        return self.rows[0]

    @property
    def ties(self) -> list[Row]:
        """The other variants that the measurements cannot tell from the best."""
        return [row for row in self.rows[1:] if is_tie(self.best, row)]

    @cached_property
    def best_end_to_end(self) -> Row:
        """Set-up is timed once, so among totals that its noise cannot tell apart, the fastest kernel."""
        least = min(map(end_to_end, self.rows))
        return next(row for row in self.rows if end_to_end(row) <= least * (1 + SET_UP_NOISE))

    @property
    def on_gpu(self) -> bool:
        return bool(self.best["backend"] == "cuda")


def is_tie(faster: Row, slower: Row) -> bool:
    return not slower["seconds_low"] > faster["seconds_high"] * (1 + TIE_MARGIN)


def end_to_end(row: Row) -> float:
    """From inputs on the host to the result on the host, in a process that has run the kernel before."""
    return float(row["setup_seconds"] + row["seconds"] + row["fetch_seconds"])


def from_cold_start(row: Row) -> float:
    """The same in a new process, without compilation."""
    context = 0 if math.isnan(row["context_seconds"]) else row["context_seconds"]
    return float(context + row["setup_seconds"] + row["first_call_seconds"] + row["fetch_seconds"])


class Results:
    def __init__(self, study: xr.Dataset) -> None:
        self.name: str = study.attrs["study"]
        self.attributes = study.attrs
        self.table: pd.DataFrame = table(study)
        self.problem_axes = axis_names(study, "problem")
        self.tuning_axes = axis_names(study, "tuning")

    @cached_property
    def counts(self) -> dict[str, int]:
        counted = self.table.status.value_counts()
        return {status: int(counted[status]) for status in STATUSES if status in counted}

    @cached_property
    def varying(self) -> list[str]:
        axes = (*self.problem_axes, *self.tuning_axes)
        by_target = self.table.groupby("target")
        return [
            name
            for name in axes
            if self.table[name].nunique() > 1 or by_target[name].nunique(dropna=False).max() > 1
        ]

    @cached_property
    def set_on(self) -> dict[str, list[str]]:
        """For each target, the tuning axes that some of its points give a value."""
        return {
            str(target): [name for name in self.tuning_axes if rows[name].notna().any()]
            for target, rows in self.table.groupby("target")
        }

    @cached_property
    def fixed(self) -> dict[str, Value]:
        axes = (name for name in (*self.problem_axes, *self.tuning_axes) if name not in self.varying)
        return {name: next(iter(self.table[name].dropna()), None) for name in axes}

    @cached_property
    def mixes_devices(self) -> bool:
        """Whether some target ran on more than one model."""
        return len({contest.target for contest in self.focus}) < len(self.focus)

    @cached_property
    def contests(self) -> list[Contest]:
        groups: dict[tuple[Any, ...], list[Row]] = {}
        for row in self.table[self.table.status.isin(USABLE)].to_dict("records"):
            key = (row["target"], row["device"], *(row[name] for name in self.problem_axes))
            groups.setdefault(key, []).append(row)
        return [
            Contest(dict(zip(self.problem_axes, problem, strict=True)), target, device, _by_time(rows))
            for (target, device, *problem), rows in groups.items()
        ]

    @cached_property
    def focus(self) -> list[Contest]:
        """Each device's contest for the problem that the study names, or else for its largest."""
        wanted = json.loads(self.attributes["focus"]).items()
        by_device: dict[tuple[str, str], list[Contest]] = {}
        for contest in self.contests:
            by_device.setdefault((contest.target, contest.device), []).append(contest)
        # Problems that every device has come first, so that the devices can be compared.
        shared = Counter(tuple(contest.problem.values()) for contest in self.contests)

        def rank(contest: Contest) -> tuple[Any, ...]:
            size = 0 if math.isnan(items := contest.best["work_items"]) else items
            along = contest.problem.get(self.scaling_axis or "") or 0
            return wanted <= contest.problem.items(), shared[tuple(contest.problem.values())], size, along

        return [max(contests, key=rank) for contests in by_device.values()]

    @cached_property
    def scaling_axis(self) -> str | None:
        """The positive numeric problem axis with the most values."""
        numeric = [
            name
            for name in self.problem_axes
            if name in self.varying
            and all(type(v) in (int, float) and v > 0 for v in self.table[name].unique())
        ]
        return max(numeric, key=lambda name: self.table[name].nunique(), default=None)

    def settings(self, row: Row) -> dict[str, Value]:
        return {name: row[name] for name in self.tuning_axes if row[name] is not None}


def _by_time(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["seconds"])
