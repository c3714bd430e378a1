"""The driver before there is a context: the GPU's name, and a context made in the background."""

import ctypes
import socket
import time
from concurrent.futures import Future, ThreadPoolExecutor

from kernelsweep.errors import NodeFault


def _call(function: str, *arguments: object) -> None:
    """For the card that a CUDA program gets by default. This needs none of the CUDA packages."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        if code := driver.cuInit(0) or getattr(driver, function)(*arguments):
            raise OSError(f"the driver gave the error {code}")
    except OSError as error:
        raise NodeFault(f"no usable GPU on {socket.gethostname()}: {error}") from None


def _text(function: str) -> str:
    text = ctypes.create_string_buffer(256)
    _call(function, text, len(text), 0)
    return text.value.decode()


def gpu_name() -> str:
    return _text("cuDeviceGetName")


def gpu_bus_id() -> str:
    return _text("cuDeviceGetPCIBusId")


def try_context() -> None:
    """Raises where a program could not get one."""
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(ctypes.c_void_p()), 0)
    _call("cuDevicePrimaryCtxRelease_v2", 0)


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
