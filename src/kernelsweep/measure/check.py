"""The default comparison of a result with its reference."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelsweep.device.arrays import leaves
from kernelsweep.interface import Wrong

# By the bytes of the result's floating-point type. Integers must be equal.
LIMITS = {2: 1e-2, 4: 1e-4, 8: 1e-9}
_CHUNK = 2**16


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
    types = [np.asarray(leaf).dtype for leaf in leaves([result, expected])]
    sizes = [min(np.finfo(each).bits // 8, 8) for each in types if each.kind in "fc"]
    return LIMITS[min(sizes)] if sizes else 0.0


def _distance(result: np.ndarray, expected: np.ndarray) -> float:
    result, expected = result.reshape(-1), expected.reshape(-1)
    wide = np.result_type(result, expected, np.float64)
    worst, scale = 0.0, 0.0
    for start in range(0, result.size, _CHUNK):  # In pieces that stay in the cache.
        ours, theirs = result[start : start + _CHUNK], expected[start : start + _CHUNK]
        differs = ours != theirs  # Equal infinities agree, and integers are compared exactly.
        if differs.any():
            gap = np.abs(ours[differs].astype(wide) - theirs[differs]).max()
            whole = ours.dtype.kind in "iu" and theirs.dtype.kind in "iu"
            worst = np.max([worst, gap, whole])  # Above 2^53, a gap of one rounds away.
        sizes = np.abs(theirs.astype(wide))
        scale = max(scale, sizes.max(where=np.isfinite(sizes), initial=0))
    return float(worst / (scale or 1))
