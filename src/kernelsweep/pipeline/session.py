"""What the Snakefile calls, and the hooks that it adds to Snakemake's run."""

import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.pipeline.routing import Routing

_MEMORY_MB = 6000
_ROUTING = "kernelsweep_routing"


def begin(workflow: Any, config: dict[str, Any]) -> "Session":
    """Jobs parse the Snakefile too. They get the rules that the main process froze, and no plan."""
    # As a module, this may be parsed several times over.
    key = f"{_ROUTING}_{next(vars(workflow).setdefault(_ROUTING, count()))}"
    if not workflow.is_main_process:
        return Session(
            Routing.model_validate_json(Path(workflow.config_settings.overwrite_config[key]).read_bytes())
        )
    try:
        return MainSession(workflow, config, key)
    except KernelsweepError as error:  # A WorkflowError would come with a traceback.
        sys.exit(f"error: {error}")


class Session:
    """The rules' inputs as a job sees them: the main process has waited for them already."""

    def __init__(self, routing: Routing) -> None:
        self.routing = routing
        self.folders = routing.folders
        self.studies: list[str] = []
        self.seals: dict[str, Path] = {}

    def builds(self) -> list[Path]:
        return []

    def awaited(self, shard: str) -> list[Path]:
        return []

    def measurements(self, study: str) -> list[Path]:
        return []


