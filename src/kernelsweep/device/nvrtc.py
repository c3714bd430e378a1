"""From a CUDA C file to a cubin and the compiler's report on one of its kernels. Needs no GPU."""

import codecs
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kernelsweep.device.compiler import Resources, read_report
from kernelsweep.errors import CompileError

_FIRST_WITH_A_CACHE = (12, 9)

# NVRTC has no C library. What kernels take from it is built in, or is in CUDA's own.
_INTEGERS = [f"{sign}int{width}_t" for sign in ("", "u") for width in (8, 16, 32, 64, "ptr")]
_STANDARD = dict.fromkeys(("assert", "math", "stddef", "stdio", "stdlib", "string"), "")
_STANDARD |= {name: f"#include <cuda/std/c{name}>\n" for name in ("float", "limits", "stdint")}
_STANDARD["stdint"] += "".join(f"using cuda::std::{name};\n" for name in _INTEGERS)
_STANDARD["stdint"] += f"namespace std {{ {''.join(f'using ::{name};' for name in _INTEGERS)} }}\n"
_HEADERS = {form.format(name): text for name, text in _STANDARD.items() for form in ("{}.h", "c{}")}


@cache
def version() -> tuple[int, ...]:
    from cuda.bindings import nvrtc

    return tuple(nvrtc.nvrtcVersion()[1:])


@cache
def toolkit_folders() -> list[str]:
    from cuda.pathfinder import find_nvidia_header_directory

    return list(filter(None, map(find_nvidia_header_directory, ("cudart", "cccl"))))


def compile_cubin(
    files: Mapping[Path, bytes],
    name: str,
    arch: str,
    defines: Mapping[str, str],
    folders: Sequence[Path],
    options: Sequence[str],
) -> tuple[bytes, Resources]:
    """`files` are the source and then its headers. They are compiled from copies that NVRTC can read."""
    from cuda.bindings import nvrtc

    with tempfile.TemporaryDirectory() as mirror:
        for path, content in files.items():
            Path(f"{mirror}{path.parent}").mkdir(parents=True, exist_ok=True)
            Path(f"{mirror}{path}").write_bytes(_cleaned(content, defines))
        main = next(iter(files))
        searched = [*(f"{mirror}{folder}" for folder in folders), main.parent, *folders, *toolkit_folders()]
        flags = [f"--gpu-architecture={arch}", "--ptxas-options=-v", *(f"-I{each}" for each in searched)]
        flags += [*(f"-D{macro}={value}" for macro, value in defines.items()), *options]
        if version() >= _FIRST_WITH_A_CACHE:
            flags.append("--no-cache")  # The driver's cache would give the cubin without the report.
        _, program = nvrtc.nvrtcCreateProgram(
            _cleaned(files[main], defines),
            os.fsencode(f"{mirror}{main}"),
            len(_HEADERS),
            [text.encode() for text in _HEADERS.values()],
            [header.encode() for header in _HEADERS],
        )
        try:
            nvrtc.nvrtcAddNameExpression(program, name.encode())
            (outcome,) = nvrtc.nvrtcCompileProgram(program, len(flags), list(map(os.fsencode, flags)))
            log = _text(_read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog))
            if outcome != nvrtc.nvrtcResult.NVRTC_SUCCESS:
                raise CompileError(_errors_first(log.replace(mirror, ""), name) or outcome.name)
            entry = nvrtc.nvrtcGetLoweredName(program, name.encode())[1].decode()
            ptx = _text(_read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX))
            cubin = _read(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        finally:
            nvrtc.nvrtcDestroyProgram(program)
    own = next(part for part in re.split("(?=Compiling entry)", log) if f"entry function '{entry}'" in part)
    return cubin, replace(read_report(own), parameters=_parameters(ptx, entry))


def _cleaned(content: bytes, defines: Iterable[str]) -> bytes:
    """Without a byte-order mark, and with the file's own definitions of these macros under other names.

    They would win over the options, and every variant would be the same program.
    """
    content = content.removeprefix(codecs.BOM_UTF8)
    for macro in defines:
        own = rf"(?m)^([ \t]*#[ \t]*(?:define|undef)[ \t]+)(?={macro}\b)"
        content = re.sub(own.encode(), rb"\1OVERRIDDEN_", content)
    return content


def _read(program: Any, size: Callable[..., Any], get: Callable[..., Any]) -> bytes:
    content = bytearray(size(program)[1])
    get(program, content)
    return bytes(content)


def _text(content: bytes) -> str:
    return content.decode(errors="replace").replace("\0", "")


def _errors_first(log: str, name: str) -> str:
    """A summary shows only a message's first line, and warnings may come before the error."""
    log = re.sub(r"(?m)^ptxas (info|  ).*\n", "", log).replace("__nv_name_map", f"the kernel's name {name}")
    first = re.search(r"(?m)^.*\berror\b", log)
    log = log[first.start() :] if first else log
    if "host functions are not allowed" in log:
        log += "\nPut host code between `#ifndef __CUDACC_RTC__` and `#endif`."
    return log.strip()


def _parameters(ptx: str, entry: str) -> list[str]:
    """As in `f4` and `u8`. A structure of 24 bytes is `V24`."""
    pattern = rf"\.param (?:\.align \d+ )?\.(\w)(\d+) .*?\b{re.escape(entry)}_param_\d+(?:\[(\d+)\])?"
    return [
        f"V{length}" if length else f"{'f' if kind == 'f' else 'u'}{int(bits) // 8}"
        for kind, bits, length in re.findall(pattern, ptx)
    ]
