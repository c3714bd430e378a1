"""Loops that are unrolled, or stay rolled, whatever the compiler would choose, and the small arrays that
they index. Both compile for the CPU and for CUDA. Kernels may import them."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Sums are not reordered, which would undo a careful choice of rounding, and NaN keeps its meaning.
_FAST_MATH = {"arcp", "contract", "afn"}


def inlined(function: Callable[..., Any]) -> Any:
    """Compiles a function into its callers on either back end, where constant arguments fold away."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(fastmath=_FAST_MATH, error_model="numpy", forceinline=True, **wrappers)(function)


def for_each(count: int) -> Callable[[Callable[..., None]], Any]:
    """Turns `body(i, *arguments)` into `loop(rolled, *arguments)`, which runs it for each i below `count`.

    Unrolled, each i is a constant: tables are read while compiling, and a `local` array can live in
    registers. `rolled` should be a constant too, or the program holds both forms.
    """

    def decorate(function: Callable[..., None]) -> Any:
        body = inlined(function)

        @intrinsic(prefer_literal=True)
        def loop(typing: Any, rolled: Any, *given: Any) -> Any:
            callee, arguments = typing.resolve_value_type(body), tuple(map(types.unliteral, given))
            inner = typing.resolve_function_type(callee, (types.int64, *arguments), {})

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
                call, rest = context.get_function(callee, inner), cgutils.unpack_tuple(builder, values[1])
                known = getattr(rolled, "literal_value", None)  # Spares the compiler the other form.
                asked = context.cast(builder, values[0], rolled, types.boolean)
                with builder.if_else(asked) as (as_loop, in_line):
                    with as_loop:
                        if known is not False:
                            _rolled(builder, count, lambda i: call(builder, [i, *rest]))
                    with in_line:
                        for i in range(count if known is not True else 0):
                            call(builder, [ir.IntType(64)(i), *rest])

            # numba finds the code by these types, so a literal `rolled` must stay one.
            return types.void(rolled, types.StarArgTuple.from_types(arguments)), generate

        return loop

    return decorate


def _rolled(builder: Any, count: int, emit: Callable[[Any], object]) -> None:
    word, module = ir.IntType(64), builder.module
    before, head, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(head)
    builder.position_at_end(head)
    i = builder.phi(word)
    emit(i)
    following = builder.add(i, word(1))
    i.add_incoming(word(0), before)
    i.add_incoming(following, builder.block)
    latch = builder.cbranch(builder.icmp_signed("<", following, word(count)), head, after)
    # What `#pragma nounroll` becomes. LLVM wants a loop's metadata to name itself first.
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
    mark = ir.MDValue(module, [], name=str(len(module.metadata)))
    mark.operands = (mark, hint)
    latch.set_metadata("llvm.loop", mark)
    builder.position_at_end(after)


@intrinsic(prefer_literal=True)
def local(_: Any, count: Any, value: Any) -> Any:
    """The calling thread's own array of a constant `count` copies of `value`. It ends with the caller."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = cgutils.alloca_once(builder, ir.ArrayType(values[1].type, count.literal_value))
        for i in range(count.literal_value):
            builder.store(values[1], cgutils.gep_inbounds(builder, whole, 0, i))
        return cgutils.gep_inbounds(builder, whole, 0, 0)

    return types.CPointer(types.unliteral(value))(count, types.unliteral(value)), generate


def local_record(choices: dict[str, np.dtype[Any]]) -> Any:
    """Makes `new(example)`, which gives the calling thread's own zeroed record, and a pointer to its words.

    Its type is the choice named after the type of `example`. It can live in registers, and an
    assignment to a field converts the value.
    """

    @intrinsic
    def new(_: Any, example: Any) -> Any:
        dtype = choices[str(example)]
        given = types.Tuple((numba.from_dtype(dtype), types.CPointer(types.uint32)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            whole = cgutils.alloca_once(
                builder, ir.ArrayType(ir.IntType(32), dtype.itemsize // 4), zfill=True
            )
            whole.align = 16
            views = [builder.bitcast(whole, context.get_value_type(part)) for part in given]
            return context.make_tuple(builder, given, views)

        return given(example), generate

    return new


@intrinsic
def like(_: Any, example: Any, value: Any) -> Any:
    """`value` in the type of `example`, or of its elements. A bare literal would make float32 float64."""
    wanted = getattr(example, "dtype", example)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[1], signature.args[1], wanted)

    return wanted(example, value), generate


@intrinsic
def pointer(_: Any, array: Any, start: Any) -> Any:
    """To element `start` of a contiguous array, or of another pointer.

    Unlike an array, it counts no references, and spends nothing on making negative indices wrap around.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_array = isinstance(array, types.Array)
        data = context.make_array(array)(context, builder, values[0]).data if is_array else values[0]
        return builder.gep(data, [context.cast(builder, values[1], start, types.intp)], inbounds=True)

    return types.CPointer(array.dtype)(array, start), generate
