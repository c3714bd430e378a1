"""Creates the CUDA context in a thread, while the process imports CuPy and numba."""

import time
from concurrent.futures import Future, ThreadPoolExecutor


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
