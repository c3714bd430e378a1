"""GPU parameter studies: from a grid in YAML to SLURM jobs, a verified dataset and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.interface import Refused, Run, Work, Wrong

if TYPE_CHECKING:
    from kernelsweep.device.cuda_program import CudaProgram
    from kernelsweep.device.program import Program
    from kernelsweep.device.uploads import upload
    from kernelsweep.measure.answer import solve
    from kernelsweep.measure.tuned import best
    from kernelsweep.store.cube import cube, open
    from kernelsweep.study.source import SNAKEFILE

__all__ = [
    "SNAKEFILE",
    "CudaProgram",
    "KernelsweepError",
    "Program",
    "Refused",
    "Run",
    "Work",
    "Wrong",
    "best",
    "cube",
    "open",
    "solve",
    "upload",
]

# Imported at first use, so that the command and each job's Snakefile start quickly.
_HOMES = {
    "Program": "device.program",
    "CudaProgram": "device.cuda_program",
    "SNAKEFILE": "study.source",
    "upload": "device.uploads",
    "solve": "measure.answer",
    "best": "measure.tuned",
    "cube": "store.cube",
    "open": "store.cube",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kernelsweep' has no attribute {name!r}")
    return getattr(import_module(f"kernelsweep.{_HOMES[name]}"), name)
