"""Opens a back end's device, and knows its ceilings."""

import importlib.util
import re
import socket
from pathlib import Path

from kernelsweep.device.base import Device
from kernelsweep.errors import KernelsweepError
from kernelsweep.files import read_json, write_json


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


def ceilings(device: Device, folder: Path) -> dict[str, float]:
    """Measured once for each device model, and for each count of a CPU's threads."""
    name = f"{device.name} {getattr(device, 'threads', '')}".strip()
    if not stored_ceilings(name, folder):
        write_json(_file(name, folder), device.measure_ceilings(), indent=2)
        device.release_memory()
    return stored_ceilings(name, folder)


def forget_ceilings(folder: Path, since: float) -> None:
    """Those from a time when the device was not to be trusted."""
    for path in folder.glob("*.json"):
        if path.stat().st_mtime >= since:
            path.unlink(missing_ok=True)


def stored_ceilings(name: str, folder: Path) -> dict[str, float]:
    try:
        return dict(read_json(_file(name, folder)))
    except (FileNotFoundError, ValueError):
        return {}


def _file(name: str, folder: Path) -> Path:
    return folder / (re.sub(r"\W+", "-", name) + ".json")
