"""Sees the sweep's jobs through Snakemake's SLURM executor. The one place that knows its internals.

The executor still words each `sbatch`. But it would wait for ever on a job that is preempted without a
requeue or is gone from the queue, and forgets its jobs when the controller does not answer. So the jobs are
followed here, which also lets one be submitted again, or wait for an earlier run's in place of a duplicate.
"""

import re
import shlex
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.common.tbdstring import TBDString
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import set_gres_string
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import write_text
from kernelsweep.pipeline import messages, outcomes, slurm
from kernelsweep.pipeline.runs import Queued
from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.study.plan import Job

_WAKE_SECONDS = 0.5  # The executor's thread notices the run's end only between two sleeps.
_LONGEST_POLL_SECONDS = 60
_REASON_SECONDS = 10  # For SLURM to say which limit a job is over.
_VARIABLE = re.compile(r"(\$\w+|\$\{\w+\})")


@dataclass
class _Followed:
    job: Job
    theirs: Any  # Snakemake's job.
    behind: list[Queued]  # An earlier run's jobs, until they have ended.
    info: Any = None  # Set while SLURM has it.
    refusal: str | None = None
    stored: str = ""
    idle_attempts: int = 0
    stuck_since: float = 0
    failure: str = ""  # Why its last attempt ended, if that was the node's fault.

    @property
    def cluster(self) -> str:
        return str(
            next(filter(None, map(self.theirs.resources.get, ("cluster", "clusters", "slurm_cluster"))), "")
        )


