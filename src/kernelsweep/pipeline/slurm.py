"""What is asked of SLURM's own commands."""

import getpass
import math
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from kernelsweep.errors import KernelsweepError

ENDED = {"COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "DEADLINE", "PREEMPTED"}
ENDED |= {"NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY"}

_ANSWER_SECONDS = 120
_FIELDS = ("JobID", "State", "exit_code", "BatchHost", "Reason", "Name", "Comment")


class Entry(NamedTuple):
    id: str
    state: str
    ending: str  # `CODE:SIGNAL` from SLURM 23.02 on, and a wait status before.
    node: str
    reason: str
    name: str  # That of its run.
    comment: str  # Its rule and its shard.
    cluster: str

    @property
    def exit_code(self) -> int:
        code, colon, _ = self.ending.partition(":")
        return int(code or 0) >> (0 if colon else 8)


def comment(rule: str, shard: str) -> str:
    """As the executor words it."""
    return f"rule_{rule}_wildcards_{shard}"


def queue(names: Iterable[str], clusters: Iterable[str] = ()) -> list[Entry]:
    """The user's jobs with these names, and those that have just ended."""
    options = [
        "--noheader",
        "--all",
        "--states=all",
        f"--user={getpass.getuser()}",
        f"--name={','.join(names)}",
    ]
    options.append("--Format=" + ",".join(f"{field}:0|" for field in _FIELDS))
    entries = []
    for cluster in sorted({*clusters} or {""}):
        for line in _ask("squeue", *options, cluster=cluster).splitlines():
            if len(fields := line.split("|")) > len(_FIELDS):
                entries.append(Entry._make([*map(str.strip, fields[: len(_FIELDS)]), cluster]))
    return entries


def is_idle(cluster: str) -> bool:
    """Whether the user has no job at all."""
    with suppress(KernelsweepError):
        jobs = _ask(
            "squeue", "--noheader", "--all", "--format=%i", f"--user={getpass.getuser()}", cluster=cluster
        )
        return not re.search(r"^\d", jobs, re.MULTILINE)
    return False


def cancel(option: str, cluster: str = "") -> None:
    with suppress(KernelsweepError):
        _ask("scancel", "--quiet", option, cluster=cluster)


def refusal(sbatch: str) -> str:
    """Why this command line, with `--parsable`, would be refused. Nothing runs."""
    # The test alone also fails for nodes that are down only now, and gives a vaguer reason.
    for option in ("--test-only", "--begin=now+1hour"):
        done = subprocess.run(f"{sbatch} {option} --wrap=true", shell=True, capture_output=True, text=True)
        if not done.returncode:
            if option != "--test-only":
                cancel(*done.stdout.split()[-1].split(";"))
            return ""
    return done.stderr.strip()


def own_deadline() -> float:
    """When this job's allocation ends, by the clock of `time.time`."""
    with suppress(KeyError, ValueError, KernelsweepError, FileNotFoundError):
        return int(_ask("squeue", "--noheader", "--format=%e", f"--jobs={os.environ['SLURM_JOB_ID']}"))
    return math.inf


def _ask(*command: str, cluster: str = "") -> str:
    # A user's defaults would hide some jobs.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))
    }
    environment["SLURM_TIME_FORMAT"] = "%s"
    words = [*command, *[f"--clusters={cluster}"] * bool(cluster)]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=_ANSWER_SECONDS, env=environment)
    except subprocess.TimeoutExpired:
        raise KernelsweepError(f"{command[0]} gave no answer within {_ANSWER_SECONDS} s") from None
    if done.returncode:
        raise KernelsweepError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
