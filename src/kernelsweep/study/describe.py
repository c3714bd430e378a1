"""Reads a kernel's schema in a child process, where CUDA packages that are not installed have stand-ins."""

import importlib.abc
import importlib.machinery
import importlib.util
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.startup import collect_rarely
from kernelsweep.study.axes import Schema
from kernelsweep.study.command import is_command, read
from kernelsweep.study.kernel import Kernel, explain
from kernelsweep.study.own_packages import own_files
from kernelsweep.study.source import Source, locate, tops

IMPORT_SECONDS = 300
_CUDA_PACKAGES = ("cupy", "cupyx", "cuda", "numba.cuda", "pycuda", "torch", "triton")


def describe(source: Source) -> Schema:
    if is_command(source.origin):
        return read(source.origin)[1]
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder, "schema")
        command = [sys.executable, "-P", "-m", __name__, source.freeze(Path(folder)), source.origin, reply]
        try:
            child = subprocess.run(list(map(str, command)), capture_output=True, timeout=IMPORT_SECONDS)
        except subprocess.TimeoutExpired:
            raise KernelsweepError(f"importing {source.origin} took over {IMPORT_SECONDS} s") from None
        if not reply.exists():
            output = child.stderr.decode(errors="replace")
            raise KernelsweepError(f"importing {source.origin} ended with code {child.returncode}\n{output}")
        schema: Schema | KernelsweepError = pickle.loads(reply.read_bytes())
    if isinstance(schema, KernelsweepError):
        raise schema
    return schema


def describe_named(name: str) -> Schema:
    return describe(Source.read(locate(name, Path.cwd())))


class _StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if any(name == package or name.startswith(f"{package}.") for package in _CUDA_PACKAGES):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        from unittest.mock import MagicMock

        anything = MagicMock(name=module.__name__)
        vars(module)["__getattr__"] = lambda name: getattr(anything, name)


def _main(snapshot: Path, origin: Path, reply: Path) -> None:
    collect_rarely()
    sys.meta_path.append(_StandIns())  # Last, so that whatever is installed is found first.
    outcome: Schema | KernelsweepError
    try:
        before = set(sys.modules)
        schema = Kernel.load(snapshot, origin).schema
        outcome = replace(
            schema, own_files=own_files(tops(snapshot.resolve(), origin)[0], sys.modules.keys() - before)
        )
    except KernelsweepError as error:
        outcome = error
    except Exception as error:
        hint = "\nIt runs from a copy: keep its modules beside it, install them, or name them in PYTHONPATH."
        message = explain(error, snapshot, origin) + hint * isinstance(error, ModuleNotFoundError)
        outcome = KernelsweepError(f"cannot import {origin}: {message}")
    reply.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
