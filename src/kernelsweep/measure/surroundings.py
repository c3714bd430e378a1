"""What may spoil a measurement without being the kernel's fault."""

import errno
import math
import os
import re
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

from kernelsweep.device.card import Card
from kernelsweep.errors import KernelsweepError, NodeFault, OutOfTime

SHARE_GPU = "KERNELSWEEP_SHARE_GPU"
PATIENCE_SECONDS = 30  # With another process on the GPU.

# Seconds from one look at the card to the next. A process needs longer than the first to create its context.
_BETWEEN_POINTS, _WITHIN_A_POINT = 0.05, 1
_STEP_ENDED = re.compile("CANCELLED AT|code 143|SIGTERM")
# A program can only print these, so they are sought in messages.
_DISK_FAULTS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.ESTALE)]


class Surroundings:
    def __init__(self, deadline: Callable[[], float]) -> None:
        """`deadline` asks when the job must stop, by the clock of `time.time`."""
        self._ask_deadline, self._deadline, self._folder = deadline, deadline(), Path.cwd()
        self._card: Card | None = None
        self._programs = False
        self._looked, self._disturbance = -math.inf, ""
        signal.signal(signal.SIGCONT, self._resumed)

    def _resumed(self, *_: object) -> None:
        self._disturbance = "the job was suspended"

    def watch_gpu(self, bus_id: str, programs: bool) -> None:
        """The processes of `programs` cannot be told from others, so the card is seen only between them."""
        self._card = self._card or Card(bus_id, own_contexts=not programs)
        self._programs = programs

    def settle(self) -> None:
        """Before a measurement: waits until the GPU is free."""
        end = time.monotonic() + PATIENCE_SECONDS
        self._check_job()
        while intruders := self._intruders(_BETWEEN_POINTS):
            assert self._card
            if time.monotonic() > end:
                raise self.fault(_in_use(intruders))
            self._card.excuse(intruders)
            self._check_job()
            self._looked = -math.inf
        self._disturbance = ""

    def glance(self, ended: bool = False) -> None:
        """Many times a second while the worker is busy."""
        self._check_job()
        interval = _WITHIN_A_POINT if not ended else 0 if self._programs else _BETWEEN_POINTS
        if (ended or not self._programs) and (intruders := self._intruders(interval)):
            self._disturbance, self._looked = _in_use(intruders), -math.inf if ended else self._looked

    def disturbance(self) -> str:
        """After a measurement: why it cannot be trusted."""
        self.glance(ended=True)
        return self._disturbance

    def rule_out(self, message: str) -> None:
        """Raises if a point's failure, with this message, was the machine's."""
        for fault in _DISK_FAULTS:
            if fault in message:
                raise self.fault(f"{fault}, in this failure:\n{message}")
        # Preemption with a grace time ends the job's steps, and brings its end forward.
        if _STEP_ENDED.search(message) and self._ask_deadline() < self._deadline:
            sys.exit(128 + signal.SIGTERM)
        if self._card and (fault := self._card.fault()):
            raise self.fault(fault)

    def short_of_memory(self) -> None:
        """Raises if the memory that a point lacked may be held by another process."""
        if self._card and not os.environ.get(SHARE_GPU) and (others := self._card.hoarders()):
            raise self.fault(f"a point ran out of memory, and {_in_use(others)}")

    def fault(self, reason: str) -> NodeFault:
        return NodeFault(f"cannot measure on {socket.gethostname()}: {reason}")

    def _check_job(self) -> None:
        if time.time() > self._deadline:
            later = self._ask_deadline()  # A suspension moves it.
            if not time.time() < later < math.inf:
                raise OutOfTime
            self._deadline = later
        if (folder := Path.cwd()) != self._folder:
            raise KernelsweepError(f"{self._folder} was moved to {folder}. Run again from there")

    def _intruders(self, interval: float) -> set[int]:
        if not self._card or os.environ.get(SHARE_GPU) or time.monotonic() - self._looked < interval:
            return set()
        intruders = self._card.intruders()
        self._looked = time.monotonic()
        return intruders


def _in_use(processes: set[int]) -> str:
    ids = ", ".join(map(str, sorted(processes)))
    return (
        f"another process is using the GPU (among the ids {ids}). To measure all the same, set {SHARE_GPU}=1"
    )
