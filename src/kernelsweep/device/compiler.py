"""From a numba function to a cubin and the compiler's report on it. Needs no GPU."""

import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from kernelsweep.device.base import versions

_TOOLCHAIN = ("numba", "numba-cuda", "llvmlite", "cuda-core", "nvidia-nvvm", "nvidia-nvjitlink")
_TOOLCHAIN_12 = ("nvidia-cuda-nvcc-cu12", "nvidia-nvjitlink-cu12")


@dataclass(frozen=True)
class Resources:
    entry: str
    registers: int
    local_bytes: int
    spill_bytes: int
    shared_bytes: int
    parameters: list[str] = field(default_factory=list)  # Of a CUDA C kernel, as NumPy names their types.


@cache
def toolchain() -> list[str]:
    """The versions that decide what the compiler makes."""
    return versions(*_TOOLCHAIN, *_TOOLCHAIN_12)


@cache
def argument_types(signature: str) -> tuple[Any, ...]:
    from numba.core.sigutils import normalize_signature

    return tuple(normalize_signature(f"void({signature})")[0])


def compile_cubin(
    function: Callable[..., None],
    signature: str,
    arch: str,
    *,
    fastmath: bool,
    launch_bounds: int | tuple[int, ...] | None,
    max_registers: int | None,
) -> tuple[bytes, Resources]:
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda

    capability = divmod(int(arch.removeprefix("sm_")), 10)
    # numba-cuda asks the current device for its architecture when it meets a call to another function.
    device = SimpleNamespace(compute_capability=capability)
    with patch("numba.cuda.dispatcher.get_current_device", lambda: device):
        intermediate, _ = cuda.compile(
            function,
            argument_types(signature),
            device=False,
            abi="numba",
            cc=capability,
            output="ltoir",  # Link-time optimisation takes fewer registers than linking PTX.
            fastmath=fastmath,
            launch_bounds=launch_bounds,
        )
    options = LinkerOptions(
        arch=arch,
        link_time_optimization=True,
        max_register_count=max_registers,
        ptxas_options=["-v"],
        no_cache=True,  # The driver's cache would give the cubin without the report.
    )
    # If another thread's garbage collection closed it, nvJitLink would crash in the next link.
    with closing(Linker(ObjectCode.from_ltoir(intermediate), options=options)) as linker:
        cubin = bytes(linker.link("cubin").code)
        return cubin, read_report(linker.get_info_log())


def read_report(log: str) -> Resources:
    """What `ptxas -v` printed."""
    entry = re.search(r"Compiling entry function '([^']+)'", log)
    registers = re.search(r"Used (\d+) registers", log)
    if not entry or not registers:
        raise RuntimeError(f"the linker gave no resource report:\n{log}")

    def most(what: str) -> int:
        return max(map(int, re.findall(rf"(\d+) bytes {what}", log)), default=0)

    return Resources(entry[1], int(registers[1]), most("stack frame"), most("spill stores"), most("smem"))
