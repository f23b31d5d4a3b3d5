"""SIMD vectors as a Numba type: one value holds one number for each of WIDTH replicates.

Kernels write ordinary arithmetic on these values and LLVM maps it to the widest registers of the CPU. Every
operation is exactly rounded, so the bits do not depend on the instruction set. A scalar operand is broadcast,
and the elementary functions take lone floats too.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 32

# These exist only inside compiled code, so a type checker can know nothing about them.
Lanes: TypeAlias = Any  # float64
Words: TypeAlias = Any  # uint64
Mask: TypeAlias = Any  # bool

_ELEMENTS = {types.float64: ir.DoubleType(), types.uint64: ir.IntType(64), types.boolean: ir.IntType(1)}
_SUFFIXES = {types.float64: "f64", types.uint64: "i64"}


class Vector(types.Type):
    def __init__(self, element: Any, width: int = WIDTH) -> None:
        self.element = element
        self.width = width
        super().__init__(f"Vector({element}, {width})")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.element], self.width)

    @property
    def suffix(self) -> str:
        return f"v{self.width}{_SUFFIXES[self.element]}"

    def of(self, element: Any) -> "Vector":
        return Vector(element, self.width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


LANES, MASK = Vector(types.float64), Vector(types.boolean)


def primitive(typer: Callable[..., Any]) -> Any:
    """Define an intrinsic from a function of the argument types that returns (result type, emitter).

    The emitter takes the IR builder and the argument values.
    """

    def definition(typing_context: Any, *arguments: Any) -> Any:
        result, emit = typer(*arguments)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            emitted = emit(builder, *cgutils.unpack_tuple(builder, values[0]))
            return context.get_dummy_value() if result == types.none else emitted

        return result(types.StarArgTuple.from_types(arguments)), generate

    definition.__name__, definition.__doc__ = typer.__name__, typer.__doc__
    return intrinsic(definition)


def call_llvm(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def broadcast(builder: Any, value: Any, vector: Vector) -> Any:
    if isinstance(value.type, ir.VectorType) or not isinstance(vector, Vector):
        return value
    if vector.element == types.float64 and isinstance(value.type, ir.IntType):
        value = builder.sitofp(value, ir.DoubleType())
    first = builder.insert_element(ir.Constant(vector.llvm, ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * vector.width)


def _shuffle(builder: Any, left: Any, right: Any, order: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order)))


def _vector_among(*arguments: Any) -> Any:
    return next((argument for argument in arguments if isinstance(argument, Vector)), None)


def _define_operator(functions: tuple[Any, ...], emitters: dict[Any, Any], result: Any = None) -> None:
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            vector = _vector_among(*arguments)
            if vector is None or vector.element not in emitters:
                return None
            operands = [argument if isinstance(argument, Vector) else vector.element for argument in arguments]
            if any(isinstance(operand, Vector) and operand != vector for operand in operands):
                return None
            return vector.of(result or vector.element)(*operands)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        return emitters[vector.element](builder, *(broadcast(builder, value, vector) for value in values))

    for function in functions:
        infer_global(function)(type("Template", (Template,), {"key": function}))
        for operands in [(Vector,), (Vector, Vector)]:
            lower_builtin(function, *operands)(lower)
        for scalar in (types.Number, types.Boolean):
            lower_builtin(function, Vector, scalar)(lower)
            lower_builtin(function, scalar, Vector)(lower)


def _define_operators() -> None:
    real, word, flag, build = types.float64, types.uint64, types.boolean, ir.IRBuilder
    arithmetic = {
        (operator.add, operator.iadd): {real: build.fadd, word: build.add},
        (operator.sub, operator.isub): {real: build.fsub, word: build.sub},
        (operator.mul, operator.imul): {real: build.fmul, word: build.mul},
        (operator.truediv, operator.itruediv): {real: build.fdiv},
        (operator.and_, operator.iand): {word: build.and_, flag: build.and_},
        (operator.or_, operator.ior): {word: build.or_, flag: build.or_},
        (operator.xor, operator.ixor): {word: build.xor, flag: build.xor},
        (operator.lshift,): {word: build.shl},
        (operator.rshift,): {word: build.lshr},
        (operator.neg,): {real: build.fneg},
        (operator.invert,): {flag: lambda builder, mask: builder.xor(mask, mask.type([1] * mask.type.count))},
    }
    for functions, emitters in arithmetic.items():
        _define_operator(functions, emitters)
    for name, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        comparisons = {
            real: lambda builder, left, right, symbol=symbol: builder.fcmp_ordered(symbol, left, right),
            word: lambda builder, left, right, symbol=symbol: builder.icmp_unsigned(symbol, left, right),
        }
        _define_operator((getattr(operator, name),), comparisons, result=flag)


_define_operators()


def _elementwise(name: str) -> Any:
    def typer(*arguments: Any) -> Any:
        result = _vector_among(*arguments) or types.float64

        def emit(builder: Any, *values: Any) -> Any:
            operands = [broadcast(builder, value, result) for value in values]
            return call_llvm(builder, f"llvm.{name}.{getattr(result, 'suffix', 'f64')}", operands[0].type, *operands)

        return result, emit

    typer.__name__ = name
    return primitive(typer)


sqrt, floor, ceil, absolute, fma = map(_elementwise, ("sqrt", "floor", "ceil", "fabs", "fma"))
funnel_left, bit_count = map(_elementwise, ("fshl", "ctpop"))


def _extreme(symbol: str) -> Any:
    def extreme(left: Any, right: Any) -> Any:
        vector = _vector_among(left, right) or types.float64

        def emit(builder: Any, *values: Any) -> Any:
            first, second = (broadcast(builder, value, vector) for value in values)
            return builder.select(builder.fcmp_ordered(symbol, first, second), first, second)

        return vector, emit

    return primitive(extreme)


# Both return their second argument where either is NaN.
maximum, minimum = _extreme(">"), _extreme("<")


@primitive
def where(mask: Any, chosen: Any, other: Any) -> Any:
    vector = _vector_among(chosen, other) or mask.of(types.float64)
    return vector, lambda builder, flags, *values: builder.select(
        flags, *(broadcast(builder, value, vector) for value in values)
    )


@primitive
def lanes(scalar: Any) -> Any:
    """The same number in every lane."""
    return LANES, lambda builder, value: broadcast(builder, value, LANES)


@primitive
def opaque(number: Any) -> Any:
    """The same integer, hidden from the optimiser."""
    whole = ir.IntType(64)
    return types.int64, lambda builder, value: builder.asm(ir.FunctionType(whole, [whole]), "", "=r,0", [value], False)


@primitive
def lane_numbers() -> Any:
    return LANES, lambda builder: LANES.llvm([float(lane) for lane in range(WIDTH)])


def _conversion(instruction: str, element: Any) -> Any:
    def convert(source: Any) -> Any:
        result = source.of(element) if isinstance(source, Vector) else element
        target = result.llvm if isinstance(source, Vector) else _ELEMENTS[element]
        return result, lambda builder, value: getattr(builder, instruction)(value, target)

    return primitive(convert)


bits_of, from_bits = _conversion("bitcast", types.uint64), _conversion("bitcast", types.float64)
to_float = _conversion("uitofp", types.float64)


def _mask_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


@primitive
def lane_bits(mask: Any) -> Any:
    """A bit for each lane that is set."""
    return types.int64, _mask_bits


@primitive
def count(mask: Any) -> Any:
    """How many lanes are set."""
    return types.int64, lambda builder, flags: builder.ctpop(_mask_bits(builder, flags))


@primitive
def lowest_bit(word: Any) -> Any:
    """The place of the lowest set bit of a word that is not 0."""
    return types.int64, lambda builder, value: builder.cttz(value, ir.IntType(1)(1))


@primitive
def halves(vector: Any) -> Any:
    half = Vector(vector.element, vector.width // 2)

    def emit(builder: Any, value: Any) -> Any:
        parts = [_shuffle(builder, value, value, range(start, start + half.width)) for start in (0, half.width)]
        return cgutils.pack_array(builder, parts)

    return types.UniTuple(half, 2), emit


@primitive
def join(left: Any, right: Any) -> Any:
    whole = Vector(left.element, 2 * left.width)
    return whole, lambda builder, first, second: _shuffle(builder, first, second, range(whole.width))


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Fold the lanes pairwise, in an order that is the same on every CPU."""

    def reduce(vector: Any) -> Any:
        def emit(builder: Any, value: Any) -> Any:
            while (half := value.type.count // 2) > 0:
                value = combine(builder, *(_shuffle(builder, value, value, range(at, at + half)) for at in (0, half)))
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.element, emit

    return primitive(reduce)


lane_sum = _reduction(ir.IRBuilder.fadd)
lane_max = _reduction(lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))
