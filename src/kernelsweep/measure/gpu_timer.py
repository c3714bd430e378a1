"""Device time of a call: from a graph where that is safe, else from events queued behind a delay."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from typing import Any

import cupy

from kernelsweep.device import probes
from kernelsweep.device.arrays import leaves, on_device
from kernelsweep.device.gpu import Gpu, device_arrays, duplicate, poison
from kernelsweep.device.streams import CaptureError, Event, Graph, capture, sees_all_streams
from kernelsweep.measure.timer import Timed, Timer, host_timer

Batch = Callable[[], list[float]]

_BATCH_SECONDS = 2e-3  # Of device time between two waits of the host.
_SAMPLE_SECONDS = 3e-4  # Of calls back to back: the events then err by under 0.1%.
_MOST_BRACKETS = 10
_MOST_REPEATS = 100
_LONGEST_FOR_GRAPH = 0.05  # A longer call gains nothing from the extra calls that prove a graph.
_LONGEST_DELAY = 0.05
_CYCLES_A_SECOND = 2.5e9  # Near enough for a delay, which is checked.
_CALIBRATION_CYCLES = range(2000, 2880, 110)
_SHORTEST_KERNEL = 0.25e-6  # Half of what an empty one takes.
_TICK = 32e-9  # Of the clock that stamps events.
_SLACK = 25e-6  # What a synchronisation may take.
_OWN_QUEUEING = 8e-5  # The host's time for the flush and the events around a call.
_ELSEWHERE = 1.03, 2e-6  # A factor and seconds, beyond which other streams have had work.


class Outran(Exception):
    """The delay ended before the call was queued: the call waits for the device, or is slow on the host."""


def gpu_timer(
    gpu: Gpu, timed: Timed, is_right: Callable[[Any], bool] | None = None, proven: str | None = None
) -> Timer:
    """The best timer that this call allows, or the one that is `proven` for it already.

    `is_right` judges the result of a graph's replay.
    """
    timed.restart()
    timed.lead_up(gpu)
    gpu.synchronize()
    allocations, start = gpu.allocations, time.perf_counter()
    timed.call()
    queued = time.perf_counter()
    gpu.synchronize()
    waited, queueing = time.perf_counter() - queued, queued - start
    short = waited + queueing < _LONGEST_FOR_GRAPH

    try:
        timer = None
        if proven == "all_streams" or (not proven and short and _uses_other_streams(gpu, timed, queueing)):
            batch = _delayed(gpu, timed, queueing, all_streams=True)
            timer = Timer("all_streams", _less(batch, _bias_of_all_streams(gpu, timed.cold)), _TICK)
        # A replay of a call that allocates would use freed memory.
        elif proven in (None, "graph") and short and gpu.allocations == allocations:
            with suppress(CaptureError):
                timer = _graph_timer(gpu, timed, waited + queueing, is_right)
        if timer is None:
            timer = Timer(
                "events", _less(_delayed(gpu, timed, queueing), _bias(gpu, "events", timed.cold)), _TICK
            )
        first = timer.batch()
    except Outran:
        return host_timer(gpu, timed)
    # The host waits for every stream, so it sees what events might still miss.
    seen, share = statistics.median(first), 0.75 if short else 1 / _ELSEWHERE[0]
    if seen < _SHORTEST_KERNEL:
        return host_timer(gpu, timed)
    if not proven and seen < share * waited - _SLACK:
        host = host_timer(gpu, timed)
        if all(seen < share * (host.batch()[0] - queueing) - _SLACK for _ in range(3)):
            return host
    return timer if short else replace(timer, batch=_starting_with(first, timer.batch))


def _uses_other_streams(gpu: Gpu, timed: Timed, queueing: float) -> bool:
    """Whether the call takes longer once every stream is watched. One reading clears most calls."""
    if not sees_all_streams():
        return False
    own, every = (_delayed(gpu, timed, queueing, all_streams) for all_streams in (False, True))
    factor, seconds = _ELSEWHERE

    def longer(count: int, bias: float) -> bool:
        pairs = [(own()[0] - _bias(gpu, "events", timed.cold), every()[0] - bias) for _ in range(count)]
        return statistics.median(whole - factor * part for part, whole in pairs) > seconds

    try:
        if timed.cold in _joining and not longer(1, _joining[timed.cold]):
            return False
        return longer(7, _bias_of_all_streams(gpu, timed.cold))
    except Outran:  # A graph may still serve a call of more launches than can be queued.
        return False


_joining: dict[bool, float] = {}


def _bias_of_all_streams(gpu: Gpu, cold: bool) -> float:
    """Measured anew, since it grows with the streams that exist."""
    call, duration = next(iter(_known_kernels(gpu).items()))
    _joining[cold] = _typical(_delayed(gpu, Timed(call, cold), 0, all_streams=True), 9) - duration
    return _joining[cold]


def _starting_with(first: list[float], batch: Batch) -> Batch:
    pending = [first]
    return lambda: pending.pop() if pending else batch()


def _prove(gpu: Gpu, timed: Timed, graph: Graph, result: Any, is_right: Callable[[Any], bool]) -> None:
    """Raises CaptureError unless a replay rebuilds the result from nothing."""
    if not all(map(on_device, leaves(result))):
        raise CaptureError("a replay cannot give a result on the host")
    arrays = device_arrays(result)
    saved = list(map(duplicate, arrays))
    for array in arrays:
        poison(array)
    timed.restart()
    graph.replay()
    gpu.synchronize()
    right = is_right(result)
    for array, content in zip(arrays, saved, strict=True):
        cupy.copyto(array, content)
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
    if timed.repeats_freely:
        repeats = min(max(1, int(_SAMPLE_SECONDS / estimate)), _MOST_REPEATS)
        return Timer("graph", _back_to_back(gpu, timed.call, repeats, _bias(gpu, "graph", False)))
    batch = _bracketed(gpu, timed, min(max(1, int(_BATCH_SECONDS / estimate)), _MOST_BRACKETS))
    return Timer("graph", _less(batch, _bias(gpu, "graph", timed.cold)), _TICK)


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


@cache
def _delay(steps: int) -> Callable[[], None]:
    """Of a microsecond, times √2 for each step."""
    return probes.WAIT.bind(1, 1, int(_CYCLES_A_SECOND * 1e-6 * 2 ** (steps / 2)))


@cache
def _events() -> tuple[Event, Event, Iterator[tuple[Event, Event]]]:
    return Event(), Event(timing=False), cycle([(Event(), Event()) for _ in range(_MOST_BRACKETS)])


def _delayed(gpu: Gpu, timed: Timed, queueing: float, all_streams: bool = False) -> Batch:
    """Events on the default stream, which a delay holds back until the host has queued the whole call."""
    gate, joined, brackets = _events()
    shortest = 1.5 * queueing * (1 + len(timed.earlier)) + _OWN_QUEUEING

    def batch() -> list[float]:
        start, end = next(brackets)
        for attempt in range(6):  # The host may lose its core for a moment.
            timed.restart()
            _delay(round(2 * math.log2(1e6 * min(shortest * 4**attempt, _LONGEST_DELAY))))()
            gate.record()
            timed.lead_up(gpu)
            start.record()
            if all_streams:
                start.hold_all_streams()
            timed.call()
            if all_streams:
                joined.join_all_streams()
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
