"""One card as seen from outside the worker: who else uses it, and whether it has failed."""

import time
from contextlib import suppress

import psutil
import pynvml

_LEAVING_SECONDS = 0.25  # A process that has just ended may still be listed.
_SAMPLE_SECONDS = 1.0  # The longest time over which the driver averages a card's load.
_BUSY_PERCENT = 5  # A desktop takes less.
_HOARD_SHARE = 0.1
_UNTOLD = (pynvml.NVMLError, pynvml.NVMLLibraryMismatchError)


class Card:
    """What the driver or the user's permissions do not tell counts as being in order."""

    def __init__(self, bus_id: str, own_contexts: int) -> None:
        self._own_contexts, self._handle, self._divided = own_contexts, None, False
        self._idle: set[int] = set()
        self._since = 0
        with suppress(*_UNTOLD):
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(bus_id)
            self._divided = pynvml.nvmlDeviceGetMigMode(self._handle)[0] == pynvml.NVML_DEVICE_MIG_ENABLE
        self._errors = self._memory_errors()

    def fault(self) -> str:
        if self._handle is None:
            return ""
        try:
            pynvml.nvmlDeviceGetMemoryInfo(self._handle)
        except pynvml.NVMLError as error:
            if error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
                return "the GPU has fallen off its bus"
        return "the GPU's memory had an uncorrectable error" if self._memory_errors() > self._errors else ""

    def _memory_errors(self) -> int:
        with suppress(*_UNTOLD):
            kind = pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
            return 0 if self._handle is None else int(pynvml.nvmlDeviceGetTotalEccErrors(self._handle, *kind))
        return 0

    def _neighbours(self) -> tuple[dict[int, int], bool]:
        """Other compute processes with their bytes, and whether the worker is certainly not among them.

        In a container, the driver may give the host's process ids. A MIG instance has no neighbours.
        """
        if self._handle is None or self._divided:
            return {}, True
        with suppress(*_UNTOLD):
            listed = pynvml.nvmlDeviceGetComputeRunningProcesses(self._handle)
            if len(listed) > self._own_contexts:
                drawing = {each.pid for each in pynvml.nvmlDeviceGetGraphicsRunningProcesses(self._handle)}
                family = {each.pid for each in psutil.Process().children(recursive=True)}
                others = {
                    each.pid: each.usedGpuMemory or 0
                    for each in listed
                    if each.pid not in drawing | family and not _serves_mps(each.pid)
                }
                certain = not self._own_contexts or any(each.pid in family for each in listed)
                return (others if certain or len(others) > self._own_contexts else {}), certain
        return {}, True

    def hoarders(self) -> set[int]:
        """The neighbours, if they hold enough memory to matter."""
        if others := self._neighbours()[0]:
            with suppress(*_UNTOLD):
                if sum(others.values()) > _HOARD_SHARE * pynvml.nvmlDeviceGetMemoryInfo(self._handle).total:
                    return set(others)
        return set()

    def intruders(self) -> set[int]:
        """Neighbours that have not been seen idle, or have worked since."""
        listed, certain = self._neighbours()
        others = set(listed)
        if others - self._idle:
            time.sleep(_LEAVING_SECONDS)
            others &= self._neighbours()[0].keys()
        if others & self._idle:
            with suppress(*_UNTOLD):
                samples = pynvml.nvmlDeviceGetProcessUtilization(self._handle, self._since)
                busy = {each.pid for each in samples if each.smUtil} & others
                if certain or len(busy) > self._own_contexts:
                    self._idle -= busy
        return others - self._idle

    def excuse(self, processes: set[int]) -> None:
        """Those that only hold a context, as an open notebook does. The worker must be idle meanwhile."""
        time.sleep(_SAMPLE_SECONDS)
        since, loads = int(time.time() * 1e6), [0]
        with suppress(*_UNTOLD):
            for _ in range(4):
                time.sleep(_SAMPLE_SECONDS / 4)
                loads.append(pynvml.nvmlDeviceGetUtilizationRates(self._handle).gpu)
        if max(loads) < _BUSY_PERCENT:
            self._idle, self._since = self._idle | processes, since


def _serves_mps(pid: int) -> bool:
    """The driver puts all that its clients do, the worker's launches too, down to that server."""
    with suppress(*_UNTOLD):
        return bool(pynvml.nvmlSystemGetProcessName(pid).endswith("nvidia-cuda-mps-server"))
    return False
