"""A study's points, arranged into contests."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from kernelsweep.analysis.contest import Contest
from kernelsweep.analysis.rows import Columns, Row
from kernelsweep.analysis.ties import weigh
from kernelsweep.measure.rematch import MOST_ROUNDS
from kernelsweep.store.dataset import as_stored, axis_names, complete, declared_values
from kernelsweep.store.table import table
from kernelsweep.study.axes import Value
from kernelsweep.study.leaders import software
from kernelsweep.study.question import Question
from kernelsweep.variables import STAGE_PREFIX, STATUSES, USABLE

_UNDER = " under "


def model(device: str) -> str:
    """A `device` of the table, without its software."""
    return device.partition(_UNDER)[0]


class Results:
    def __init__(self, study: xr.Dataset) -> None:
        self.dataset = study = complete(study)
        self.name: str = study.attrs["study"]
        self.attributes = study.attrs
        self.table: pd.DataFrame = table(study)
        self._mixes_software = self._set_software_apart()
        self.problem_axes = axis_names(study, "problem")
        self.tuning_axes = axis_names(study, "tuning")
        self.stages = [name for name in map(str, study.data_vars) if name.startswith(STAGE_PREFIX)]
        asked = Question(**json.loads(study.attrs.get("question", "{}")))
        defaults = {target: as_stored(study, values) for target, values in asked.defaults.items()}
        self.question = replace(asked, baseline=as_stored(study, asked.baseline), defaults=defaults)

        self.wanted = as_stored(study, json.loads(study.attrs["focus"]))
        self._declared = {name: declared_values(study, name) for name in axis_names(study)}

        columns = Columns(self.table)
        self.rows = [Row(columns, i) for i in range(len(self.table))]
        every = self._contests(columns)
        self.contests = [contest for contest in every if contest.rows]
        self.too_inexact = [contest for contest in every if not contest.rows]  # None is within `max_error`.

    def _set_software_apart(self) -> bool:
        """Whether a device ran under several drivers or libraries. Each then counts as a device."""
        keys = ["target", "device", "backend", "versions"]
        groups = self.table[keys][self.table.status.isin(USABLE)].drop_duplicates()
        stacks = defaultdict(set)
        for target, device, backend, versions in groups.itertuples(index=False):
            stacks[target, device].add(software(backend, versions))
        if all(len(each) == 1 for each in stacks.values()):
            return False
        names = self.table.device.to_numpy(copy=True)
        for (target, device, backend, versions), rows in self.table.groupby(keys).indices.items():
            if len(met := stacks.get((target, device), ())) > 1:
                own = [
                    each for each in software(backend, versions) if not all(each in other for other in met)
                ]
                names[rows] = device + _UNDER + (", ".join(own) or "fewer libraries")
        self.table["device"] = pd.Series(names, dtype=object)
        return True

    @cached_property
    def outdated(self) -> set[tuple[str, str]]:
        """The targets and devices whose model has been measured under other software since."""
        if not self._mixes_software:
            return set()
        last = self.table[self.table.status.isin(USABLE)].groupby(["target", "device"]).measured_at.max()
        newest = {(target, model(name)): (target, name) for target, name in last.sort_values().index}
        return set(last.index) - set(newest.values())

    def _contests(self, columns: Columns) -> list[Contest]:
        planned, usable = defaultdict(list), defaultdict(list)
        keys = zip(*(columns[name] for name in ("target", *self.problem_axes)), strict=True)
        for row, key, status, device in zip(
            self.rows, keys, columns["status"], columns["device"], strict=True
        ):
            planned[key].append(row)
            if status in USABLE:
                usable[key, device].append(row)
        weigh(list(usable.values()), self.dataset.rematch_round_seconds[:, :MOST_ROUNDS].values)
        return [
            Contest(
                dict(zip(self.problem_axes, key[1:], strict=True)),
                key[0],
                device,
                sorted(rows, key=lambda row: row.time),
                planned[key],
                self.question,
            )
            for (key, device), rows in usable.items()
        ]

    @cached_property
    def counts(self) -> dict[str, int]:
        counted = self.table.status.value_counts()
        return {status: int(counted[status]) for status in STATUSES if status in counted}

    @cached_property
    def is_partial(self) -> bool:
        """Whether a sample or a search has left out points that the grid allows."""
        asked, count = self.question, len(self.table)
        exhausted = asked.sample and count < asked.sample * self.table.target.nunique()
        return count < (asked.space or 0) and not exhausted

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
    def varied_tuning(self) -> list[str]:
        return [name for name in self.tuning_axes if name in self.varying]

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
        """Whether some target ran on more than one model, or under other software."""
        return len({contest.target for contest in self.focus}) < len(self.focus)

    @cached_property
    def by_device(self) -> dict[tuple[str, str], list[Contest]]:
        """The contests of each target and device."""
        found = defaultdict(list)
        for contest in self.contests:
            found[contest.target, contest.device].append(contest)
        return found

    @cached_property
    def focus(self) -> list[Contest]:
        """Each device's contest for the problem that the study names, or else for its largest."""
        wanted = self.wanted.items()
        # Problems that every device has come first, so that the devices can be compared.
        shared = Counter(tuple(contest.problem.values()) for contest in self.contests)

        def rank(contest: Contest) -> tuple[Any, ...]:
            size = 0 if math.isnan(items := contest.best["work_items"]) else items
            along = contest.problem.get(self.scaling_axis or "") or 0
            return wanted <= contest.problem.items(), shared[tuple(contest.problem.values())], size, along

        return [max(contests, key=rank) for contests in self.by_device.values()]

    @cached_property
    def scaling_axes(self) -> list[str]:
        """The problem axes with several positive values: `report.x`, then the one with the most."""
        counts = {
            name: sum(type(value) in (int, float) and value > 0 for value in self.table[name].unique())
            for name in self.problem_axes
        }
        numeric = [name for name, count in counts.items() if count > 1]
        return sorted(numeric, key=lambda name: (name != self.question.x, -counts[name]))

    @property
    def scaling_axis(self) -> str | None:
        return next(iter(self.scaling_axes), None)

    def settings(self, row: Row) -> dict[str, Value]:
        """The tuning axes, as `solve` takes them. A `none` is left out unless it overrides a default."""
        defaults = self.question.defaults.get(row["target"], {})
        values = {
            name: row[name] if name in self.tuning_axes else None for name in (*self.tuning_axes, *defaults)
        }
        return self.typed(
            {n: value for n, value in values.items() if (value, defaults.get(n)) != (None, None)}
        )

    def typed(self, values: dict[str, Value]) -> dict[str, Value]:
        """With the numbers that an axis of mixed types holds as text."""
        return {name: self._declared.get(name, {}).get(value, value) for name, value in values.items()}

    def held(self, contest: Contest, free: list[str]) -> dict[str, Value]:
        """The contest's problem, without these axes and those that are derived from them."""
        sources = self.question.derived_from
        return {
            name: value
            for name, value in contest.problem.items()
            if {name, *sources.get(name, ())}.isdisjoint(free)
        }

    def differing(self, rows: list[Row]) -> list[str]:
        """The tuning axes in which these variants differ."""
        return [name for name in self.tuning_axes if len({row[name] for row in rows}) > 1]
