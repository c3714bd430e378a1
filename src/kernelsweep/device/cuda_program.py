"""A kernel of a CUDA C file, with its macros and template arguments."""

import inspect
import operator
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cached_property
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
        here = Path(inspect.currentframe().f_back.f_globals.get("__file__", "")).parent  # type: ignore[union-attr]
        self.name, self.auxiliary = name, auxiliary
        self._file = _frozen(plain(here / file), here)
        self._defines = {macro: _as_c(value) for macro, value in (defines or {}).items()}
        options = re.sub("(^|\0)-I\0", r"\1-I", "\0".join(options)).split("\0") if options else []
        self._options = [option for option in options if folder_of(option) is None]
        named = [plain(here / folder) for folder in map(folder_of, options) if folder is not None]
        self._folders = list(dict.fromkeys([*(_frozen(folder, here) for folder in named), *named]))
        if not self._file.is_file():
            raise FileNotFoundError(
                f"the kernel's source has no {Path(file).name}. "
                'Name it in one string, relative to the module: "../src/stencil.cu"'
            )

    @cached_property
    def _files(self) -> dict[Path, bytes]:
        return with_headers([self._file], self._folders)

    def _identity(self) -> list[Any]:
        settings = [self.name, self._defines, self._options]
        return [cache.source, nvrtc.version(), list(self._files.values()), settings]

    def _build(self, arch: str) -> tuple[bytes, Resources]:
        text = " ".join([self.name, *self._defines.values(), *self._options]).encode()
        words = {word.decode() for word in re.findall(rb"\w+", b" ".join([text, *self._files.values()]))}
        for macro in self._defines.keys() - words:  # Every variant would be the same program.
            nearest = unknown("macro", macro, sorted(words)).partition(" Valid:")[0]
            raise CompileError(f"{self._file}: nothing uses this {nearest}")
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


def _frozen(path: Path, caller: Path) -> Path:
    """A path that a kernel gave in full, in its frozen copy."""
    if not (cache.tops and caller.is_relative_to(cache.tops[0])) or path.is_relative_to(cache.tops[0]):
        return path
    frozen, own = cache.tops
    return frozen / path.relative_to(own) if path.is_relative_to(own) else frozen / "absent"
