"""Shares a loop between a CPU's threads, as they become free. Kernels may import this."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba


class Threads:
    """As many as the point's `threads` allow."""

    def __init__(self) -> None:
        self._count = numba.get_num_threads()
        self._pool = ThreadPoolExecutor(self._count)

    def share(
        self, function: Callable[..., None], items: range, portion: int, *arguments: Any
    ) -> Callable[[], None]:
        """Makes a call of `function(start, end, *arguments)` for each portion. It should release the GIL."""
        starts = items[::portion]
        each = self._pool.map if min(len(starts), self._count) > 1 else map

        def take(start: int) -> None:
            function(start, min(start + portion, items.stop), *arguments)

        def run() -> None:
            list(each(take, starts))

        return run
