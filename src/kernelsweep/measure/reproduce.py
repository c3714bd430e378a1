"""The command that runs one point of a study again, in the foreground."""

import os
import shlex
from pathlib import Path

from kernelsweep.study.axes import Value, input_path
from kernelsweep.study.identity import Point
from kernelsweep.study.shards import Shard
from kernelsweep.study.source import named_kernels


def solve_command(shard: Shard, point: Point) -> str:
    """For the folder in which the study ran."""
    named = named_kernels().get(shard.origin.stem)
    kernel = shard.origin.stem if named and named.resolve() == shard.origin else _nearby(shard.origin)

    def written(value: Value) -> str:
        return _nearby(input_path(shard.base, str(value))) if value in shard.file_digests else str(value)

    given = {name: value for name, value in point.axes.items() if (name, value) != ("threads", None)}
    axes = [f"{name}={written(value)}" for name, value in given.items()]
    target = "gpu" if shard.backend == "cuda" else "cpu"
    return shlex.join(["kernelsweep", "solve", kernel, *axes, "--target", target, "--check"])


def _nearby(path: Path) -> str:
    """With a slash in it, so that it is not taken for a name."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative if os.sep in relative else f"./{relative}"
