"""Device time of a call: from a graph where that is safe, else from events queued behind a delay."""

import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from typing import Any

from kernelsweep.device import probes
from kernelsweep.device.arrays import leaves, on_device, poison_value
from kernelsweep.device.gpu import Gpu, device_arrays
from kernelsweep.device.streams import CaptureError, Event, Graph, capture
from kernelsweep.measure.timer import Timed, Timer, host_timer

Batch = Callable[[], list[float]]

_BATCH_SECONDS = 2e-3  # Of device time between two waits of the host.
_MOST_BRACKETS = 10
_MOST_REPEATS = 100
_LONGEST_FOR_GRAPH = 0.05  # A longer call gains nothing from the extra calls that prove a graph.
_LONGEST_DELAY = 0.05
_CYCLES_A_SECOND = 2.5e9  # Near enough for a delay, which is checked.
_CALIBRATION_CYCLES = range(2000, 2880, 110)
_SHORTEST_KERNEL = 0.25e-6  # Half of what an empty one takes.
_SLACK = 25e-6  # What a synchronisation may take.


class Outran(Exception):
    """The delay ended before the call was queued: the call waits for the device, or is slow on the host."""


def gpu_timer(
    gpu: Gpu, timed: Timed, is_right: Callable[[Any], bool] | None = None, graph: bool = True
) -> Timer:
    """The best timer that this call allows. `is_right` judges the result of a graph's replay."""
    timed.restart()
    timed.lead_up(gpu)
    gpu.synchronize()
    allocations, start = gpu.allocations, time.perf_counter()
    timed.call()
    queued = time.perf_counter()
    gpu.synchronize()
    waited, queueing = time.perf_counter() - queued, queued - start

    timer = None
    # A replay of a call that allocates would use freed memory.
    if graph and gpu.allocations == allocations and waited + queueing < _LONGEST_FOR_GRAPH:
        with suppress(CaptureError):
            timer = _graph_timer(gpu, timed, waited + queueing, is_right)
    if timer is None:
        timer = Timer("events", _less(_delayed(gpu, timed, queueing), _bias(gpu, "events", timed.cold)))
    try:
        first = timer.batch()
    except Outran:
        return host_timer(gpu, timed)
    # Events do not see work on a stream of the call's own. The host, which waits for it, does.
    seen = statistics.median(first)
    if seen < _SHORTEST_KERNEL:
        return host_timer(gpu, timed)
    if _misses_work(seen, waited):
        host = host_timer(gpu, timed)
        if _misses_work(seen, min(host.batch()[0] for _ in range(3)) - queueing):
            return host
    return replace(timer, batch=_starting_with(first, timer.batch)) if waited > _LONGEST_FOR_GRAPH else timer


def _misses_work(seen: float, waited: float) -> bool:
    return seen < 0.75 * waited - _SLACK


def _starting_with(first: list[float], batch: Batch) -> Batch:
    pending = [first]
    return lambda: pending.pop() if pending else batch()


def _prove(gpu: Gpu, timed: Timed, graph: Graph, result: Any, is_right: Callable[[Any], bool]) -> None:
    """Raises CaptureError unless a replay rebuilds the result from nothing."""
    if not all(map(on_device, leaves(result))):
        raise CaptureError("a replay cannot give a result on the host")
    arrays = device_arrays(result)
    saved = [array.copy() for array in arrays]
    for array in arrays:
        array.fill(poison_value(array.dtype))
    timed.restart()
    graph.replay()
    gpu.synchronize()
    right = is_right(result)
    for array, content in zip(arrays, saved, strict=True):
        array[...] = content
    if not right:
        raise CaptureError("the replay gave another result")


def _graph_timer(
    gpu: Gpu, timed: Timed, estimate: float, is_right: Callable[[Any], bool] | None
) -> Timer | None:
    results = []
    timed.restart()
    graph = capture(lambda: results.append(timed.call()))
    if timed.cold and graph.nodes == 1:
        # A graph has no gaps between launches to close here, and what it adds to a reading drifts by 0.3 µs.
        return None
    if is_right:
        _prove(gpu, timed, graph, results[0], is_right)
    fitting = max(1, int(_BATCH_SECONDS / estimate))
    if timed.repeats_freely:
        repeats = min(fitting, _MOST_REPEATS)
        return Timer("graph", _back_to_back(gpu, timed.call, repeats, _bias(gpu, "graph", False)))
    batch = _bracketed(gpu, timed, min(fitting, _MOST_BRACKETS))
    return Timer("graph", _less(batch, _bias(gpu, "graph", timed.cold)))


