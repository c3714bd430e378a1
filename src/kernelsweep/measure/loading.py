"""Imports a kernel in order to run it."""

from pathlib import Path

from kernelsweep.device import program
from kernelsweep.study.kernel import Kernel


def load_kernel(snapshot: Path, origin: Path) -> Kernel:
    """From here on, the programs that are compiled are cached under this kernel's hash."""
    kernel = Kernel.load(snapshot, origin)
    program.cache.source = kernel.digest
    return kernel
