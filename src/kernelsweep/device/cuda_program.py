"""A kernel of a CUDA C file, with its macros and template arguments."""

import hashlib
import inspect
import operator
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep.device import nvrtc
from kernelsweep.device.arrays import as_cupy, on_device
from kernelsweep.device.compiler import Resources
from kernelsweep.device.cubin import Cubin, cache
from kernelsweep.errors import CompileError, unknown
from kernelsweep.study.includes import folder_of, plain, with_headers

_POINTER = "u8"
_NO_USE = re.compile(rb"//[^\n]*|/\*.*?\*/|#[ \t]*(?:define|undef)[ \t]+\w+", re.DOTALL)


class CudaProgram(Cubin):
    """`name` is a kernel in `file`, with its template arguments if it has any: "stencil<float, 4>".

    `defines` replace the file's own `#define`s of those names, and `options` go to NVRTC. The file and
    the folders of `-I` options are relative to the module that makes this call.
    """

    def __init__(
        self,
        file: str | Path,
        name: str,
        *,
        defines: Mapping[str, object] | None = None,
        options: Sequence[str] = (),
        auxiliary: bool = False,
    ) -> None:
        if isinstance(options, str):
            raise TypeError(f"options must be a list, as in [{options!r}]")
        caller = inspect.currentframe().f_back.f_globals.get("__file__", "")  # type: ignore[union-attr]
        self.name, self.auxiliary = name, auxiliary
        self._defines = {macro: _as_c(value) for macro, value in (defines or {}).items()}
        options = re.sub("(^|\0)-I\0", r"\1-I", "\0".join(options)).split("\0") if options else []
        self._options = [option for option in options if folder_of(option) is None]
        folders = tuple(filter(None, map(folder_of, options)))
        if cache.tops and caller.startswith(str(cache.tops[0])):
            self._files, self._folders = _read_frozen(caller, file, folders, cache.tops)
        else:
            self._files, self._folders = _read(caller, file, folders)
        self._file = next(iter(self._files))

    def _identity(self) -> list[Any]:
        settings = repr([self.name, self._defines, self._options])
        return [cache.source, nvrtc.version(), *map(_digest, self._files.values()), settings]

    def _build(self, arch: str) -> tuple[bytes, Resources]:
        text = " ".join([self.name, *self._defines.values(), *self._options]).encode()
        code = _NO_USE.sub(b" ", b"\n".join(self._files.values()))
        words = {word.decode() for word in re.findall(rb"\w+", text + b" " + code)}
        for macro in self._defines.keys() - words:  # Every variant would be the same program.
            nearest = unknown("macro", macro, sorted(words, reverse=True)).partition(" Valid:")[0]
            raise CompileError(f"{self._file} does not use the {nearest}")
        return nvrtc.compile_cubin(self._files, self.name, arch, self._defines, self._folders, self._options)

    def _pack(self, arguments: Sequence[Any], resources: Resources) -> list[Any]:
        if len(arguments) != len(kinds := resources.parameters):
            raise TypeError(f"{self.name} takes {len(kinds)} arguments, but got {len(arguments)}")
        packed = []
        for number, (kind, value) in enumerate(zip(kinds, arguments, strict=True), 1):
            try:
                packed.append(as_parameter(kind, value))
            except (TypeError, ValueError) as error:
                raise TypeError(f"{self.name}'s argument {number}: {error}") from None
        return packed

    def set_constant(self, name: str, values: Any) -> None:
        """Copies an array into a `__constant__` or `__device__` variable of the file."""
        from cuda.bindings import driver

        values = np.ascontiguousarray(values)
        failed, address, size = driver.cuModuleGetGlobal(self._loaded[0].module.ptr, name.encode())
        if failed:
            raise NameError(f"{self._file.name} has no variable {name!r} on the device")
        if values.nbytes > size:
            raise ValueError(f"{name} has {size} bytes, and these {values.dtype} values have {values.nbytes}")
        driver.cuMemcpyHtoD(address, values.ctypes.data, values.nbytes)


def as_parameter(kind: str, value: Any) -> Any:
    """A number takes the parameter's type. CuPy would pass any Python float as a double."""
    declared = np.dtype(kind)
    if on_device(value):
        if kind != _POINTER:
            raise TypeError("it is no pointer, but got an array")
        return as_cupy(value)
    if declared.kind == "f":
        return declared.type(float(value))
    if declared.kind == "V":
        if getattr(value, "nbytes", None) != declared.itemsize:
            raise TypeError(f"it is a structure, and needs a NumPy value of {declared.itemsize} bytes")
        return np.frombuffer(value.tobytes(), declared)
    if np.ndim(value):
        raise TypeError("this array is on the host: upload it with cupy.asarray")
    whole, bits = operator.index(int(value) if isinstance(value, np.bool_) else value), 8 * declared.itemsize
    if not -(2 ** (bits - 1)) <= whole < 2**bits:
        raise ValueError(f"{whole} does not fit in {bits} bits")
    return declared.type(whole % 2**bits)


def _as_c(value: object) -> str:
    """Switches are 1 and 0, which `#if` and `if` both take."""
    value = value.value if isinstance(value, Enum) else value
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def _read(
    caller: str, file: str | Path, folders: tuple[str, ...], tops: tuple[Path, Path] | None = None
) -> tuple[dict[Path, bytes], list[Path]]:
    """The file with its headers, and the folders to search. With `tops`, from the kernel's frozen copy."""

    def frozen(path: Path) -> Path:
        if tops is None or path.is_relative_to(tops[0]):
            return path
        return tops[0] / (path.relative_to(tops[1]) if path.is_relative_to(tops[1]) else "absent")

    main, *named = (plain(Path(caller).parent / name) for name in (file, *folders))
    if not frozen(main).is_file():
        advice = 'Name it in one string, relative to the module: "../src/stencil.cu"'
        raise FileNotFoundError(f"the kernel's source has no {main.name}. {advice}")
    searched = list(dict.fromkeys([*map(frozen, named), *named]))
    return with_headers([frozen(main)], searched), searched


_read_frozen = lru_cache(64)(_read)


@lru_cache(4096)
def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
