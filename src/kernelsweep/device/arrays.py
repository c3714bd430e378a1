"""A kernel's result: an array or a number, or tuples, lists and dicts of them, on the host or a device."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

# As bytes, a NaN of every floating-point type, and -1 or the maximum of every integer type.
POISON = 0xFF


def _is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def on_device(value: Any) -> bool:
    return bool(value.is_cuda) if _is_tensor(value) else hasattr(value, "__cuda_array_interface__")


def type_name(value: Any) -> str:
    """As in `float32`, whichever library's array this is."""
    if _is_tensor(value):
        return str(value.dtype).removeprefix("torch.")
    return str((value.dtype if on_device(value) else np.asarray(value).dtype).name)


def as_cupy(value: Any) -> Any:
    """A view of a device array. That of a bfloat16 tensor holds its bits."""
    import cupy

    if _is_tensor(value):
        value = value.detach()
        value = value.view(sys.modules["torch"].int16) if type_name(value) == "bfloat16" else value
    return cupy.asarray(value)


def map_leaves(function: Callable[[Any], Any], result: Any) -> Any:
    if isinstance(result, Mapping):
        return {key: map_leaves(function, value) for key, value in result.items()}
    if isinstance(result, tuple | list):
        items = [map_leaves(function, value) for value in result]
        return getattr(result, "_make", type(result))(items)
    return function(result)


def leaves(result: Any) -> Iterator[Any]:
    if isinstance(result, Mapping | tuple | list):
        for value in result.values() if isinstance(result, Mapping) else result:
            yield from leaves(value)
    else:
        yield result


def to_host(result: Any) -> Any:
    return map_leaves(_fetch, result)


def _fetch(value: Any) -> Any:
    if _is_tensor(value):  # NumPy has no bfloat16.
        value = value.detach().float() if type_name(value) == "bfloat16" else value.detach()
    if not on_device(value):
        return value
    import cupy

    return cupy.asnumpy(as_cupy(value), order="A")


def poison_host(result: Any) -> None:
    for leaf in leaves(result):
        if (
            isinstance(leaf, np.ndarray)
            and leaf.flags.writeable
            and not leaf.dtype.hasobject
            and _is_scratch(leaf)
        ):
            leaf[...] = poison_value(leaf.dtype)


def _is_scratch(array: np.ndarray) -> bool:
    """Whether NumPy allocated the memory. Any other may be a map of the user's file."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array.base is None and array.flags.owndata


def poison_value(dtype: np.dtype[Any]) -> Any:
    return np.full(dtype.itemsize, POISON, np.uint8).view(dtype)[0]
