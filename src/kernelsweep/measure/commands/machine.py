"""The device that a program runs on, as seen from outside that program."""

import importlib.util
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from kernelsweep.device.base import versions
from kernelsweep.device.context import gpu_bus_id, gpu_name
from kernelsweep.device.nvml import driver_version
from kernelsweep.measure.ceilings import ceilings, stored_ceilings
from kernelsweep.measure.devices import open_device
from kernelsweep.measure.job_cache import use_job_cache
from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Shard


class Machine:
    def __init__(self, backend: str, cores: int, threads_are_an_axis: bool) -> None:
        self._cpu = open_device(backend, cores, threads_are_an_axis) if backend == "cpu" else None
        self.name = self._cpu.name if self._cpu else gpu_name()
        self.bus_id = None if self._cpu else gpu_bus_id()

    def facts(self) -> dict[str, Any]:
        own = self._cpu.facts() if self._cpu else {"device": self.name}
        driver = [] if self._cpu else [f"driver {driver_version()}"]
        return own | {"versions": ", ".join([*driver, *versions("kernelsweep")])}

    def ceilings(self, shard: Shard) -> dict[str, float]:
        """A GPU's need a CUDA extra. They are measured in a process that then ends."""
        folder = Folders(shard.root).ceilings
        if self._cpu:
            return ceilings(self._cpu, folder)
        if not stored_ceilings(self.name, folder) and all(
            map(importlib.util.find_spec, ("cupy", "numba_cuda"))
        ):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(_measure_gpu, shard).result()
        return stored_ceilings(self.name, folder)


def _measure_gpu(shard: Shard) -> None:
    use_job_cache(shard)
    ceilings(open_device("cuda", 1, False), Folders(shard.root).ceilings)
