"""Compiles a shard's declared programs, in parallel, into the cubin cache. Needs no GPU."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from kernelsweep.device import program
from kernelsweep.device.program import Program
from kernelsweep.interface import Refused
from kernelsweep.measure.loading import load_kernel
from kernelsweep.study.folders import Folders
from kernelsweep.study.kernel import Kernel, explain
from kernelsweep.study.shards import Point, Shard

# The n-th program of a point, or of kernelsweep's own probes where there is no point.
Request = tuple[Point | None, int]

_PROGRAMS_A_PROCESS = 3  # Starting a process costs about as much as compiling this many.

_shard: Shard


def load(shard: Shard) -> Kernel:
    """The shard's kernel, with its programs cached beside the results."""
    program.cache.folder = Folders(shard.root).cubins.resolve()
    return load_kernel(shard.snapshot, shard.origin)


def _programs(shard: Shard, kernel: Kernel, point: Point | None) -> list[Program]:
    if point is None:
        from kernelsweep.device import probes

        return probes.ALL
    if not kernel.has("programs"):
        return []
    return list(kernel.call("programs", axes=kernel.arguments("cuda", point.axes, shard.base)))


def build(shard: Shard, arch: str, cores: int) -> list[dict[str, Any]]:
    """Gives a row for each distinct program of the kernel: its resources, or why it has none.

    A program that does not compile stops nothing here. The points that need it fail when measured.
    """
    kernel = load(shard)
    distinct: dict[str, tuple[Request, Program]] = {}
    users: dict[str, list[Point]] = {}
    rows = []
    for point in (None, *shard.points):
        try:
            for i, each in enumerate(_programs(shard, kernel, point)):
                distinct.setdefault(each.key, ((point, i), each))
                if point and not each.auxiliary:
                    users.setdefault(each.key, []).append(point)
        except Exception as error:
            if point is None:
                raise
            message = (
                str(error) if isinstance(error, Refused) else explain(error, shard.snapshot, shard.origin)
            )
            rows.append({"program": "", "axes": point.axes, "message": message})

    missing = {key: request for key, (request, each) in distinct.items() if not each.is_compiled(arch)}
    messages = dict.fromkeys(missing, "the compiler crashed")
    if missing:
        processes = max(1, min(cores, len(missing) // _PROGRAMS_A_PROCESS))
        context = multiprocessing.get_context("spawn")  # A CUDA context does not survive a fork.
        with ProcessPoolExecutor(processes, context, _start, (shard,)) as pool:
            futures = {key: pool.submit(_compile, request, arch) for key, request in missing.items()}
            for key, future in futures.items():
                with suppress(BrokenProcessPool):
                    messages[key] = future.result()

    for key, points in users.items():
        each, first = distinct[key][1], points[0].axes
        shared = {name: value for name, value in first.items() if all(p.axes[name] == value for p in points)}
        outcome = asdict(each.compile(arch)) if each.is_compiled(arch) else {"message": messages[key]}
        rows.append({"program": each.name, "axes": shared} | outcome)
    return rows


def _start(shard: Shard) -> None:
    global _shard
    _shard = shard


def _compile(request: Request, arch: str) -> str:
    point, index = request
    try:
        _programs(_shard, load(_shard), point)[index].compile(arch)
    except Exception as error:
        return explain(error, _shard.snapshot, _shard.origin)
    return "the program is not the same each time `programs` is called"
