"""Measures one point in this process, where a debugger or a profiler can see it."""

import math
import sys
from pathlib import Path
from typing import Any

import xarray as xr

from kernelsweep.device.context import gpu_name
from kernelsweep.device.cores import available_cores
from kernelsweep.errors import KernelsweepError
from kernelsweep.measure.commands import trial
from kernelsweep.measure.commands.executable import Executable
from kernelsweep.measure.commands.group import Failed
from kernelsweep.measure.devices import open_device
from kernelsweep.measure.point import Trial
from kernelsweep.measure.problem import Problem
from kernelsweep.study.axes import Value
from kernelsweep.study.kernel import Kernel
from kernelsweep.variables import METRIC_PREFIX, STAGE_PREFIX

_SHOWN = ("status", "seconds", "timer", "throughput", "bandwidth", "error", "registers", "spill_bytes")


def measure(kernel: Kernel, backend: str, arguments: dict[str, Any]) -> xr.Dataset:
    """With a cold cache, and no time limit. What would be a point's status is raised."""
    device = open_device(backend, arguments.get("threads") or available_cores(), True)
    problem = {n: v for n, v in arguments.items() if kernel.schema.backends[backend][n].role == "problem"}
    point = Trial(kernel, backend, device, Problem(kernel, problem), arguments, True, math.inf)
    point.measure()
    return _figures(point.record)


def run_program(executable: Executable, backend: str, axes: dict[str, Value], once: bool) -> xr.Dataset:
    """Shows what the program printed. The attribute `folder` leads to any files that it wrote."""
    if backend == "cuda":
        gpu_name()
    executable.verify()
    point = trial.Trial(executable, executable.values(axes, Path.cwd(), available_cores()), math.inf)
    try:
        folder = point.measure(brief=0 if once else None, keep_output=True)
    except Failed as failure:
        raise KernelsweepError(str(failure)) from None
    assert point.last
    print(point.last.stdout, point.last.stderr, sep="", end="", file=sys.stderr)
    if not folder.exists():
        return _figures(point.record)
    print(f"Its files are in {folder}", file=sys.stderr)
    return _figures(point.record).assign_attrs(folder=str(folder))


def _figures(record: dict[str, Any]) -> xr.Dataset:
    own = [name for name in record if name.startswith((STAGE_PREFIX, METRIC_PREFIX))]
    return xr.Dataset({name: record[name] for name in (*_SHOWN, *own) if name in record})
