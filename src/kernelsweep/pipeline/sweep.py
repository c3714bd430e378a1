"""One run's plan for all its studies. Planning writes nothing; `freeze` does."""

import hashlib
import importlib.util
import json
import re
import shutil
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kernelsweep.device.cores import available_cores
from kernelsweep.device.nvml import has_gpu
from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.files import write_json, write_text
from kernelsweep.pipeline import basis
from kernelsweep.pipeline.routing import Routing, Rule
from kernelsweep.pipeline.runs import Queued, Survey
from kernelsweep.store import listing, retried, searched
from kernelsweep.store.index import newest
from kernelsweep.study.axes import Axis
from kernelsweep.study.config import Config, check_name, parse
from kernelsweep.study.document import Document
from kernelsweep.study.folders import RESULTS, Folders
from kernelsweep.study.plan import Job, build_jobs, measure_jobs
from kernelsweep.study.points import Studies, StudyPoints
from kernelsweep.study.shards import Shard

OPTIONS = ("study", "retry", "tag")


@dataclass(frozen=True)
class Planned:
    study: StudyPoints
    manifest: dict[str, Any]
    counts: Counter[str]  # Each target's points, once all are measured.
    stored: int
    builds: list[Job]
    measures: list[Job]
    seal: Path
    current: bool  # Nothing to measure, and the dataset was made from this very plan and these very files.
    damaged: list[Path] = field(default_factory=list)
    given_up: dict[str, int] = field(default_factory=dict)  # The moments of the records that it replaces.
    unfinished: int = 0  # Those of them that an earlier run gave up.

    @property
    def to_measure(self) -> int:
        return sum(job.to_measure for job in self.measures)