def _back_to_back(gpu: Gpu, call: Callable[[], Any], repeats: int, bias: float = 0) -> Batch:
    """A graph of many calls between two events. One call goes first, and hides the graph's own start."""
    start, end = Event(), Event()

    def enqueue() -> None:
        call()
        start.record()
        for _ in range(repeats):
            call()
        end.record()

    replay = capture(enqueue).replay

    def batch() -> list[float]:
        replay()
        gpu.synchronize()
        return [(end.seconds_since(start) - bias) / repeats]

    return batch


def _bracketed(gpu: Gpu, timed: Timed, count: int) -> Batch:
    """`count` times: reset, flush, event, call, event.

    With a flush, each time is a graph of its own: in a longer one, readings stray by up to 0.4 µs.
    """
    brackets = [(Event(), Event()) for _ in range(count)]

    def enqueue(own: list[tuple[Event, Event]]) -> None:
        for start, end in own:
            timed.restart()
            timed.lead_up(gpu)
            start.record()
            timed.call()
            end.record()

    groups = [[bracket] for bracket in brackets] if timed.cold else [brackets]
    replays = [capture(partial(enqueue, group)).replay for group in groups]

    def batch() -> list[float]:
        for replay in replays:
            replay()
            gpu.synchronize()
        return [end.seconds_since(start) for start, end in brackets]

    return batch


def _delayed(gpu: Gpu, timed: Timed, queueing: float) -> Batch:
    """Events on the default stream, which a delay holds back until the host has queued the whole call."""
    gate, brackets = Event(), cycle([(Event(), Event()) for _ in range(_MOST_BRACKETS)])
    shortest = 1.5 * queueing * (1 + len(timed.earlier)) + 2e-4

    def batch() -> list[float]:
        start, end = next(brackets)
        for attempt in range(5):  # The host may lose its core for a moment.
            timed.restart()
            probes.WAIT.bind(1, 1, int(_CYCLES_A_SECOND * min(shortest * 4**attempt, _LONGEST_DELAY)))()
            gate.record()
            timed.lead_up(gpu)
            start.record()
            timed.call()
            end.record()
            in_time = not gate.done
            gpu.synchronize()
            if in_time:
                return [end.seconds_since(start)]
            if shortest * 4**attempt >= _LONGEST_DELAY:
                break
        raise Outran

    return batch


def _less(batch: Batch, bias: float) -> Batch:
    """No call takes no time, so noise in the calibration never makes a sample zero."""
    return lambda: [max(seconds - bias, 1e-7) for seconds in batch()]


def _typical(batch: Batch, count: int) -> float:
    batch()
    samples: list[float] = []
    while len(samples) < count:
        samples += batch()
    return statistics.median(samples)


def _duration(gpu: Gpu, call: Callable[[], None]) -> float:
    """Over so many launches, the two events hardly count."""
    return _typical(_back_to_back(gpu, call, 2 * _MOST_REPEATS), 3)


@cache
def _known_kernels(gpu: Gpu) -> dict[Callable[[], None], float]:
    calls = [probes.WAIT.bind(1, 1, cycles) for cycles in _CALIBRATION_CYCLES]
    return {call: _duration(gpu, call) for call in calls}


@cache
def _bias(gpu: Gpu, method: str, cold: bool) -> float:
    """What a method adds to kernels of known duration.

    An event sees a kernel's end in steps of about 0.2 µs. Any one kernel would put its own rounding into
    every reading, so these durations are spread over two steps.
    """
    excess = []
    for call, duration in _known_kernels(gpu).items():
        timed = Timed(call, cold)
        batch = _bracketed(gpu, timed, _MOST_BRACKETS) if method == "graph" else _delayed(gpu, timed, 0)
        excess.append(_typical(batch, 2 * _MOST_BRACKETS) - duration)
    return statistics.fmean(excess)
