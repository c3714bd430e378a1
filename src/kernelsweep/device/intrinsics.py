"""The few instructions that numba lacks. Kernels may import them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

VECTOR_BYTES = 16
LINE_BYTES = 64


def _address(context: Any, builder: Any, signature: Any, values: Any, at: int, element: Any) -> Any:
    """Of the `values[at + 1]`-th `element` in the array `values[at]`."""
    data = context.make_array(signature.args[at])(context, builder, values[at]).data
    index = context.cast(builder, values[at + 1], signature.args[at + 1], types.intp)
    return builder.gep(builder.bitcast(data, element.as_pointer()), [index])


def _lanes(array: Any) -> int:
    return int(VECTOR_BYTES * 8 // array.dtype.bitwidth)


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """The `index`-th 16 bytes of an aligned array, in one load: four float32, or two float64."""
    lanes = _lanes(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(array.dtype), lanes)
        address = _address(context, builder, signature, values, 0, vector)
        loaded = builder.load(address, align=VECTOR_BYTES, typ=vector)
        parts = [builder.extract_element(loaded, ir.IntType(32)(lane)) for lane in range(lanes)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(array.dtype, lanes)(array, index), generate


@intrinsic
def store_vector(_: Any, array: Any, index: Any, parts: Any) -> Any:
    """Writes what `load_vector` gives, in one store."""
    lanes = _lanes(array)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(context.get_value_type(array.dtype), lanes)
        whole = vector(ir.Undefined)
        for lane in range(lanes):
            whole = builder.insert_element(
                whole, builder.extract_value(values[2], lane), ir.IntType(32)(lane)
            )
        builder.store(whole, _address(context, builder, signature, values, 0, vector), align=VECTOR_BYTES)

    return types.void(array, index, types.UniTuple(array.dtype, lanes)), generate


def _by_count(builder: Any, count: Any, element: Any, emit: Callable[[int, int], None]) -> None:
    """Emits the code for each vector that `count` may stand for. A constant count leaves only one."""
    for lanes in (1, 2, 4, 8):
        if (size := lanes * element.bitwidth // 8) <= VECTOR_BYTES:
            with builder.if_then(builder.icmp_signed("==", count, count.type(lanes))):
                emit(lanes, size)


@intrinsic
def load_lanes(_: Any, source: Any, count: Any, target: Any) -> Any:
    """Copies 1, 2, 4 or 8 elements between two pointers, in one aligned load of at most 16 bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def emit(lanes: int, size: int) -> None:
            vector = ir.VectorType(context.get_value_type(source.dtype), lanes)
            loaded = builder.load(builder.bitcast(values[0], vector.as_pointer()), align=size, typ=vector)
            for lane in map(ir.IntType(32), range(lanes)):
                builder.store(builder.extract_element(loaded, lane), builder.gep(values[2], [lane]))

        _by_count(builder, values[1], source.dtype, emit)

    return types.void(source, count, source), generate


@intrinsic
def store_lanes(_: Any, source: Any, count: Any, target: Any) -> Any:
    """The same copy, in one aligned store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def emit(lanes: int, size: int) -> None:
            vector = ir.VectorType(context.get_value_type(source.dtype), lanes)
            whole = vector(ir.Undefined)
            for lane in map(ir.IntType(32), range(lanes)):
                whole = builder.insert_element(whole, builder.load(builder.gep(values[0], [lane])), lane)
            builder.store(whole, builder.bitcast(values[2], vector.as_pointer()), align=size)

        _by_count(builder, values[1], source.dtype, emit)

    return types.void(source, count, source), generate


@intrinsic
def store_line(_: Any, source: Any, target: Any) -> Any:
    """On a CPU, copies between two pointers to fill an aligned cache line, without reading or caching it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = ir.VectorType(ir.IntType(32), LINE_BYTES // 4)
        loaded = builder.load(builder.bitcast(values[0], line.as_pointer()), align=1, typ=line)
        stored = builder.store(loaded, builder.bitcast(values[1], line.as_pointer()), align=LINE_BYTES)
        stored.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(source, target), generate


@intrinsic
def address(_: Any, pointer: Any) -> Any:
    """Of a pointer, in bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(values[0], ir.IntType(64))

    return types.int64(pointer), generate


@intrinsic
def cycles(_: Any) -> Any:
    """The multiprocessor's count of clock cycles."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        read = ir.InlineAsm(ir.FunctionType(ir.IntType(64), []), "mov.u64 $0, %clock64;", "=l", True)
        return builder.call(read, [])

    return types.int64(), generate


@intrinsic
def opaque(_: Any, value: Any) -> Any:
    """The same int64, of which the compiler knows nothing. A loop that steps through it stays rolled."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        return builder.call(ir.InlineAsm(ir.FunctionType(word, [word]), "mov.u64 $0, $1;", "=l,l"), values)

    return types.int64(types.int64), generate