class Sweep:
    def __init__(
        self,
        document: Document,
        options: Mapping[str, Any],
        local_cores: int | None,
        memory: int | None = None,
    ) -> None:
        """`local_cores` is None on a cluster. `memory` is the `mem_mb` of a job whose config gives none."""
        self._config = parse(document)
        self._local_cores, self._memory = local_cores, memory
        chosen = _options(options, self._config)
        run = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:6]}"
        root, scheduler = RESULTS / chosen.get("tag", ""), self._config.dask.scheduler
        if scheduler and not importlib.util.find_spec("distributed"):
            raise document.error(("dask", "scheduler"), "this needs kernelsweep's extra `distributed`")
        self.routing = Routing(root=root, run=run, dask_scheduler=scheduler)
        self.survey = Survey(self.routing.folders)
        studies = Studies(document, self._config, has_gpu=local_cores is None or has_gpu())
        names = [chosen["study"]] if "study" in chosen else list(self._config.studies)
        self.plans = {name: self._plan(studies.expand(name), chosen.get("retry")) for name in names}
        self.jobs = [job for plan in self.plans.values() for job in (*plan.builds, *plan.measures)]
        self._rule_names = self._make_rules()
        self._queued = [
            (each, _tasks(each.stage, each.shard)) for each in self.survey.queued if each.study in names
        ]

    def _plan(self, study: StudyPoints, retry: Any) -> Planned:
        folders, run = self.routing.folders, self.routing.run
        builds = list(build_jobs(study, self._config.resources, folders, run))
        manifest = study.manifest()
        manifest["digest"] = digest = hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
        manifest["run"] = run
        last = basis.current(folders, study.name, digest)
        if last and not retry:
            counts = Counter(last.counts)
            return Planned(
                study,
                manifest,
                counts,
                counts.total(),
                builds,
                [],
                folders.seal(study.name, last.run),
                True,
            )
        damaged: list[Path] = []
        every = newest(folders.store(study.name), damaged=damaged)
        stored = retried.without(every, retried.read(folders.store(study.name)))
        # A line that is being written looks torn.
        damaged = [
            path
            for path in damaged
            if not any(path.name.startswith(each.id) and path.suffix != ".nc" for each in self.survey.busy)
        ]
        tried = searched.tried(folders.store(study.name), study.searches)
        measures = measure_jobs(study, stored, tried, retry, folders, run, digest)
        last = None if measures else last
        seal = folders.seal(study.name, last.run if last else run)
        points = [point for own in tried for points in own for point in points] or study.points
        count = sum(point.id in stored for point in points)
        counts = Counter(point.target for point in points)
        for searches, own in zip(study.searches, tried, strict=True):
            left = [max(goal.count - len(each), 0) for goal, each in zip(searches.goals, own, strict=True)]
            counts[searches.identity.target] += sum(left)
        given_up = {p.id: every[p.id].moment for job in measures for p in job.shard.points if p.id in every}
        faults = damaged, given_up, len(given_up.keys() - stored.keys())
        return Planned(study, manifest, counts, count, builds, measures, seal, bool(last), *faults)

    def behind(self, job: Job) -> list[Queued]:
        """The jobs of earlier runs that are doing some of this one's work."""
        own = [(each, tasks) for each, tasks in self._queued if each.study == job.shard.study]
        wanted = _tasks(job.stage, job.shard) if own else set()
        return [each for each, tasks in own if not wanted.isdisjoint(tasks)]

    def inherit(self, job: Job, ended: list[Queued]) -> bool:
        """Marks a job as done, if these have left it nothing to do."""
        if any(point.id in self.plans[job.shard.study].given_up for point in job.shard.points):
            return False  # Theirs may be the very records to replace. The job will see.
        done = [each for each in ended if each.marker.exists()]
        if not _tasks(job.stage, job.shard) <= set().union(
            *(_tasks(each.stage, each.shard) for each in done)
        ):
            return False
        write_text(self.marker(job), done[0].marker.read_text(encoding="utf-8"))
        return True

    def prefixes(self, job: Job) -> list[str]:
        """Of the earlier jobs whose records count as this one's."""
        return [prefix for each in self.behind(job) for prefix in (each.shard.prefix, *each.shard.inherits)]

    def progress(self, job: Job) -> str:
        """Changes when an attempt at the job has stored or compiled something."""
        folders = self.routing.folders
        compiled = sum(1 for _ in (*folders.compiled.glob("*.zip"), *folders.programs.glob("*.built")))
        return f"{listing.fingerprint(folders.store(job.shard.study), job.shard.prefix)} {compiled}"

    def _make_rules(self) -> dict[tuple[str, str], str]:
        """Gives each job's rule, by its stage and shard. A target's jobs with one allocation share a rule."""
        shared: dict[tuple[str, str], str] = {}
        of_jobs: dict[tuple[str, str], str] = {}
        for job in self.jobs:
            rule = self._fit(job)
            key = job.target, rule.model_dump_json()
            if key not in shared:
                name = stem = f"{job.stage}_{re.sub(r'[^A-Za-z0-9]', '_', job.target)}"
                number = 1
                while name in self.routing.rules:
                    name = f"{stem}_{(number := number + 1)}"
                shared[key], self.routing.rules[name] = name, rule
            of_jobs[job.stage, job.shard.name] = shared[key]
        return of_jobs

    def rule(self, job: Job) -> str:
        return self._rule_names[job.stage, job.shard.name]

    def _fit(self, job: Job) -> Rule:
        if self._local_cores is None:
            allocation, given = job.allocation, job.allocation.resources
            if self._memory and given.keys().isdisjoint(("mem", "mem_mb", "mem_mb_per_cpu")):
                allocation = allocation.model_copy(update={"resources": given | {"mem_mb": self._memory}})
            return Rule(stage=job.stage, allocation=allocation, reserved=allocation.cores, scheduled=True)
        # Here a job reserves every core, so that two measurements never share cores or the GPU.
        wanted = job.shard.threads if job.stage == "measure" and job.shard.threads else self._local_cores
        changes: dict[str, Any] = {"cores": min(wanted, available_cores()), "resources": {}}
        if job.stage == "build" and job.allocation.setup:  # A laptop lacks the cluster's modules.
            changes["setup"] = f"{{\n{job.allocation.setup}\n}} || true"
        allocation = job.allocation.model_copy(update=changes)
        return Rule(stage=job.stage, allocation=allocation, reserved=self._local_cores)

    def file(self, job: Job) -> Path:
        return self.routing.shard(self.rule(job), job.shard.name)

    def marker(self, job: Job) -> Path:
        return self.routing.marker(self.rule(job), job.shard.name)

    def freeze(self, wanted: set[str]) -> None:
        """Writes what the jobs that make the `wanted` files will read, and clears what they outdate."""
        folders = self.routing.folders
        write_text(self.routing.file, self.routing.model_dump_json())
        for name, plan in self.plans.items():
            for job in (*plan.builds, *plan.measures):
                if str(self.marker(job)) in wanted:
                    plan.study.source.freeze(folders.snapshots)
                    shard = job.shard.model_copy(update={"inherits": self.prefixes(job)})
                    write_text(self.file(job), shard.model_dump_json())
            if str(plan.seal) in wanted:
                shutil.rmtree(plan.seal.parent, ignore_errors=True)
                retried.add(folders.store(name), plan.given_up)
                for path in plan.damaged:
                    listing.set_aside(folders.store(name), path)
                for path in folders.derived(name):
                    path.unlink(missing_ok=True)
                write_json(folders.manifest(name), plan.manifest)


def _tasks(stage: str, shard: Shard) -> set[str]:
    return (
        shard.tasks()
        if stage == "measure"
        else {f"build {shard.arch} {[point.id for point in shard.points]}"}
    )


def _options(given: Mapping[str, Any], config: Config) -> dict[str, str]:
    chosen = {}
    for key, value in given.items():
        try:
            if key not in OPTIONS:
                raise ValueError(unknown("option", key, OPTIONS))
            if key == "tag":
                chosen[key] = check_name(str(value))
                if chosen[key] in config.studies or Folders(RESULTS).manifest(chosen[key]).exists():
                    raise ValueError(f"{value!r} is a study's name, and both would be results/{value}/")
            else:
                choices = list(config.studies) if key == "study" else ["failed", "all"]
                chosen[key] = str(Axis(key, "tuning", [{"enum": choices}]).convert(value))
        except ValueError as error:
            raise KernelsweepError(f"--config {key}: {error}") from None
    return chosen