class Dispatcher:
    def __init__(
        self, executor: Any, sweep: Sweep, jobs: dict[Any, Job], tell: Callable[[str], None]
    ) -> None:
        """`jobs` has the planned job of each of Snakemake's."""
        self._executor, self._sweep, self._tell = executor, sweep, tell
        self._jobs = {theirs: _Followed(job, theirs, sweep.behind(job)) for theirs, job in jobs.items()}
        self.clusters = sorted({each.cluster for each in self._samples()})
        self._bad_nodes: dict[str, set[str]] = defaultdict(set)
        self._submitting, self._stopped = threading.RLock(), False
        self._shortest = executor.workflow.executor_settings.init_seconds_before_status_checks
        self._interval, self._due = self._shortest, 0.0
        self._room = True  # Whether the jobs that sbatch has put off are worth another try.
        self._told: set[str] = set()
        self._original: dict[str, Any] = {}

    def take_over(self) -> None:
        ours = (self.run_jobs, self.run_job, self.format_job_exec, self.check_active_jobs, self.cancel)
        for method in (*ours, self.report_job_submission, self.report_job_error):
            self._original[method.__name__] = getattr(self._executor, method.__name__)
            setattr(self._executor, method.__name__, method)

    def _samples(self) -> list[_Followed]:
        """A job of each rule."""
        return list({each.theirs.rule.name: each for each in self._jobs.values()}.values())

    def try_requests(self) -> None:
        """Raises with SLURM's reason if it would refuse a kind of job, however long the run waited."""
        executor = self._executor
        for each in self._samples():
            job, kind = each.theirs, f"the {each.job.stage} jobs of the target {each.job.target}"
            if any(isinstance(job.resources.get(key), TBDString) for key in ("mem_mb", "runtime")):
                continue
            named = {"run_uuid": "trial", "slurm_logfile": "/dev/null", "comment_str": "trial", "workdir": ""}
            try:
                named["account"] = next(executor.get_account_arg(job))
                named["partition"] = executor.get_partition_arg(job)
                call = get_submit_command(job, named, executor.workflow.executor_settings)
                call += set_gres_string(job)
            except WorkflowError as error:
                raise KernelsweepError(f"cannot submit {kind}: {error}") from None
            if (reason := slurm.refusal(call)) and not outcomes.LATER.search(reason):
                raise KernelsweepError(f"SLURM refuses {kind}: {reason}\n  {' '.join(call.split())}")

    def run_jobs(self, jobs: list[Any]) -> None:
        """Never as an array, whose tasks the executor takes for one another."""
        for job in filter(self._jobs.__contains__, jobs):
            self._executor._submit_job(job)
        self._original["run_jobs"]([job for job in jobs if job not in self._jobs])

    def run_job(self, job: Any) -> None:
        if (each := self._jobs.get(job)) is None:
            self._original["run_job"](job)
        elif each.behind or self._submit(each):
            self._original["report_job_submission"](SubmittedJobInfo(job, aux={}))
            self._interval, self._due = self._shortest, min(self._due, time.monotonic() + self._shortest)

    def format_job_exec(self, job: Any) -> str:
        """The rule's command alone. A Snakemake in the job would need `.snakemake/` and the home."""
        if (each := self._jobs.get(job)) is None:
            return str(self._original["format_job_exec"](job))
        lines = [
            f"cd {shlex.quote(str(Path.cwd()))} || exit",
            self._executor.workflow.remote_execution_settings.precommand or "",
        ]
        # Snakemake would work this out in the job, where the system's own may be another.
        folder = str(job.rule.expand_resources(job.wildcards_dict, job.input, job.attempt).get("tmpdir"))
        if folder != tempfile.gettempdir():
            parts = (part if i % 2 else shlex.quote(part) for i, part in enumerate(_VARIABLE.split(folder)))
            lines.append(f'export TMPDIR={"".join(parts)}; mkdir -p "$TMPDIR"')
        write_text(self._script(each), "\n".join([*lines, "set -euo pipefail", job.shellcmd, ""]))
        return f"exec bash {shlex.quote(str(self._script(each).absolute()))}"

    def _script(self, each: _Followed) -> Path:
        return self._sweep.marker(each.job).with_suffix(".sh")

    def report_job_submission(self, info: Any, **options: Any) -> None:
        if each := self._jobs.get(info.job):
            each.info = info
        else:
            self._original["report_job_submission"](info, **options)

    def report_job_error(self, info: Any, msg: str | None = None, **options: Any) -> None:
        if each := self._jobs.get(info.job):
            each.refusal = msg
        else:
            self._original["report_job_error"](info, msg=msg, **options)

    def _submit(self, each: _Followed) -> bool:
        """Whether the job is still to be followed."""
        with self._submitting:
            each.info, shared = None, self._executor._failed_nodes
            each.stored = self._sweep.progress(each.job)
            bad = self._bad_nodes[each.job.target] if each.job.stage == "measure" else set()
            # If no other node will do, a job that has not failed there itself tries its luck.
            for excluded in (bad, set()) if bad and not each.failure else (bad,):
                if not (self._stopped or each.info):
                    each.refusal, self._executor._failed_nodes = None, shared | excluded
                    self._original["run_job"](each.theirs)
            self._executor._failed_nodes = shared
        if each.refusal is None:
            return True
        if found := outcomes.LATER.search(each.refusal):
            if found[0] not in self._told:
                self._told.add(found[0])
                self._tell(f"Waiting to submit. {each.refusal.partition('sbatch call:')[0].strip()}")
            return True
        self._fail(each, f"{each.failure}, and no other node will do." if each.failure else each.refusal)
        return False

    async def check_active_jobs(self, active: list[Any]) -> AsyncIterator[Any]:
        if active and time.monotonic() >= self._due:
            ours = [info for info in active if info.job in self._jobs]
            others = [info for info in active if info.job not in self._jobs]
            left = self._follow(ours) if ours else []
            left += [info async for info in self._original["check_active_jobs"](others)] if others else []
            calm = len(left) == len(active)
            self._interval = min(1.2 * self._interval, _LONGEST_POLL_SECONDS) if calm else self._shortest
            self._due, active = time.monotonic() + self._interval, left
        self._executor.next_seconds_between_status_checks = _WAKE_SECONDS
        for info in active:
            yield info

    def _follow(self, active: list[Any]) -> list[Any]:
        followed = [self._jobs[info.job] for info in active]
        earlier = [queued.entry for each in followed for queued in each.behind]
        names = {self._executor.run_uuid, *(entry.name for entry in earlier)}
        try:
            entries = slurm.queue(names, [*self.clusters, *(entry.cluster for entry in earlier)])
        except KernelsweepError as error:
            self._tell(f"{error}. Asking again later.")
            return active
        found = {(entry.cluster, entry.id): entry for entry in entries}
        self._room = True
        return [info for info, each in zip(active, followed, strict=True) if self._goes_on(each, found)]

    def _goes_on(self, each: _Followed, found: dict[tuple[str, str], slurm.Entry]) -> bool:
        if each.behind:
            entries = [found.get((queued.entry.cluster, queued.entry.id)) for queued in each.behind]
            if waited := [entry for entry in entries if entry and entry.state not in slurm.ENDED]:
                for stuck in filter(outcomes.is_stuck, waited):
                    slurm.cancel(stuck.id, stuck.cluster)
                return True
            earlier, each.behind = each.behind, []
            return self._succeed(each) if self._sweep.inherit(each.job, earlier) else self._submit(each)
        if each.info is None:
            return self._put_off(each, found.values())
        entry = found.get((each.cluster, each.info.external_jobid))
        if entry and outcomes.is_stuck(entry):
            each.stuck_since = each.stuck_since or time.monotonic()
            if entry.reason == outcomes.VAGUE and time.monotonic() - each.stuck_since < _REASON_SECONDS:
                return True
            slurm.cancel(entry.id, entry.cluster)
            return self._fail(each, f"SLURM would never start it: {entry.reason}.")
        if entry and entry.state not in slurm.ENDED:
            return True
        if (entry and entry.state == "COMPLETED") or self._sweep.marker(each.job).exists():
            return self._succeed(each)
        return self._try_again(each, entry)

    def _put_off(self, each: _Followed, entries: Iterable[slurm.Entry]) -> bool:
        """For a job that sbatch has refused for now. If it only had no answer, the job may be there."""
        if self._sweep.marker(each.job).exists():
            return self._succeed(each)
        own = self._executor.run_uuid, slurm.comment(each.theirs.name, each.job.shard.name)
        for entry in entries:
            if (entry.name, entry.comment) == own and entry.state not in slurm.ENDED:
                each.behind = [Queued(entry, self._sweep.file(each.job))]
        if each.behind or not self._room:
            return True
        alone = slurm.is_idle(each.cluster)
        going = self._submit(each)
        if going and alone and outcomes.OWN_LIMIT.search(each.refusal or ""):
            return self._fail(each, f"You have no other job, and yet: {each.refusal}")
        self._room = each.info is not None or not going
        return going

    def _try_again(self, each: _Followed, entry: slurm.Entry | None) -> bool:
        each.idle_attempts = each.idle_attempts + 1 if self._sweep.progress(each.job) == each.stored else 0
        outcome = outcomes.judge(entry, each.idle_attempts)
        said = f"SLURM job {each.info.external_jobid} {outcome.reason}"
        if not outcome.again:
            return self._fail(each, f"{said}.")
        each.failure = said if outcome.blames_node else ""
        if entry and outcome.blames_node:
            self._bad_nodes[each.job.target].add(entry.node)
            said += "".join(f" ({line})" for line in messages.ending(Path(each.theirs.log[0]), 1))
        slurm.cancel(each.info.external_jobid, each.cluster)  # SLURM may be about to requeue it.
        self._tell(f"{each.job.shard.study}: {said}. Submitting the rest again.")
        return self._submit(each)

    def _succeed(self, each: _Followed) -> bool:
        for path in (self._script(each), *([each.info.aux["slurm_logfile"]] if each.info else [])):
            path.unlink(missing_ok=True)
        self._executor.report_job_success(SubmittedJobInfo(each.theirs))
        return False

    def _fail(self, each: _Followed, reason: str) -> bool:
        self._original["report_job_error"](SubmittedJobInfo(each.theirs), msg=f"{reason} ")
        return False

    def cancel(self) -> None:
        """By name, which also reaches a job that is being submitted."""
        with self._submitting:
            self._stopped = True
        for cluster in self.clusters:
            slurm.cancel(f"--name={self._executor.run_uuid}", cluster)
        for entry in {queued.entry for each in self._jobs.values() for queued in each.behind}:
            slurm.cancel(entry.id, entry.cluster)
        self._original["cancel"]()
