"""The default comparison of a result with its reference."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelsweep.device.arrays import leaves, type_name
from kernelsweep.interface import Wrong

# Integers must be equal.
LIMITS = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "complex64": 1e-4}
LIMITS |= dict.fromkeys(("float64", "float128", "complex128", "complex256"), 1e-9)
_CHUNK = 2**15


def pairs(result: Any, expected: Any, name: str = "the result") -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each array of the result, with its counterpart."""
    if isinstance(expected, Mapping):
        if not isinstance(result, Mapping) or result.keys() != expected.keys():
            raise Wrong(f"{name} should be a dict with the keys {', '.join(map(str, expected))}")
        for key in expected:
            yield from pairs(result[key], expected[key], f"{name}[{key!r}]")
    elif isinstance(expected, tuple | list) and isinstance(result, tuple | list):
        if len(result) != len(expected):
            raise Wrong(f"{name} has {len(result)} parts, and the reference {len(expected)}")
        for i, parts in enumerate(zip(result, expected, strict=True)):
            yield from pairs(*parts, f"{name}[{i}]")
    elif result is None:
        raise Wrong(f"{name} is None: run() must return what it computed")
    elif np.asarray(result).dtype.kind not in "biufc":
        raise TypeError(f"{name} is a {type(result).__name__}, not numbers: the kernel needs its own `check`")
    elif np.shape(result) != np.shape(expected):
        raise Wrong(f"{name} has the shape {np.shape(result)}, and the reference {np.shape(expected)}")
    else:
        yield np.asarray(result), np.asarray(expected)


def distance(result: Any, expected: Any) -> float:
    """max|result - reference| / max|reference|, for the worst array. NaN if the result holds one."""
    return float(np.max([_distance(*pair) for pair in pairs(result, expected)], initial=0))


def default_limit(result: Any, expected: Any) -> float:
    """Suits the least precise type on either side: a float32 reference cannot vouch for more."""
    return max((LIMITS.get(type_name(leaf), 0.0) for leaf in leaves([result, expected])), default=0.0)


def _distance(result: np.ndarray, expected: np.ndarray) -> float:
    result, expected = result.reshape(-1), expected.reshape(-1)
    wide = np.result_type(result, expected, np.float64)
    whole = result.dtype.kind in "iu" and expected.dtype.kind in "iu"
    worst, scale = 0.0, 0.0
    for start in range(0, result.size, _CHUNK):  # In pieces that stay in the cache.
        ours, theirs = result[start : start + _CHUNK], expected[start : start + _CHUNK]
        sizes = np.abs(theirs if theirs.dtype.kind == "f" else theirs.astype(wide))
        finite = np.isfinite(largest := sizes.max())
        scale = max(scale, float(largest if finite else sizes.max(where=np.isfinite(sizes), initial=0)))
        differs = ours != theirs  # Equal infinities agree, and integers are compared exactly.
        if differs.any():
            some = slice(None) if finite else differs
            gap = np.abs(np.subtract(ours[some], theirs[some], dtype=wide)).max()
            worst = np.max([worst, gap, whole])  # Above 2^53, a gap of one rounds away.
    return float(worst / (scale or 1))
