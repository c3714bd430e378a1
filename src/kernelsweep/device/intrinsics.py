"""The few instructions that numba lacks. Kernels may import them."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

VECTOR_BYTES = 16
LINE_BYTES = 64


def _lanes(array: Any) -> int:
    return int(VECTOR_BYTES * 8 // array.dtype.bitwidth)


def _vector_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the `values[1]`-th vector in the array `values[0]`."""
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    vector = ir.VectorType(context.get_value_type(array.dtype), _lanes(array))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


def load_elements(context: Any, builder: Any, pointer: Any, element: Any, lanes: int) -> list[Any]:
    vector, size = ir.VectorType(context.get_value_type(element), lanes), lanes * element.bitwidth // 8
    loaded = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=size, typ=vector)
    return [builder.extract_element(loaded, ir.IntType(32)(lane)) for lane in range(lanes)]


def store_elements(builder: Any, pointer: Any, element: Any, parts: list[Any]) -> None:
    vector, size = ir.VectorType(parts[0].type, len(parts)), len(parts) * element.bitwidth // 8
    whole = vector(ir.Undefined)
    for lane, part in enumerate(parts):
        whole = builder.insert_element(whole, part, ir.IntType(32)(lane))
    builder.store(whole, builder.bitcast(pointer, vector.as_pointer()), align=size)


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """The `index`-th 16 bytes of an aligned array, in one load: four float32, or two float64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _vector_at(context, builder, signature, values)
        parts = load_elements(context, builder, pointer, array.dtype, _lanes(array))
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(array.dtype, _lanes(array))(array, index), generate


@intrinsic
def store_vector(_: Any, array: Any, index: Any, parts: Any) -> Any:
    """Writes what `load_vector` gives, in one store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = [builder.extract_value(values[2], lane) for lane in range(_lanes(array))]
        store_elements(builder, _vector_at(context, builder, signature, values), array.dtype, given)

    return types.void(array, index, types.UniTuple(array.dtype, _lanes(array))), generate


def _each_width(builder: Any, count: Any, element: Any) -> Iterator[int]:
    """Opens a branch for each vector that `count` may stand for. A constant count leaves only one."""
    for lanes in (1, 2, 4, 8):
        if lanes * element.bitwidth // 8 <= VECTOR_BYTES:
            with builder.if_then(builder.icmp_signed("==", count, count.type(lanes))):
                yield lanes


@intrinsic
def load_lanes(_: Any, source: Any, count: Any, target: Any) -> Any:
    """Copies 1, 2, 4 or 8 elements between two pointers, in one aligned load of at most 16 bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for lanes in _each_width(builder, values[1], source.dtype):
            for lane, part in enumerate(load_elements(context, builder, values[0], source.dtype, lanes)):
                builder.store(part, builder.gep(values[2], [ir.IntType(32)(lane)]))

    return types.void(source, count, source), generate


@intrinsic
def store_lanes(_: Any, source: Any, count: Any, target: Any) -> Any:
    """The same copy, in one aligned store."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for lanes in _each_width(builder, values[1], source.dtype):
            parts = [builder.load(builder.gep(values[0], [ir.IntType(32)(lane)])) for lane in range(lanes)]
            store_elements(builder, values[2], source.dtype, parts)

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


def is_cuda(context: Any) -> bool:
    return "cuda" in type(context).__module__


@intrinsic
def atomic_add(_: Any, pointer: Any, amount: Any) -> Any:
    """Adds to the integer or float64 behind a pointer, on either back end, and gives what was there."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        added = context.cast(builder, values[1], signature.args[1], pointer.dtype)
        if pointer.dtype != types.float64:
            return builder.atomic_rmw("add", values[0], added, "monotonic")
        if not is_cuda(context):
            return builder.atomic_rmw("fadd", values[0], added, "monotonic")
        declared = ir.FunctionType(added.type, [ir.IntType(64), added.type])
        code = ir.InlineAsm(declared, "atom.add.f64 $0, [$1], $2;", "=d,l,d,~{memory}", side_effect=True)
        return builder.call(code, [builder.ptrtoint(values[0], ir.IntType(64)), added])

    return pointer.dtype(pointer, amount), generate


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """On a CPU, starts to fetch a cache line that will be written. A GPU has other threads to run."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if not is_cuda(context):
            byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
            declared = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
            builder.call(function, [builder.bitcast(values[0], byte), word(1), word(3), word(1)])

    return types.void(pointer), generate


@intrinsic
def value_of(_: Any, given: Any) -> Any:
    """A number as it is; or, on a GPU, the one behind a pointer, by a load that is never left out."""
    element = given.dtype if isinstance(given, types.CPointer) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if element is None:
            return values[0]
        word, bits = ir.IntType(64), element.bitwidth
        load = f"ld.global.b{bits} $0, [$1];", {32: "=r,l", 64: "=l,l"}[bits]
        read = ir.InlineAsm(ir.FunctionType(ir.IntType(bits), [word]), *load, side_effect=True)
        loaded = builder.call(read, [builder.ptrtoint(values[0], word)])
        return builder.bitcast(loaded, context.get_value_type(element))

    return (element or given)(given), generate


@intrinsic
def narrow(_: Any, value: Any) -> Any:
    """An integer as uint32. Unlike a cast, it makes a GPU do the arithmetic before it in 32 bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, low = ir.IntType(32), context.cast(builder, values[0], value, types.uint32)
        keep = ir.InlineAsm(ir.FunctionType(word, [word]), "mov.u32 $0, $1;", "=r,r")
        return builder.call(keep, [low]) if is_cuda(context) else low

    return types.uint32(value), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once. Left to choose, a compiler may fuse it in one kernel and not in the next."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return a(a, a, a), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest set bit of a uint32 that has one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int32(types.uint32), generate


@intrinsic
def either(_: Any, condition: Any, this: Any, that: Any) -> Any:
    """`this if condition else that`, which a CPU does not turn into a branch that it would guess wrongly."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        if not is_cuda(context):
            chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return this(types.boolean, this, this), generate
