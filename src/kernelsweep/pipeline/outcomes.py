"""What becomes of a job that SLURM has ended, refused, or will never start."""

import re
from typing import NamedTuple

from kernelsweep.pipeline.slurm import Entry

# A step's exit codes, after sysexits.h.
NODE_FAULT, OUT_OF_TIME = 69, 75

MOST_IDLE_ATTEMPTS = 3
_KILLED = 128  # The shell adds a signal's number to this.

# What sbatch says when the same request may pass later.
LATER = re.compile(r"(?i)(Max|Grp)Submit|Unable to contact|Socket timed out|temporarily|inactive or drain")
OWN_LIMIT = re.compile(r"MaxSubmitJob(PerUser)?Limit")
VAGUE = "PartitionConfig"  # Until the scheduler has looked at the job, and names the limit.
# Why a job that SLURM has accepted would wait for ever.
_NEVER = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|Invalid(Account|QOS)|\w+NotAllowed|(QOS|Assoc)(Max\w+PerJob|Min)"
)


class Outcome(NamedTuple):
    reason: str
    again: bool
    blames_node: bool = False


def is_stuck(entry: Entry) -> bool:
    return entry.state == "PENDING" and bool(_NEVER.match(entry.reason))


def judge(entry: Entry | None, idle_attempts: int) -> Outcome:
    """For a job that did not complete. `idle_attempts` are those in a row that have stored nothing."""
    patient = idle_attempts < MOST_IDLE_ATTEMPTS
    if entry is None:
        return Outcome("left the queue unfinished", patient)
    if entry.state == "TIMEOUT" or (entry.state, entry.exit_code) == ("FAILED", OUT_OF_TIME):
        if idle_attempts:
            return Outcome("stored nothing within its `runtime`: raise that", False)
        return Outcome("reached its `runtime`", True)
    if entry.state == "PREEMPTED":
        return Outcome("was preempted", True)
    if entry.state in ("CANCELLED", "DEADLINE"):
        return Outcome("was cancelled", False)
    if entry.state == "OUT_OF_MEMORY":
        return Outcome("was killed for memory: see `mem_mb`", patient)
    if entry.state != "FAILED":
        return Outcome(f"lost its node {entry.node}", patient)
    if entry.exit_code == NODE_FAULT:
        return Outcome(f"could not measure on {entry.node}", patient, blames_node=True)
    if not 0 < entry.exit_code <= _KILLED:
        return Outcome("was killed", patient)
    return Outcome(f"exited with code {entry.exit_code}", False)
