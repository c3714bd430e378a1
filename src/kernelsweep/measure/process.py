"""The supervisor's handle on a worker: requests with a limit on time and memory, and how it died."""

import math
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from kernelsweep.errors import NodeFault
from kernelsweep.measure.serving import SHOW_STACK

_POLL_SECONDS = 0.02
_STACK_SECONDS = 0.1
_EXIT_SECONDS = 5
_MEMORY_SHARE = 0.9
_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_INTERRUPTS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_LAUNCHERS_BYTES = 400e6  # The job's Snakemake processes, and the supervisor.


def memory_limit(granted: float) -> float:
    """What the worker may use before the scheduler, or the machine, would end the whole job."""
    if not granted:
        return _MEMORY_SHARE * psutil.virtual_memory().available
    return _MEMORY_SHARE * max(granted - _LAUNCHERS_BYTES, granted / 2)


class WorkerProcess:
    def __init__(
        self,
        module: str,
        cores: int,
        granted_bytes: float,
        meanwhile: Callable[[], None],
        runs_programs: bool = False,
    ) -> None:
        """`module` is one of `kernelsweep.measure` that serves requests. Waiting for it calls `meanwhile`."""
        self._meanwhile = meanwhile
        self._memory_limit = memory_limit(granted_bytes)
        self._connection, theirs = multiprocessing.Pipe()
        self._stack = tempfile.TemporaryFile()  # noqa: SIM115
        files = [theirs.fileno(), self._stack.fileno()]
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", f"kernelsweep.measure.{module}", *map(str, files)],
            stdin=subprocess.DEVNULL,
            pass_fds=files,
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(cores)),
        )
        theirs.close()
        self.alive = True
        self._children: list[psutil.Process] = []
        self._next_census = 0.0 if runs_programs else math.inf

    def ask(self, seconds: float, request: str, *arguments: Any) -> dict[str, Any]:
        self.send(request, *arguments)
        return self.reply(seconds)

    def send(self, request: str, *arguments: Any) -> None:
        with suppress(OSError):  # `reply` says why it is dead.
            self._connection.send((request, arguments))

    def reply(self, seconds: float) -> dict[str, Any]:
        """Or, once the worker is dead, the `status` and `message` that say why, and its `stack`."""
        deadline = time.monotonic() + seconds
        try:
            while not self._connection.poll(_POLL_SECONDS):
                self._meanwhile()
                if self._process.poll() is not None:
                    return self._post_mortem()
                if time.monotonic() > deadline:
                    return self._end("timeout", f"no answer within {seconds:g} s")
                if self._used_bytes() > self._memory_limit:
                    limit = f"{self._memory_limit / 1e6:,.0f} MB"
                    return self._end("out_of_memory", f"used over {limit} of host memory; see `mem_mb`")
            reply: dict[str, Any] = self._connection.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            return self._post_mortem()
        if reply.get("status") == "crashed":
            self.kill()
        return reply

    def _used_bytes(self) -> int:
        """With those of the programs that it runs, which take a while to find."""
        if time.monotonic() > self._next_census:
            self._children, self._next_census = (
                self._process.children(recursive=True),
                time.monotonic() + 0.25,
            )
        used: int = self._process.memory_info().rss
        for child in self._children:
            with suppress(psutil.Error):
                memory = child.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
        return used

    def _post_mortem(self) -> dict[str, Any]:
        for _ in range(round(_EXIT_SECONDS / _POLL_SECONDS)):
            if self._process.poll() is None:
                self._meanwhile()
                time.sleep(_POLL_SECONDS)
        code = self._process.returncode
        if code is None or code >= 0:
            return self._end("crashed", f"the process exited with code {code}")
        if -code in _INTERRUPTS:
            raise NodeFault(f"the job was interrupted by {signal.Signals(-code).name}")
        if -code == signal.SIGKILL:
            time.sleep(1)  # If the whole job is being killed, this process goes too, and blames no point.
            return self._end("out_of_memory", "the process got SIGKILL, as it does when memory runs out")
        return self._end(
            "crashed", f"the process died of {signal.Signals(-code).name}: {signal.strsignal(-code)}"
        )

    def _end(self, status: str, message: str) -> dict[str, Any]:
        with suppress(psutil.NoSuchProcess):
            if self._process.poll() is None:
                self._process.send_signal(SHOW_STACK)
                time.sleep(_STACK_SECONDS)
        self._stack.seek(0)
        stack = self._stack.read().decode(errors="replace")
        self.kill()
        return {"status": status, "message": message, "stack": stack}

    def kill(self) -> None:
        """Returns once the worker is gone, and so has let go of the device."""
        self.alive = False
        with suppress(psutil.NoSuchProcess):
            for process in (*self._process.children(recursive=True), self._process):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait()
        self._connection.close()
        self._stack.close()
