"""The driver before there is a context: the GPU's name, and a context made in the background."""

import ctypes
import socket
import time
from concurrent.futures import Future, ThreadPoolExecutor

from kernelsweep.errors import KernelsweepError


def gpu_name() -> str:
    """Of the card that a CUDA program gets by default. This needs none of the CUDA packages."""
    name = ctypes.create_string_buffer(256)
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        if code := driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
            raise OSError(f"the driver gave the error {code}")
    except OSError as error:
        raise KernelsweepError(f"no usable GPU on {socket.gethostname()}: {error}") from None
    return name.value.decode()


def start() -> Future[float]:
    """Gives the seconds that creating it took. CuPy says what is wrong where it cannot be done."""
    from cuda.bindings import driver

    def create() -> float:
        try:
            driver.cuInit(0)
            _, device = driver.cuDeviceGet(0)
            begun = time.perf_counter()
            driver.cuDevicePrimaryCtxRetain(device)
        except (RuntimeError, TypeError):
            return 0
        return time.perf_counter() - begun

    return ThreadPoolExecutor(1).submit(create)
