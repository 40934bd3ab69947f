"""Sixteen signed 16-bit lanes as one Numba value, and the bit counting that goes with them.

Ordinary Numba widens small integers to 64 bits, which wastes three quarters of a vector register. This type is
LLVM's `<16 x i16>`. Every operation is exact, so AVX2 and NEON give the same bits.

`+`, `-` and `*` wrap, and `>>` keeps the sign. Comparisons give `Flags`, for `select` and `to_bits`. A plain integer
stands for itself in every lane. Loads and stores check no bounds, and an index never counts from the end.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from core.compiled import inner

Lanes: TypeAlias = Any
Flags: TypeAlias = Any

LANES = 16
ONE = 32767  # 1.0 as a fraction for `scale`

_BIT, _BYTE, _SHORT, _INT, _LONG = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
_FLAGS, _BYTES, _SHORTS, _INTS = (ir.VectorType(element, LANES) for element in (_BIT, _BYTE, _SHORT, _INT))


class _Vector(types.Type):
    def __init__(self, name: str) -> None:
        super().__init__(name)


_lanes, _flags = _Vector("Lanes"), _Vector("Flags")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _SHORTS if kind == _lanes else _FLAGS)


def _constant(kind: ir.VectorType, value: int) -> ir.Constant:
    return ir.Constant(kind, [value] * LANES)


def _shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), list(order)))


def _llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


def _in_every_lane(context: Any, builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> ir.Value:
    if isinstance(kind, _Vector):
        return value
    short = context.cast(builder, value, kind, types.int16)
    first = builder.insert_element(ir.Constant(_SHORTS, ir.Undefined), short, _INT(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _declare(function: Any, result: Callable[..., Any], emit: Callable[..., Any], *overloads: tuple[Any, ...]) -> None:
    """Emit IR in place. Numba's `overload` would compile a function for each use, which makes a first start slow."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            plain = [types.unliteral(argument) for argument in arguments]
            fits = (len(kinds) == len(plain) and all(map(isinstance, plain, kinds)) for kinds in overloads)
            return signature(result(*plain), *plain) if any(fits) else None

    infer_global(function, types.Function(Template))
    for kinds in overloads:
        lower_builtin(function, *kinds)(emit)


