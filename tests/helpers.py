"""A project folder in which the tests run the real commands."""

import os
import re
import subprocess
import sys
import textwrap
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil
import pytest
import xarray as xr

from kernelsweep.measure import answer, loading
from kernelsweep.store.table import table

ROOT = Path(__file__).parents[1]
KERNELS = ROOT / "tests/kernels"
BIN = Path(sys.executable).parent
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """A page's examples."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def start(self, *command, **options):
        options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.environment, **options)

    def command(self, *command, code=0):
        process = self.start(*command)
        try:
            output, _ = process.communicate(timeout=300)
        finally:
            process.kill()
        assert process.returncode == code, output
        return output

    def run(self, *options, code=0):
        return self.command("kernelsweep", "run", "study.yaml", *options, code=code)

    def dataset(self, study="s"):
        return xr.load_dataset(self.folder / "results" / study / "study.nc")

    def rows(self, *index, study="s"):
        return table(self.dataset(study)).set_index(list(index))


@cache
def _frozen(name):
    return answer.freeze(ROOT / "kernels" / name)


def load_built_in(name):
    """A built-in kernel's package."""
    return loading.load_kernel(*_frozen(name)).module


def submodule(kernel, name):
    return import_module(f"{load_built_in(kernel).__name__}.{name}")


def kill_jobs(run):
    """With SIGKILL, and nothing else that a run has started."""
    for child in psutil.Process(run.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "kernelsweep.pipeline.steps" in child.cmdline():
                child.kill()


def require(present, what):
    """Skips where a tool is missing. .ci/run installs every tool, and makes that a failure."""
    if not present:
        (pytest.fail if os.environ.get("KERNELSWEEP_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")
