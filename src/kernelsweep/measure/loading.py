"""Imports a kernel in order to run it."""

from pathlib import Path

from kernelsweep.device.cubin import cache
from kernelsweep.study.kernel import Kernel
from kernelsweep.study.source import tops


def load_kernel(snapshot: Path, origin: Path) -> Kernel:
    """From here on, the programs that are compiled are cached under this kernel's hash."""
    cache.tops = tops(snapshot.resolve(), origin)
    cache.source = cache.tops[0].name
    return Kernel.load(snapshot, origin)
