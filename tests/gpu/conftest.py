import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

from kernelsweep.device.nvml import has_gpu


@pytest.fixture(scope="session", autouse=True)
def needs_a_gpu():
    if not has_gpu():
        pytest.skip("needs a GPU")


@pytest.fixture(params=["memcheck", "racecheck", "synccheck", "initcheck"])
def sanitise(request):
    """Runs a script under each tool of compute-sanitizer. With no pool, each array has its own bounds."""
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")

    def run(script):
        command = [
            "compute-sanitizer",
            "--tool",
            request.param,
            "--error-exitcode",
            "1",
            sys.executable,
            "-c",
        ]
        command.append(f"import cupy; cupy.cuda.set_allocator(None)\n{script}")
        done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True, timeout=280)
        assert done.returncode == 0 and " 0 errors" in done.stdout.replace("(", " "), (
            done.stdout + done.stderr
        )

    return run
