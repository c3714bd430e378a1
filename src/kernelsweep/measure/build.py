"""Compiles points' declared programs, in parallel, into the cubin cache. Needs no GPU."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from kernelsweep.device.cubin import Cubin
from kernelsweep.interface import Refused
from kernelsweep.measure.job_cache import use_job_cache
from kernelsweep.measure.loading import load_kernel
from kernelsweep.measure.serving import die_with_parent
from kernelsweep.study.identity import Point
from kernelsweep.study.kernel import explain
from kernelsweep.study.shards import Shard

_programs: dict[str, Cubin] = {}  # By key. The compiling processes inherit them.


def build(shard: Shard, points: list[Point], arch: str, cores: int) -> list[dict[str, Any]]:
    """Gives a row for each distinct program of the kernel: its resources, or why it has none.

    A program that does not compile stops nothing here. The points that need it fail when measured.
    This forks, so it is for a process without a CUDA context.
    """
    use_job_cache(shard)
    _programs.clear()
    users, rows = _declare(shard, points) if shard.has_programs else ({}, [])
    with _compiling(shard, list(_programs.values()), arch, cores) as messages:
        from kernelsweep.device import probes  # Imports numba, while CUDA C compiles already.

        with _compiling(shard, probes.ALL, arch, cores):
            pass
    for key, using in users.items():
        each, first = _programs[key], using[0].axes
        shared = {name: value for name, value in first.items() if all(p.axes[name] == value for p in using)}
        outcome = asdict(each.compile(arch)) if each.is_compiled(arch) else {"message": messages[key]}
        rows.append({"program": each.name, "axes": shared} | outcome)
    return rows


def _declare(shard: Shard, points: list[Point]) -> tuple[dict[str, list[Point]], list[dict[str, Any]]]:
    """The points that use each program, and a row for each point whose programs cannot be made."""
    kernel = load_kernel(shard.snapshot, shard.origin)
    users: dict[str, list[Point]] = {}
    rows = []
    for point in points:
        try:
            declared = kernel.call("programs", axes=kernel.arguments("cuda", point.axes, shard.base))
            for each in [declared] if isinstance(declared, Cubin) else declared:
                _programs.setdefault(each.key, each)
                if not each.auxiliary:
                    users.setdefault(each.key, []).append(point)
        except Exception as error:
            message = (
                str(error) if isinstance(error, Refused) else explain(error, shard.snapshot, shard.origin)
            )
            rows.append({"program": "", "axes": point.axes, "message": message})
    return users, rows


@contextmanager
def _compiling(shard: Shard, programs: Sequence[Cubin], arch: str, cores: int) -> Iterator[dict[str, str]]:
    """Compiles while the block runs. After it, the dict says why a program is still missing."""
    missing = {each.key: each for each in programs if not each.is_compiled(arch)}
    _programs.update(missing)
    messages = dict.fromkeys(missing, "the compiler crashed")
    processes = max(1, min(cores, len(missing)))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), die_with_parent) as pool:
        futures = {key: pool.submit(_compile, key, arch, shard.snapshot, shard.origin) for key in missing}
        try:
            yield messages
            for key, future in futures.items():
                with suppress(BrokenProcessPool):
                    messages[key] = future.result()
        finally:  # A job that is told to end has seconds to keep what is compiled.
            pool.shutdown(cancel_futures=True)


def _compile(key: str, arch: str, *paths: Any) -> str:
    try:
        _programs[key].compile(arch)
    except Exception as error:
        return explain(error, *paths)
    return ""
