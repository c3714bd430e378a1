"""Events and graph capture on CuPy's current stream."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import cupy
from cuda.bindings import driver

from kernelsweep.interface import perform

_GRAPH_LAUNCHES = 32
_FIRST_WITH_CONTEXT_EVENTS = 12050


class CaptureError(Exception):
    """A graph would not hold all the work of this function."""


def _checked(reply: tuple[Any, ...]) -> tuple[Any, ...]:
    if reply[0] != driver.CUresult.CUDA_SUCCESS:
        raise cupy.cuda.driver.CUDADriverError(int(reply[0]))
    return reply[1:]


def _is_capturing() -> bool:
    stream = cupy.cuda.get_current_stream()
    return bool(stream.ptr and stream.is_capturing())


def sees_all_streams() -> bool:
    return bool(cupy.cuda.runtime.driverGetVersion() >= _FIRST_WITH_CONTEXT_EVENTS)


class Event:
    def __init__(self, timing: bool = True) -> None:
        self._event = cupy.cuda.Event(disable_timing=not timing)

    def record(self) -> None:
        stream = cupy.cuda.get_current_stream()
        if _is_capturing():
            # Without this flag, an event in a graph only orders the nodes and takes no time stamp.
            external = driver.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL
            _checked(driver.cuEventRecordWithFlags(self._event.ptr, stream.ptr, external))
        else:
            self._event.record(stream)

    def hold_all_streams(self) -> None:
        """Whatever is launched from now on waits for this event, on any stream."""
        _checked(driver.cuCtxWaitEvent(cupy.cuda.driver.ctxGetCurrent(), self._event.ptr))

    def join_all_streams(self) -> None:
        """The current stream waits for what has been launched on any other."""
        _checked(driver.cuCtxRecordEvent(cupy.cuda.driver.ctxGetCurrent(), self._event.ptr))
        cupy.cuda.get_current_stream().wait_event(self._event)

    @property
    def done(self) -> bool:
        return bool(self._event.done)

    def seconds_since(self, start: "Event") -> float:
        return float(cupy.cuda.get_elapsed_time(start._event, self._event)) / 1e3


class Graph(NamedTuple):
    replay: Callable[[], None]
    nodes: int


def capture(enqueue: Callable[[], object]) -> Graph:
    """Records what `enqueue` launches.

    The stream is a blocking one on purpose. A launch on the default stream then breaks the capture,
    where it would otherwise run at once and be missing from the graph.
    """
    stream = cupy.cuda.Stream(non_blocking=False)
    with stream:
        stream.begin_capture()
        try:
            enqueue()
        except Exception as error:
            with suppress(Exception):
                stream.end_capture()
            raise CaptureError from error
        try:
            graph = stream.end_capture()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise CaptureError from error
    if not (nodes := _checked(driver.cuGraphGetNodes(graph.graph))[1]):
        raise CaptureError("nothing was launched")
    return Graph(graph.launch, nodes)


def repeated(launches: Sequence[Callable[[], None]], times: int) -> Callable[[], None]:
    """Makes bound launches in turn, many times over. Kernels may import this.

    A launch from Python takes longer than a small kernel, so they go out as graphs of a few dozen.
    """
    batch = max(1, _GRAPH_LAUNCHES // len(launches))

    enqueue = partial(perform, launches)
    graph = capture(partial(enqueue, times=batch)) if times >= 2 * batch else None

    def run() -> None:
        if graph is None or _is_capturing():  # A graph cannot be launched into another.
            return enqueue(times=times)
        for _ in range(times // batch):
            graph.replay()
        enqueue(times=times % batch)

    return run