def _lanewise(function: Any, count: int, emit: Callable[..., ir.Value], result: types.Type | None = None) -> Any:
    """Declare an operation on `count` vectors, of which all but one may be integers."""

    def lower(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
        return emit(builder, *(_in_every_lane(context, builder, *pair) for pair in zip(call.args, values, strict=True)))

    overloads: list[tuple[Any, ...]] = [(_Vector,) * count]
    if count > 1:
        overloads += [(*head, *tail) for head in [(_Vector,) * (count - 2)] for tail in _MIXED]
    if count > 2:
        overloads.append((_Vector, types.Integer, types.Integer))
    _declare(function, lambda *kinds: result or (_lanes if _lanes in kinds else _flags), lower, *overloads)
    return function


_MIXED = [(_Vector, types.Integer), (types.Integer, _Vector)]


def _only_in_kernels(name: str) -> Any:
    def function(*_: Any) -> Any:
        raise TypeError(f"{name} works only in compiled code")

    function.__name__ = function.__qualname__ = name
    return function


def _operation(count: int, result: types.Type = _lanes) -> Callable[[Callable[..., ir.Value]], Any]:
    return lambda emit: _lanewise(_only_in_kernels(emit.__name__), count, emit, result)


def _primitive(result: types.Type, *kinds: Any) -> Callable[[Callable[..., ir.Value]], Any]:
    def declare(emit: Callable[..., ir.Value]) -> Any:
        function = _only_in_kernels(emit.__name__)
        _declare(function, lambda *_: result, emit, kinds)
        return function

    return declare


def _comparison(symbol: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.icmp_signed(symbol, a, b)


for _name, _method in {"add": "add", "sub": "sub", "mul": "mul", "lshift": "shl", "rshift": "ashr"}.items():
    _lanewise(getattr(operator, _name), 2, getattr(ir.IRBuilder, _method))
    _lanewise(getattr(operator, f"i{_name}"), 2, getattr(ir.IRBuilder, _method))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _lanewise(getattr(operator, _name), 2, _comparison(_symbol), _flags)
_lanewise(operator.and_, 2, ir.IRBuilder.and_)
_lanewise(operator.or_, 2, ir.IRBuilder.or_)
_lanewise(operator.invert, 1, lambda builder, a: builder.xor(a, _constant(a.type, -1)))
_lanewise(abs, 1, lambda builder, a: _llvm(builder, "abs.v16i16", _SHORTS, a, _BIT(0)))


@_operation(2)
def least(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return _llvm(builder, "smin.v16i16", _SHORTS, a, b)


@_operation(2)
def most(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return _llvm(builder, "smax.v16i16", _SHORTS, a, b)


@_operation(2)
def add_capped(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return _llvm(builder, "sadd.sat.v16i16", _SHORTS, a, b)


@_operation(3)
def select(builder: ir.IRBuilder, flags: ir.Value, where_set: ir.Value, elsewhere: ir.Value) -> ir.Value:
    return builder.select(flags, where_set, elsewhere)


@cache
def _rounding_multiply() -> tuple[str, int] | None:
    """The processor's own instruction for `scale`, which LLVM does not find by itself, and its number of lanes."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return "aarch64.neon.sqrdmulh.v8i16", 8
    return ("x86.avx2.pmul.hr.sw", 16) if "+avx2" in features else None


@_operation(2)
def scale(builder: ir.IRBuilder, value: ir.Value, fraction: ir.Value) -> ir.Value:
    """value * fraction / 32768, rounded to nearest: truncation would make a running mean drift.

    At least one of the two must be above -32768.
    """
    if native := _rounding_multiply():
        name, width = native
        parts = []
        for first in range(0, LANES, width):
            operands = [_shuffle(builder, whole, whole, range(first, first + width)) for whole in (value, fraction)]
            parts.append(_llvm(builder, name, operands[0].type, *operands))
        return _shuffle(builder, parts[0], parts[-1], range(LANES))
    product = builder.mul(builder.sext(value, _INTS), builder.sext(fraction, _INTS))
    return builder.trunc(builder.ashr(builder.add(product, _constant(_INTS, 1 << 14)), _constant(_INTS, 15)), _SHORTS)


@_operation(1)
def evens(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """Each even lane, twice."""
    return _shuffle(builder, a, a, [lane & ~1 for lane in range(LANES)])


@_operation(1)
def odds(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """Each odd lane, twice."""
    return _shuffle(builder, a, a, [lane | 1 for lane in range(LANES)])


@_operation(1)
def pair_sums(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """The sum of each even lane and the next, in both."""
    return builder.add(a, _shuffle(builder, a, a, [lane ^ 1 for lane in range(LANES)]))


@_operation(2)
def alternate(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The even lanes of a and the odd lanes of b."""
    return _shuffle(builder, a, b, [lane + LANES * (lane & 1) for lane in range(LANES)])


@_operation(1, types.int64)
def total(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    return builder.sext(_llvm(builder, "vector.reduce.add.v16i32", _INT, builder.sext(a, _INTS)), _LONG)


@_operation(1, types.int64)
def smallest(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    return builder.sext(_llvm(builder, "vector.reduce.smin.v16i16", _SHORT, a), _LONG)


@_operation(1, types.int64)
def to_bits(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    """Lane n as bit n."""
    return builder.zext(builder.bitcast(flags, _SHORT), _LONG)


@_primitive(_flags, types.Integer)
def from_bits(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    own_bit = ir.Constant(_SHORTS, [1 << lane for lane in range(LANES)])
    spread = _in_every_lane(context, builder, call.args[0], values[0])
    return builder.icmp_unsigned("==", builder.and_(spread, own_bit), own_bit)


@_primitive(_lanes, types.Integer)
def splat(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    return _in_every_lane(context, builder, call.args[0], values[0])


def _address(context: Any, builder: ir.IRBuilder, kinds: Any, values: Any, vector: ir.VectorType) -> ir.Value:
    array = context.make_array(kinds[0])(context, builder, values[0])
    indices = zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    strides = [*cgutils.unpack_tuple(builder, array.strides)[:-1], _LONG(kinds[0].dtype.bitwidth // 8)]
    offset = _LONG(0)
    for (index, kind), stride in zip(indices, strides, strict=True):
        offset = builder.add(offset, builder.mul(context.cast(builder, index, kind, types.int64), stride))
    return builder.bitcast(builder.gep(builder.bitcast(array.data, _BYTE.as_pointer()), [offset]), vector.as_pointer())


def _stored_as(array: types.Array) -> ir.VectorType:
    return {types.uint8: _BYTES, types.int16: _SHORTS}[array.dtype]


@_primitive(_lanes, types.Array, types.BaseTuple)
def load(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    """load(array, index): sixteen neighbours along the last axis of a uint8 or int16 array."""
    stored = _stored_as(call.args[0])
    vector = builder.load(_address(context, builder, call.args, values, stored), align=1, typ=stored)
    return builder.zext(vector, _SHORTS)


@_primitive(_lanes, types.Array, types.Array, types.BaseTuple)
def load_interleaved(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    """load_interleaved(a, b, index): eight bytes of each array, taking turns."""
    half = ir.VectorType(_BYTE, LANES // 2)
    places = [_address(context, builder, (call.args[n], call.args[2]), (values[n], values[2]), half) for n in (0, 1)]
    first, second = (builder.load(place, align=1, typ=half) for place in places)
    order = [lane // 2 + LANES // 2 * (lane & 1) for lane in range(LANES)]
    return builder.zext(_shuffle(builder, first, second, order), _SHORTS)


@_primitive(types.none, types.Array, types.BaseTuple, _Vector)
def store(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    """store(array, index, lanes). Bytes are clamped to 0..255."""
    stored, vector = _stored_as(call.args[0]), values[2]
    if stored is _BYTES:
        vector = _llvm(builder, "smax.v16i16", _SHORTS, vector, _constant(_SHORTS, 0))
        vector = builder.trunc(_llvm(builder, "smin.v16i16", _SHORTS, vector, _constant(_SHORTS, 255)), _BYTES)
    builder.store(vector, _address(context, builder, call.args, values, stored), align=1)
    return context.get_dummy_value()


@_primitive(types.none, types.Array, types.BaseTuple)
def prefetch(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    """prefetch(array, index): start bringing that place into the cache. It need not exist."""
    place = builder.bitcast(_address(context, builder, call.args, values, _BYTES), _BYTE.as_pointer())
    _llvm(builder, "prefetch.p0", ir.VoidType(), place, _INT(0), _INT(3), _INT(1))
    return context.get_dummy_value()


@_primitive(types.int64, types.Integer)
def count_bits(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    return builder.ctpop(context.cast(builder, values[0], call.args[0], types.uint64))


@_primitive(types.int64, types.Integer)
def lowest_bit(context: Any, builder: ir.IRBuilder, call: Any, values: Any) -> ir.Value:
    """The position of the lowest set bit; 64 if there is none."""
    return builder.cttz(context.cast(builder, values[0], call.args[0], types.uint64), _BIT(0))


@inner
def _normalised(numerator: Lanes, denominator: Lanes, bits: int) -> tuple[Lanes, Lanes]:
    small = denominator < (1 << (15 - bits))
    # A plain select would become a shift by a different amount in each lane, which AVX2 lacks.
    numerator = most(numerator, select(small, numerator << bits, 0))
    return numerator, most(denominator, select(small, denominator << bits, 0))


@inner
def quotient(numerator: Lanes, denominator: Lanes) -> Lanes:
    """min(1, numerator / denominator) as a fraction for `scale`, within 1.2%. Needs denominator > 0, numerator >= 0."""
    numerator = least(numerator, denominator)
    numerator, denominator = _normalised(numerator, denominator, 8)
    numerator, denominator = _normalised(numerator, denominator, 4)
    numerator, denominator = _normalised(numerator, denominator, 2)
    numerator, denominator = _normalised(numerator, denominator, 1)
    # The best parabola for 1 / (2 d) on [0.5, 1], in terms of 1 - d.
    short = ONE - denominator
    half = scale(numerator, 16549 + scale(short, 10592 + scale(short * 2, 21183)))
    return add_capped(half, half)
