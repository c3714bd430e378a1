"""Shortens the start of kernelsweep's own processes. A program that imports it is left alone."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 makes imports a fifth slower.


def collect_rarely() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


@contextmanager
def hidden(name: str) -> Iterator[None]:
    """A module seems not to be installed, unless it is in use already.

    xarray imports `dask.array`, and so CuPy, to ask whether an array is one of dask's; and `distributed` to
    ask for its client. That takes a second.
    """
    sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[name] is None:
            del sys.modules[name]
