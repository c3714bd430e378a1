"""In a job's Python processes, records and refuses the network and any write to the home."""

import os
import socket
import sys
from pathlib import Path


def _trespass(event, arguments):
    if event == "socket.connect":
        return arguments[0].family != socket.AF_UNIX
    writes = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    return event == "socket.getaddrinfo" or (writes and str(arguments[0]).startswith(os.environ["HOME"]))


def _guard(event, arguments):
    if _trespass(event, arguments):
        Path(os.environ["DESK"], "trespass").write_text(f"{event} {arguments}")
        raise PermissionError(event)


if "SLURM_JOB_ID" in os.environ:
    Path(os.environ["DESK"], "guarded").touch()
    sys.addaudithook(_guard)
