"""Straight-line arithmetic from ordinary Python, for formulas that are too long to write out.

A traced function runs once, while its caller compiles. Its loops, dicts and recursion leave nothing behind
but the sums and products of its numbers. Kernels may import this.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kernelsweep.device.intrinsics import VECTOR_BYTES, is_cuda, load_elements, store_elements

CPU_LANES = 16
_FAST = ("contract", "nsz")
_WORD = ir.IntType(32)


@dataclass(frozen=True, eq=False)
class Number:
    """A float, or on a CPU one for each lane. Python's 0 and 1 cost nothing as terms and factors."""

    context: Any
    builder: Any
    value: Any

    @property
    def _element(self) -> Any:
        return getattr(self.value.type, "element", self.value.type)

    def _shaped(self, element: Any) -> Any:
        return ir.VectorType(element, CPU_LANES) if isinstance(self.value.type, ir.VectorType) else element

    def _align(self, *others: Any) -> list[Any]:
        """This and the others as values of one type: vectors, if any of them is one."""
        values = [x.value if isinstance(x, Number) else self._element(float(x)) for x in (self, *others)]
        if any(isinstance(value.type, ir.VectorType) for value in values):
            return [_spread(self.builder, value) for value in values]
        return values

    def _apply(self, name: str, other: Any, order: int = 1) -> "Number":
        return replace(self, value=getattr(self.builder, name)(*self._align(other)[::order], flags=_FAST))

    def __add__(self, other: Any) -> "Number":
        return self if other == 0 else self._apply("fadd", other)

    def __sub__(self, other: Any) -> "Number":
        return self if other == 0 else self._apply("fsub", other)

    def __rsub__(self, other: Any) -> "Number":
        return self._apply("fsub", other, -1)

    def __neg__(self) -> "Number":
        return -0.0 - self

    def __mul__(self, other: Any) -> Any:
        return 0 if other == 0 else self if other == 1 else self._apply("fmul", other)

    __radd__, __rmul__ = __add__, __mul__

    def rsqrt(self) -> "Number":
        """1 / sqrt, to within two units in the last place."""
        single, kind = self._element == ir.FloatType(), self.value.type
        declared = ir.FunctionType(kind, [kind])
        if is_cuda(self.context):
            name, register = ("ftz.f32", "f") if single else ("f64", "d")
            code = ir.InlineAsm(declared, f"rsqrt.approx.{name} $0, $1;", f"={register},{register}")
            return replace(self, value=self.builder.call(code, [self.value]))
        name = f"llvm.sqrt.{'' if kind == self._element else f'v{CPU_LANES}'}f{32 if single else 64}"
        function = cgutils.get_or_insert_function(self.builder.module, declared, name)
        root = self.builder.call(function, [self.value], fastmath=("fast",))
        return replace(self, value=self.builder.fdiv(self._align(1)[1], root, flags=("fast",)))

    def zero_where_equal(self, a: "Number", b: "Number") -> "Number":
        value, zero, left, right = self._align(0, a, b)
        same = self.builder.fcmp_ordered("==", left, right)
        return replace(self, value=self.builder.select(same, zero, value))

    def like(self, example: "Number") -> "Number":
        """In the example's precision."""
        if example._element == self._element:
            return self
        convert = self.builder.fptrunc if example._element == ir.FloatType() else self.builder.fpext
        return replace(self, value=convert(self.value, self._shaped(example._element)))


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    vector = ir.VectorType(value.type, CPU_LANES)
    first = builder.insert_element(vector(ir.Undefined), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, CPU_LANES)(None))


@dataclass(frozen=True)
class Memory:
    """The floats behind a pointer."""

    context: Any
    builder: Any
    pointer: Any
    dtype: Any
    width: int = 1

    @property
    def lanes(self) -> "Memory":
        """Each lane's own: on a CPU, an entry is `CPU_LANES` floats in a row. A GPU's thread is one lane."""
        return replace(self, width=1 if is_cuda(self.context) else CPU_LANES)

    def _at(self, index: int) -> tuple[Any, Any]:
        element = self.context.get_value_type(self.dtype)
        kind = ir.VectorType(element, self.width) if self.width > 1 else element
        address = self.builder.gep(self.pointer, [_WORD(index * self.width)])
        return self.builder.bitcast(address, kind.as_pointer()), kind

    def _value(self, number: Any) -> Any:
        element = self.context.get_value_type(self.dtype)
        value = number.value if isinstance(number, Number) else element(float(number))
        return _spread(self.builder, value) if self.width > 1 else value

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(index.stop)[index]]
        address, kind = self._at(index)
        loaded = self.builder.load(address, align=self.dtype.bitwidth // 8, typ=kind)
        return Number(self.context, self.builder, loaded)

    def __setitem__(self, index: int, number: Any) -> None:
        self.builder.store(self._value(number), self._at(index)[0], align=self.dtype.bitwidth // 8)

    def _pieces(self, count: int) -> list[range]:
        step = VECTOR_BYTES * 8 // self.dtype.bitwidth
        return [range(start, start + step) for start in range(0, count, step)]

    def read(self, count: int) -> list[Number]:
        """The first `count`. A GPU reads whole, aligned pieces of 16 bytes."""
        if not is_cuda(self.context):
            return list(self[:count])
        pieces = [
            load_elements(self.context, self.builder, self._at(piece[0])[0], self.dtype, len(piece))
            for piece in self._pieces(count)
        ]
        return [Number(self.context, self.builder, part) for piece in pieces for part in piece][:count]

    def write(self, numbers: Sequence[Any]) -> None:
        """Likewise. A GPU fills the last piece with zeros."""
        if not is_cuda(self.context):
            for i, number in enumerate(numbers):
                self[i] = number
            return
        for piece in self._pieces(len(numbers)):
            parts = [self._value(numbers[i] if i < len(numbers) else 0) for i in piece]
            store_elements(self.builder, self._at(piece[0])[0], self.dtype, parts)


def traced(function: Callable[..., None]) -> Any:
    """Makes `function` callable from compiled code, on either back end. It gives its results through memory.

    A float reaches it as a `Number`, a pointer as `Memory`, and a tuple as a list of those.
    """

    @intrinsic
    def call(_: Any, *given: Any) -> Any:
        arguments = types.StarArgTuple.from_types(given)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def wrap(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.BaseTuple):
                    return [wrap(part, builder.extract_value(value, i)) for i, part in enumerate(kind)]
                if isinstance(kind, types.CPointer):
                    return Memory(context, builder, value, kind.dtype)
                return Number(context, builder, value)

            function(*wrap(arguments, values[0]))

        return types.void(arguments), generate

    return call