class MainSession(Session):
    def __init__(self, workflow: Any, config: dict[str, Any], key: str) -> None:
        from kernelsweep.pipeline import messages
        from kernelsweep.pipeline.invocation import gives_memory, of_command, of_module
        from kernelsweep.pipeline.sweep import Sweep

        # Snakemake's default for `disk_mb` raises this wherever an input is yet to be made.
        warnings.filterwarnings("ignore", "coroutine 'InputFiles", RuntimeWarning)
        self._workflow, self._key = workflow, key
        self._is_module = not workflow.modifier.is_main_snakefile()
        if workflow.modifier.modify_path("results") != "results":
            raise KernelsweepError("a `prefix` cannot move kernelsweep's results: give its config a `tag`")
        settings = workflow.resource_settings
        cores = None if settings.nodes is not None else settings.cores or 1
        document, options = of_module(config) if self._is_module else of_command(workflow)
        self._sweep = Sweep(document, options, cores, None if gives_memory(workflow) else _MEMORY_MB)
        self._add_hooks()
        super().__init__(self._sweep.routing)
        plans = self._sweep.plans
        self.studies = list(plans)
        self.seals = {name: plan.seal for name, plan in plans.items()}
        self._jobs = {job.shard.name: job for plan in plans.values() for job in plan.measures}
        self._wanted: set[str] = set()
        self._watcher: Any = None
        self._run: Any = None
        for plan in plans.values():
            self._tell([*messages.plan(plan), *messages.others(self._sweep, plan.study.name)])
        for line in messages.cost(self._sweep):
            self._tell([line])
        # Snakemake calls no hook when there is nothing to do.
        for name, plan in plans.items():
            if plan.current and self.folders.report(name).exists():
                self._tell(messages.summary(self.folders, name))

    def _add_hooks(self) -> None:
        """Snakemake ignores a module's `onstart`, and keeps only the last one. So these join in later."""
        workflow, execute = self._workflow, self._workflow.execute

        def with_hooks(*arguments: Any, **options: Any) -> Any:
            for name, ours in (
                ("_onstart", self.start),
                ("_onsuccess", self.succeed),
                ("_onerror", self.fail),
            ):
                theirs = getattr(workflow, name)
                setattr(workflow, name, lambda log, ours=ours, theirs=theirs: (ours(), theirs(log)))
            self._forgive_kills()
            try:
                return execute(*arguments, **options)
            finally:
                if self._run:
                    self._run.ended = True
                    with suppress(OSError):
                        self._run.save(self.folders)

        workflow.execute = with_hooks

    def _forgive_kills(self) -> None:
        """Snakemake's locks and marks outlive `kill -9`. Runs keep apart without them."""
        workflow, build_dag = self._workflow, self._workflow._build_dag

        def with_fewer_locks() -> None:
            persistence = workflow.persistence
            for name in ("all_inputfiles", "all_outputfiles"):
                files = getattr(persistence, name)
                setattr(
                    persistence,
                    name,
                    lambda files=files: (each for each in files() if not self._is_ours(each)),
                )
            build_dag()

        workflow._build_dag = with_fewer_locks
        if not self._is_module:
            workflow.dag_settings.force_incomplete = True

    def _is_ours(self, file: str) -> bool:
        return any(
            Path(file).is_relative_to(each)
            for each in (
                self.folders.work,
                self.folders.index,
                *(self.folders.root / name for name in self.studies),
            )
        )

    def builds(self) -> list[Path]:
        return [self._sweep.marker(job) for plan in self._sweep.plans.values() for job in plan.builds]

    def awaited(self, shard: str) -> list[Path]:
        """The markers of the jobs that a measure job waits for."""
        job = self._jobs[shard]
        builds = [each for each in self._sweep.plans[job.shard.study].builds if each.target == job.target]
        return [self._sweep.marker(each) for each in (*builds, *map(self._jobs.__getitem__, job.after))]

    def measurements(self, study: str) -> list[Path]:
        return [self._sweep.marker(job) for job in self._sweep.plans[study].measures]

    def start(self) -> None:
        from kernelsweep.pipeline import logs
        from kernelsweep.pipeline.progress import Watcher

        jobs = list(self._workflow.dag.needrun_jobs())
        self._wanted = {str(path) for job in jobs for path in job.output}
        try:
            self._claim(jobs)
        except (KernelsweepError, OSError) as error:
            sys.exit(f"error: {error}")
        settings = self._workflow.config_settings
        if not self._is_module:  # A queued job must not read the config, which may have been edited since.
            settings.configfiles = []
        settings.config_args = [*(settings.config_args or ()), f"{self._key}={self.routing.file}"]
        measuring = [name for name in self._renewed() if self._sweep.plans[name].to_measure]
        self._watcher = Watcher(self._sweep, measuring, logs.handlers(self._workflow))
        self._watcher.start()
        logs.adjust(self._workflow)

    def _claim(self, needed: list[Any]) -> None:
        """Makes sure that the run can go ahead, and only then changes anything."""
        from kernelsweep.pipeline import runs, slurm, steps

        if self._workflow.touch and (stale := self._renewed()):
            raise KernelsweepError(f"--touch cannot bring {', '.join(stale)} up to date: run without it")
        sweep, executor = self._sweep, self._workflow.scheduler._executor
        planned = {str(sweep.marker(job)): job for job in sweep.jobs}
        jobs = {
            each: planned[str(each.output[0])]
            for each in needed
            if each.output and str(each.output[0]) in planned
        }
        run = runs.Run(
            id=self.routing.run,
            studies=self.studies,
            snapshots=[plan.study.source.digest for plan in sweep.plans.values()],
            shards={slurm.comment(each.name, job.shard.name): sweep.file(job) for each, job in jobs.items()},
        )
        if jobs and type(executor).__module__ == "snakemake_executor_plugin_slurm":
            from kernelsweep.pipeline.dispatch import Dispatcher

            dispatcher = Dispatcher(executor, sweep, jobs, lambda line: self._tell([line]))
            dispatcher.try_requests()
            dispatcher.take_over()
            run.job_name, run.clusters = executor.run_uuid, dispatcher.clusters
        elif ids := sorted({each.entry.id for job in jobs.values() for each in sweep.behind(job)}):
            raise KernelsweepError(
                f"SLURM's jobs have some of these points. "
                f"Run with `--profile slurm`, or `scancel {' '.join(ids)}`"
            )
        sweep.survey.claim(run)
        self._run, os.environ[runs.OWNER] = run, str(os.getpid())
        sweep.freeze(self._wanted)
        if self._renewed() and self.folders.index.exists():  # It would show the old findings meanwhile.
            steps.index(str(self.folders.root))

    def succeed(self) -> None:
        from snakemake.io import IOFile

        from kernelsweep.pipeline import messages

        self._watcher.stop()
        self._run.job_name = ""
        self._sweep.survey.tidy(self._run)
        if str(self.routing.built) in self._wanted:
            print(*messages.resources(self._sweep), sep="\n")
        for job in self._sweep.jobs:  # Clusters ration files.
            if str(marker := self._sweep.marker(job)) in self._wanted:
                self._workflow.persistence.cleanup_metadata(IOFile(str(marker)))
                for path in (marker, self._sweep.file(job)):
                    path.unlink(missing_ok=True)
        self._summarise()

    def fail(self) -> None:
        """Reports what was measured, with the rest as `pending`."""
        from kernelsweep.pipeline import steps

        self._watcher.stop()
        try:
            for name in self._renewed():
                if not self.seals[name].exists():
                    steps.aggregate(str(self.folders.root), name, "1")
                    if str(self.folders.report(name)) in self._wanted:
                        steps.report(str(self.folders.root), name)
            if str(self.folders.index) in self._wanted:
                steps.index(str(self.folders.root))
        except (KernelsweepError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
        self._summarise()

    def _renewed(self) -> list[str]:
        return [name for name, seal in self.seals.items() if str(seal) in self._wanted]

    def _summarise(self) -> None:
        from kernelsweep.pipeline import messages

        for name in self.studies:
            if self._wanted & {str(self.folders.dataset(name)), str(self.folders.report(name))}:
                print(*messages.summary(self.folders, name), sep="\n")

    def _tell(self, lines: Iterable[str]) -> None:
        from snakemake.logging import logger

        logger.info("\n".join(lines))
