"""Opens a back end's device."""

import importlib.util
import socket

from kernelsweep.device.base import Device
from kernelsweep.errors import KernelsweepError


def require_cuda_packages(*names: str) -> None:
    for name in names:
        if importlib.util.find_spec(name) is None:
            advice = "run `make setup CUDA=13` (or 12), or install kernelsweep's extra `cuda13` or `cuda12`"
            raise KernelsweepError(f"a cuda target needs the package {name}: {advice}")


def require_gpu() -> None:
    """A cuda target never falls back to the CPU."""
    require_cuda_packages("cupy", "numba_cuda")
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        raise KernelsweepError(f"no usable GPU on {socket.gethostname()}: {error}") from None


def open_device(backend: str, threads: int, threads_are_an_axis: bool) -> Device:
    if backend == "cpu":
        from kernelsweep.device.cpu import Cpu

        return Cpu(threads, threads_are_an_axis)
    require_cuda_packages("cupy", "numba_cuda")
    from kernelsweep.device import context

    creating = context.start()
    importlib.import_module("numba.cuda")
    require_gpu()
    from kernelsweep.device.gpu import Gpu

    return Gpu(creating.result())
