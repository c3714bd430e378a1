"""The code of the user's own that a kernel imports from elsewhere: an editable install, or `sys.path`."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kernelsweep.study.includes import C_SUFFIXES
from kernelsweep.study.source import imported

_NOT_THEIRS = {"kernelsweep", "__main__", "__mp_main__"}
_CODE = (".py", ".so", *C_SUFFIXES)


def own_files(frozen: Path, loaded: Iterable[str]) -> dict[str, str]:
    """By names that do not change if they move. For a process that has imported the kernel in `frozen`.

    What its functions import counts too, as well as the modules that it has `loaded`.
    """
    nodes = (node for path in frozen.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    names = {
        name.partition(".")[0] for name in (*loaded, *(name for node in nodes for name in imported(node)))
    }
    files: dict[str, str] = {}
    for name in sorted(names - sys.stdlib_module_names - _NOT_THEIRS):
        for root in _roots(name):
            if not root.is_relative_to(frozen) and not _is_installed(root):
                code = [path for path in (root, *root.rglob("*")) if path.suffix in _CODE and path.is_file()]
                files |= {str(path.relative_to(root.parent)): str(path) for path in sorted(code)}
    return files


def _roots(name: str) -> Iterator[Path]:
    with suppress(ImportError, ValueError):  # A module that something made up has no spec.
        if spec := importlib.util.find_spec(name):
            places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
            yield from (Path(place).resolve() for place in places)


def _is_installed(root: Path) -> bool:
    standard = root.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())
    return (
        standard
        or bool({"site-packages", "dist-packages"} & set(root.parts))
        or any(root.parent.glob("*.dist-info"))
    )
