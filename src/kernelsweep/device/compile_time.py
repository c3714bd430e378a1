"""Counts the time that compilers take, so that it is not charged to a kernel's set-up or first call."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from kernelsweep.device.base import Activity

_watching: list[Activity] = []
_depth = 0
_since = 0.0


def current() -> Activity:
    """The activity being watched, or a throwaway one."""
    return _watching[-1] if _watching else Activity()


def _enter(*_: Any) -> None:
    global _depth, _since
    if _depth == 0:
        _since = time.perf_counter()
    _depth += 1


def _leave(*_: Any) -> None:
    global _depth
    _depth -= 1
    if _depth == 0:
        current().compile_seconds += time.perf_counter() - _since


@contextmanager
def compiling() -> Iterator[None]:
    """Marks a block, or a function that it decorates, as compilation. Blocks may nest."""
    _enter()
    try:
        yield
    finally:
        _leave()


@contextmanager
def counting_compilation(activity: Activity) -> Iterator[None]:
    """Adds the time spent in numba's, numba-cuda's and CuPy's compilers to `activity`."""
    from numba.core import event

    listener = type("Listener", (event.Listener,), {"on_start": _enter, "on_end": _leave})
    with ExitStack() as stack:
        _watching.append(activity)
        stack.callback(_watching.pop)
        # numba-cuda takes numba's lock too, and both hold it while they load from a cache.
        stack.enter_context(event.install_listener("numba:compiler_lock", listener()))
        if compiler := sys.modules.get("cupy.cuda.compiler"):
            timed = compiling()(compiler._compile_module_with_cache)
            stack.enter_context(patch.object(compiler, "_compile_module_with_cache", timed))
        yield
