"""The worker's end of a `WorkerProcess`."""

import ctypes
import faulthandler
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from kernelsweep.startup import collect_rarely

SHOW_STACK = signal.SIGUSR1
_SET_PARENT_DEATH_SIGNAL = 1


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def serve(worker: object) -> None:
    """Answers requests, which name the worker's methods. The arguments: a pipe, and a file for stacks."""
    pipe, stack = map(int, sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The supervisor tells an interrupt by the signal.
    faulthandler.enable(stack)
    faulthandler.register(SHOW_STACK, stack)
    # A hung kernel must not outlive its job, and is the one to go when memory runs out.
    die_with_parent()
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    collect_rarely()  # The worker collects after each point.
    connection = Connection(pipe)
    while True:
        request, arguments = connection.recv()
        connection.send(getattr(worker, request)(*arguments))
