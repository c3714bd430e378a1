"""Runs a program in a process group that does not outlive its time limit, nor this process."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MOST_OUTPUT = 50_000_000
GRACE_SECONDS = 3  # Between SIGTERM and SIGKILL: srun needs it to end its tasks on other nodes.

_POLL_SECONDS = 0.1
_SHOWN_LINES = 12
# The group's leader. Its input closes if this process dies, even of SIGKILL.
_GUARD = ["/bin/sh", "-c", f"trap '' TERM; read _; kill -TERM 0; sleep {GRACE_SECONDS}; kill -KILL 0"]


class Failed(Exception):
    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Ran:
    stdout: str
    stderr: str
    seconds: float

    def ending(self) -> str:
        """The last lines of each stream, to go below a message."""
        lines = [line for text in (self.stdout, self.stderr) for line in text.splitlines()[-_SHOWN_LINES:]]
        return "".join(f"\n  {line[:200]}" for line in lines)


def run(words: list[str], folder: Path, environment: Mapping[str, str], limit: float) -> Ran:
    """Raises Failed unless the program exits with 0."""
    name, stopped, ended = Path(words[0]).name, list[Failed](), threading.Event()
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard,
    ):

        def send(number: int) -> None:
            with suppress(ProcessLookupError):
                os.killpg(guard.pid, number)

        def watch() -> None:
            while not stopped and not ended.wait(_POLL_SECONDS):
                if time.perf_counter() - start > limit:
                    stopped.append(Failed("timeout", f"{name} did not end within the time limit"))
                elif sum(os.fstat(file.fileno()).st_size for file in (stdout, stderr)) > MOST_OUTPUT:
                    stopped.append(Failed("failed", f"{name} printed over {MOST_OUTPUT // 10**6} MB"))
            if stopped:
                send(signal.SIGTERM)
                ended.wait(GRACE_SECONDS)
                send(signal.SIGKILL)

        watcher, start = threading.Thread(target=watch), time.perf_counter()
        watcher.start()
        try:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            process = subprocess.Popen(words, cwd=folder, env=environment, process_group=guard.pid, **streams)  # type: ignore[call-overload]
            code = process.wait()  # Without a time-out, which would poll and blur the time.
            seconds = time.perf_counter() - start
        except (OSError, ValueError) as error:
            raise Failed("failed", f"cannot start {name}: {getattr(error, 'strerror', error)}") from None
        finally:
            ended.set()
            watcher.join()
        send(signal.SIGKILL)  # Whatever it has left behind.
        texts = []
        for file in (stdout, stderr):
            file.seek(max(0, file.seek(0, os.SEEK_END) - MOST_OUTPUT))
            texts.append(file.read().decode(errors="replace").replace("\r\n", "\n"))
    ran = Ran(texts[0], texts[1], seconds)
    if failure := next(iter(stopped), None) or _blame(name, code):
        raise Failed(failure.status, f"{failure}{ran.ending()}")
    return ran


def _blame(name: str, code: int) -> Failed | None:
    if code >= 0:
        return Failed("failed", f"{name} exited with code {code}") if code else None
    if -code in (signal.SIGTERM, signal.SIGKILL):
        time.sleep(1)  # If the whole job is being ended, this process goes too, and blames no point.
    status = "out_of_memory" if -code == signal.SIGKILL else "crashed"
    return Failed(status, f"{name} died of {signal.Signals(-code).name}: {signal.strsignal(-code)}")
