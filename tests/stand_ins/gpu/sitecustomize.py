"""In every Python process, stands in for the driver and NVML of the GPU that $DESK/gpu.json describes."""

import ctypes
import json
import os
from pathlib import Path
from types import SimpleNamespace

import pynvml


def gpu():
    return SimpleNamespace(**json.loads(Path(os.environ["DESK"], "gpu.json").read_text()))


def _text(buffer, *_):
    buffer.value = gpu().name.encode()
    return 0


DRIVER = SimpleNamespace(
    cuInit=lambda _: 0,
    cuDeviceGetName=_text,
    cuDeviceGetPCIBusId=_text,
    cuDevicePrimaryCtxRetain=lambda *_: 719 * gpu().broken,
    cuDevicePrimaryCtxRelease_v2=lambda _: 0,
)
NVML = {
    "Init": lambda: None,
    "SystemGetDriverVersion": lambda: gpu().driver,
    "SystemGetProcessName": lambda _: gpu().neighbour,
    "DeviceGetHandleByPciBusId": lambda _: 1,
    "DeviceGetMigMode": lambda _: [0, 0],
    "DeviceGetMemoryInfo": lambda _: SimpleNamespace(total=2**36),
    "DeviceGetTotalEccErrors": lambda *_: gpu().ecc,
    "DeviceGetGraphicsRunningProcesses": lambda _: [],
    "DeviceGetComputeRunningProcesses": lambda _: (
        [SimpleNamespace(pid=7, usedGpuMemory=1)] * bool(gpu().neighbour)
    ),
    "DeviceGetUtilizationRates": lambda _: SimpleNamespace(gpu=gpu().load),
    "DeviceGetProcessUtilization": lambda *_: [SimpleNamespace(pid=7, smUtil=gpu().load)],
}


class Library(ctypes.CDLL):
    def __new__(cls, name=None, *_, **__):
        return DRIVER if name == "libcuda.so.1" else super().__new__(cls)


ctypes.CDLL = Library
vars(pynvml).update({f"nvml{name}": function for name, function in NVML.items()})
