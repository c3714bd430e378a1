"""Device time of a call: from a graph where that is safe, else from events queued behind a delay."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from kernelsweep.device import probes
from kernelsweep.device.arrays import leaves, on_device, poison_value
from kernelsweep.device.gpu import Gpu, device_arrays
from kernelsweep.device.streams import CaptureError, Event, capture
from kernelsweep.measure.timer import Timed, Timer, host_timer

Batch = Callable[[], list[float]]

_BATCH_SECONDS = 2e-3  # Of device time between two waits of the host.
_MOST_BRACKETS = 10
_MOST_REPEATS = 100
_LONGEST_FOR_GRAPH = 0.05  # A longer call gains nothing from the extra calls that prove a graph.
_LONGEST_DELAY = 0.05
_CALIBRATION_SAMPLES = 60
_SLACK = 50e-6  # What a synchronisation may take.


class Outran(Exception):
    """The delay ended before the call was queued: the call waits for the device, or is slow on the host."""


def gpu_timer(gpu: Gpu, timed: Timed, is_right: Callable[[Any], bool] | None = None) -> Timer:
    """The best timer that this call allows. `is_right` judges the result of a graph's replay."""
    timed.restart()
    timed.lead_up(gpu)
    gpu.synchronize()
    allocations, start = gpu.allocations, time.perf_counter()
    timed.call()
    queued = time.perf_counter()
    gpu.synchronize()
    waited, queueing = time.perf_counter() - queued, queued - start

    try:
        if gpu.allocations != allocations or waited + queueing > _LONGEST_FOR_GRAPH:
            raise CaptureError("a replay would use memory that has been freed")
        _prove_graph(gpu, timed, is_right)
        timer = _graph_timer(gpu, timed, waited + queueing)
    except CaptureError:
        timer = Timer("events", _less(_delayed(gpu, timed, queueing), _bias(gpu, "events", timed.cold)))
    try:
        first = timer.batch()
    except Outran:
        return host_timer(gpu, timed)
    # Events do not see work on a stream of the call's own. The host, which waited for it, does.
    if (seen := statistics.median(first)) < waited / 2 - _SLACK:
        host = host_timer(gpu, timed)
        if seen < (min(host.batch()[0] for _ in range(3)) - queueing) / 2 - _SLACK:
            return host
    return replace(timer, batch=_starting_with(first, timer.batch)) if waited > _LONGEST_FOR_GRAPH else timer


def _starting_with(first: list[float], batch: Batch) -> Batch:
    pending = [first]
    return lambda: pending.pop() if pending else batch()


def _prove_graph(gpu: Gpu, timed: Timed, is_right: Callable[[Any], bool] | None) -> None:
    """Raises CaptureError unless a replay rebuilds the result from nothing."""
    results = []
    timed.restart()
    replay = capture(lambda: results.append(timed.call()))
    if is_right is None:
        return
    if not all(map(on_device, leaves(results))):
        raise CaptureError("a replay cannot give a result on the host")
    arrays = device_arrays(results)
    saved = [array.copy() for array in arrays]
    for array in arrays:
        array.fill(poison_value(array.dtype))
    timed.restart()
    replay()
    gpu.synchronize()
    right = is_right(results[0])
    for array, content in zip(arrays, saved, strict=True):
        array[...] = content
    if not right:
        raise CaptureError("the replay gave another result")


def _graph_timer(gpu: Gpu, timed: Timed, estimate: float) -> Timer:
    if timed.repeats_freely:
        repeats = max(1, min(_MOST_REPEATS, int(_BATCH_SECONDS / estimate)))
        return Timer("graph", _back_to_back(gpu, timed.call, repeats))
    count = max(1, min(_MOST_BRACKETS, int(_BATCH_SECONDS / estimate)))
    return Timer("graph", _less(_bracketed(gpu, timed, count), _bias(gpu, "graph", timed.cold)))


def _back_to_back(gpu: Gpu, call: Callable[[], Any], repeats: int) -> Batch:
    """A graph of many calls between two events. One call goes first, and hides the graph's own start."""
    start, end = Event(), Event()

    def enqueue() -> None:
        call()
        start.record()
        for _ in range(repeats):
            call()
        end.record()

    replay = capture(enqueue)
    events = _event_cost(gpu) if call is not _nothing() else 0

    def batch() -> list[float]:
        replay()
        gpu.synchronize()
        return [(end.seconds_since(start) - events) / repeats]

    return batch


def _bracketed(gpu: Gpu, timed: Timed, count: int) -> Batch:
    """A graph of `count` times: reset, flush, event, call, event."""
    brackets = [(Event(), Event()) for _ in range(count)]

    def enqueue() -> None:
        for start, end in brackets:
            timed.restart()
            timed.lead_up(gpu)
            start.record()
            timed.call()
            end.record()

    replay = capture(enqueue)

    def batch() -> list[float]:
        replay()
        gpu.synchronize()
        return [end.seconds_since(start) for start, end in brackets]

    return batch


def _delayed(gpu: Gpu, timed: Timed, queueing: float) -> Batch:
    """Events on the default stream, which a delay holds back until the host has queued the whole call."""
    gate, start, end = Event(), Event(), Event()
    shortest = 1.5 * queueing * (1 + len(timed.earlier)) + 2e-4

    def batch() -> list[float]:
        for attempt in range(5):  # The host may lose its core for a moment.
            timed.restart()
            probes.WAIT.bind(1, 1, int(1e9 * min(shortest * 4**attempt, _LONGEST_DELAY)))()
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


def _typical(batch: Batch) -> float:
    batch()
    samples: list[float] = []
    while len(samples) < _CALIBRATION_SAMPLES:
        samples += batch()
    return statistics.fmean(sorted(samples)[len(samples) // 4 : -len(samples) // 4])


@cache
def _nothing() -> Callable[[], None]:
    return probes.NOTHING.bind(1, 1)


@cache
def _empty_kernel(gpu: Gpu) -> float:
    return _typical(_back_to_back(gpu, _nothing(), 5 * _MOST_REPEATS))


def _event_cost(gpu: Gpu) -> float:
    return _bias(gpu, "graph", False)


@cache
def _bias(gpu: Gpu, method: str, cold: bool) -> float:
    """What a method reads for an empty kernel, less the time that such a kernel does take."""
    empty = Timed(_nothing(), cold)
    batch = _bracketed(gpu, empty, _MOST_BRACKETS) if method == "graph" else _delayed(gpu, empty, 0)
    return _typical(batch) - _empty_kernel(gpu)
