"""A run's rules and paths: all that a job needs to parse the Snakefile, since jobs never plan."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Allocation

# -P keeps a user's `signal.py` in the working folder from hiding the module of that name.
STEP = shlex.join([sys.executable, "-P", "-m", "kernelsweep.pipeline.steps"])


class Rule(BaseModel, frozen=True):
    stage: Literal["build", "measure"]
    allocation: Allocation
    reserved: int  # The cores that Snakemake holds for a job, which may be more than the job uses.
    scheduled: bool = False

    @property
    def place(self) -> str:
        return "scheduled" if self.scheduled else "here"

    @property
    def setup(self) -> Callable[[Any], str]:
        """The target's shell lines. A function, since Snakemake would read `${X}` in a text as a wildcard."""
        # `module` and `conda activate` use unset variables.
        return lambda wildcards: f"set +u\n{self.allocation.setup}\n" if self.allocation.setup else ""

    def memory(self, wildcards: Any, resources: Any) -> int:
        """The MiB at which SLURM would kill the job, or 0."""
        per_core, whole = resources.get("mem_mb_per_cpu"), resources.get("mem_mb")
        granted = per_core * self.allocation.cores if per_core else whole
        return granted if self.scheduled and isinstance(granted, int) else 0


class Routing(BaseModel):
    root: Path
    run: str
    rules: dict[str, Rule] = {}
    dask_scheduler: str = ""

    @property
    def folders(self) -> Folders:
        return Folders(self.root)

    @property
    def file(self) -> Path:
        return self.folders.run(self.run) / "routing.json"

    @property
    def built(self) -> Path:
        return self.folders.run(self.run) / "built"

    def of_stage(self, stage: str) -> dict[str, Rule]:
        return {name: rule for name, rule in self.rules.items() if rule.stage == stage}

    def shard(self, rule: str, shard: str = "{shard}") -> Path:
        return self.folders.run(self.run) / rule / f"{shard}.json"

    def marker(self, rule: str, shard: str = "{shard}") -> Path:
        return self.shard(rule, shard).with_suffix(".done")

    def log(self, rule: str, shard: str = "{shard}") -> Path:
        return self.shard(rule, shard).with_suffix(".log")
