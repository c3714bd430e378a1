"""What the driver's management library tells, without a CUDA context."""

import os
from contextlib import suppress
from typing import Any

import pynvml

_THROTTLES = {
    "power": pynvml.nvmlClocksEventReasonSwPowerCap | pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown,
    "heat": pynvml.nvmlClocksEventReasonSwThermalSlowdown | pynvml.nvmlClocksEventReasonHwThermalSlowdown,
    "hardware": pynvml.nvmlClocksEventReasonHwSlowdown,
}


def has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return False
    try:
        pynvml.nvmlInit()
        return bool(pynvml.nvmlDeviceGetCount())
    except pynvml.NVMLError:
        return False


def gpu_names() -> set[str]:
    """The models of the cards that this user may open."""
    names = set()
    for i in range(pynvml.nvmlDeviceGetCount() if has_gpu() else 0):
        with suppress(pynvml.NVMLError):
            names.add(pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(i)))
    return names


def sole_arch() -> str | None:
    """The architecture of this machine's cards, if they have only one."""
    with suppress(pynvml.NVMLError):
        handles = map(
            pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount() if has_gpu() else 0)
        )
        found = {"sm_{}{}".format(*pynvml.nvmlDeviceGetCudaComputeCapability(each)) for each in handles}
        return found.pop() if len(found) == 1 else None
    return None


def driver_version() -> str:
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        return str(pynvml.nvmlSystemGetDriverVersion())
    return "unknown"


class Monitor:
    """One card's clocks. Whatever a card or its permissions do not give is left out."""

    def __init__(self, pci_bus_id: str) -> None:
        self.driver, self._handle = driver_version(), None
        with suppress(pynvml.NVMLError):
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(pci_bus_id)

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {}
        if self._handle is not None:
            with suppress(pynvml.NVMLError):
                state["sm_clock"] = pynvml.nvmlDeviceGetClockInfo(self._handle, pynvml.NVML_CLOCK_SM)
                state["memory_clock"] = pynvml.nvmlDeviceGetClockInfo(self._handle, pynvml.NVML_CLOCK_MEM)
                reasons = pynvml.nvmlDeviceGetCurrentClocksEventReasons(self._handle)
                state["throttling"] = ", ".join(name for name, mask in _THROTTLES.items() if reasons & mask)
        return state
