"""Runs one point in this process, for its answer and not its time."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from platformdirs import user_cache_path

from kernelsweep.device.arrays import to_host
from kernelsweep.device.cores import available_cores
from kernelsweep.device.nvml import has_gpu
from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.measure import foreground
from kernelsweep.measure.commands.executable import Executable
from kernelsweep.measure.devices import require_gpu
from kernelsweep.measure.loading import load_kernel
from kernelsweep.measure.problem import make_inputs
from kernelsweep.measure.tuned import Winners
from kernelsweep.study.axes import Axis, Schema, Value
from kernelsweep.study.command import is_command
from kernelsweep.study.config import DEFAULT_CONFIG, parse
from kernelsweep.study.document import Document
from kernelsweep.study.grid import check_file
from kernelsweep.study.kernel import Kernel
from kernelsweep.study.points import default_target
from kernelsweep.study.source import Source, locate


def solve(kernel: str | Path, /, *, target: str | None = None, best: Any = None, **axes: Any) -> xr.Dataset:
    """The answer of one point of `kernel`, which is a name or a path.

    Axes left out take their defaults. An axis that takes a file also takes an array, or a dict.
    `target` is "gpu" or "cpu"; by default, the GPU where there is one.
    `best` is a study's `best.json` or folder, whose winner then gives the tuning axes that are left out.
    """
    loaded = load(*freeze(kernel))
    if best is not None and "best" in loaded.schema.axes:  # The kernel's own axis of that name.
        return answer_of(loaded, target, axes | {"best": best})
    return answer_of(loaded, target, axes, best)


def load(snapshot: Path, origin: Path) -> Kernel | Executable:
    if is_command(origin):
        return Executable(snapshot, origin, user_cache_path("kernelsweep") / "programs", socket.gethostname())
    return load_kernel(snapshot, origin)


def freeze(kernel: str | Path) -> tuple[Path, Path]:
    """The paths of a kernel's snapshot in the user's cache, and of its source."""
    source = Source.read(locate(str(kernel), Path.cwd()))
    return source.freeze(user_cache_path("kernelsweep") / "kernels"), source.origin


def answer_of(
    loaded: Kernel | Executable,
    target: str | None,
    axes: dict[str, Any],
    best: Path | str | None = None,
    check: bool = False,
) -> xr.Dataset:
    """With `check`, the point is measured as in a study, and its figures stand in place of its answer."""
    schema, winners = loaded.schema, Winners(best) if best else None
    target = target or default_target(schema, has_gpu())
    backend = _backend(target, winners)
    if backend not in schema.backends:
        raise KernelsweepError(f"{loaded.origin.stem} has no `{backend}` function")
    values, arrays = _typed(schema, backend, axes)
    if winners:
        if winners.kernel != loaded.origin.stem:
            raise KernelsweepError(
                f"{winners.path} is of the kernel {winners.kernel}, not {loaded.origin.stem}"
            )
        settings = winners.settings(winners.on(target, backend), values)
        values, arrays = _typed(schema, backend, settings | axes)
    if isinstance(loaded, Executable):
        for name in arrays:
            raise KernelsweepError(f"{name}: a program needs a file, not an array")
        dataset = foreground.run_program(loaded, backend, values, once=not check)
    else:
        arguments = loaded.arguments(backend, values, Path.cwd()) | arrays
        with _threads(arguments.get("threads") if backend == "cpu" else None):
            dataset = (foreground.measure if check else _answer)(loaded, backend, arguments)
    settings = {name: str(v) if isinstance(v, bool) else v for name, v in values.items() if v is not None}
    dataset.attrs = {"kernel": loaded.origin.stem, "backend": backend} | settings | dataset.attrs
    return dataset


def _answer(kernel: Kernel, backend: str, arguments: dict[str, Any]) -> xr.Dataset:
    if backend == "cuda":
        require_gpu()
    data = make_inputs(kernel, arguments)
    run = kernel.set_up(backend, data, arguments)
    if run.reset:
        run.reset()
    result = run.call()
    if backend == "cuda":
        import cupy

        cupy.cuda.runtime.deviceSynchronize()
    result = to_host(result)
    answer = kernel.call("answer", result, data, axes=arguments) if kernel.has("answer") else result
    return answer if isinstance(answer, xr.Dataset) else _as_dataset(answer)


def _backend(target: str, winners: Winners | None) -> str:
    known = {"gpu": "cuda", "cpu": "cpu"}
    for entry in winners.entries if winners else ():
        if entry.backend:
            known |= dict.fromkeys((entry.target, entry.device), entry.backend)
    if target not in known and DEFAULT_CONFIG.exists():
        known |= {name: own.backend for name, own in parse(Document.read(DEFAULT_CONFIG)).targets.items()}
    if target not in known:
        raise KernelsweepError(unknown("target", target, known))
    return known[target]


def _typed(schema: Schema, backend: str, given: dict[str, Any]) -> tuple[dict[str, Value], dict[str, Any]]:
    """The back end's axes as typed values, and apart from them those given as arrays."""
    axes = schema.backends[backend]
    values = {name: axis.default for name, axis in axes.items() if not axis.required}
    arrays = {}
    for name, value in given.items():
        if name not in schema.axes:
            raise KernelsweepError(unknown("axis", name, schema.axes))
        axis = axes.get(name) or schema.axes[name]
        if axis.takes_files and not isinstance(value, str | Path | None):
            # A copy, which the kernel may change. A data frame keeps its headings.
            arrays[name] = (
                deepcopy(to_host(value))
                if isinstance(value, Mapping | pd.DataFrame)
                else np.array(to_host(value))
            )
            values.pop(name, None)
        else:
            values[name] = _convert(axis, value)
    for name in axes.keys() - values.keys() - arrays.keys():
        raise KernelsweepError(f"the axis {name!r} has no default, so it needs a value")
    return {name: value for name, value in values.items() if name in axes}, arrays


def _convert(axis: Axis, given: Any) -> Value:
    try:
        value = axis.convert(given)
        if axis.is_file(value):
            check_file(axis, Path(), str(value))
    except ValueError as error:
        raise KernelsweepError(f"{axis.name}: {error}") from None
    return value


@contextmanager
def _threads(count: int | None) -> Iterator[None]:
    if count is None:
        yield
        return
    import numba
    from threadpoolctl import threadpool_limits

    if count > (most := min(available_cores(), numba.config.NUMBA_NUM_THREADS)):
        raise KernelsweepError(f"threads: {count} threads need as many cores, and this process has {most}")
    before = numba.get_num_threads()
    numba.set_num_threads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        numba.set_num_threads(before)


def _as_dataset(result: Any) -> xr.Dataset:
    if isinstance(result, tuple):
        names = getattr(result, "_fields", [f"result_{i}" for i in range(len(result))])
        result = dict(zip(names, result, strict=True))
    parts = result if isinstance(result, Mapping) else {"result": result}
    return xr.Dataset(
        {name: ([f"{name}_dim_{i}" for i in range(np.ndim(part))], part) for name, part in parts.items()}
    )
