"""A vector of float32 lanes for numba kernels. LLVM maps it to whichever registers the processor has.

numba's own vectoriser leaves short loops scalar and cannot hold a tile of sums in registers.
Arrays are C-contiguous and indexed flat, without bounds checks.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

# An intrinsic is defined with one more parameter than it is called with.
intrinsic: Any = numba.extending.intrinsic

_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features())
_WIDE = "+avx512bw" in _FEATURES
LANES = 32 if _WIDE else 16
"""Two registers' worth."""
HAS_VNNI = "+avx512vnni" in _FEATURES or "+avxvnni" in _FEATURES

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_WORDS = ir.VectorType(ir.IntType(16), LANES)
_ROUNDER = 1.5 * 2**23  # adding it pushes the fraction out of a float's mantissa


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the interpreter lock, and keep the machine code if there is somewhere to."""
    try:
        return numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:
        return numba.njit(nogil=True, error_model="numpy")(function)


# Without wrappers, since Python has no type for a vector, and without counting references to arrays.
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
inlined: Any = numba.njit(error_model="numpy", forceinline=True, **_INLINED)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    first = builder.insert_element(
        _FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, _INTEGERS([0] * LANES))


def _lanewise(function: Any, emit: Callable[..., Any]) -> None:
    """Define a function of two vectors, either of which may be a number."""

    def typer(left: Any, right: Any) -> Any:
        return _lanes if _lanes in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, value, kind) for value, kind in pairs))

    type_callable(function)(lambda context: typer)
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *kinds)(lower)


def larger(left: Any, right: Any) -> Any:
    """The larger in each lane; `right` if either is NaN."""
    raise NotImplementedError("Only kernels can call this.")


def _emit_larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


_lanewise(larger, _emit_larger)
_lanewise(operator.add, lambda builder, left, right: builder.fadd(left, right, flags=["contract"]))
_lanewise(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=["contract"]))
_lanewise(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=["contract"]))
_lanewise(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _swapped(builder: Any, vector: Any, distance: int) -> Any:
    return builder.shuffle_vector(vector, vector, _INTEGERS([lane ^ distance for lane in range(LANES)]))


def _rounded_bits(builder: Any, vector: Any) -> Any:
    """Integers whose low bits are the nearest whole numbers."""
    return builder.bitcast(builder.fadd(vector, _FLOATS([_ROUNDER] * LANES), flags=["contract"]), _INTEGERS)


_DISTANCES = [1 << bit for bit in range(LANES.bit_length() - 1)]


@intrinsic
def fill(typing: Any, number: Any) -> Any:
    return _lanes(number), lambda context, builder, _, values: _as_lanes(context, builder, values[0], number)


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """One float, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, ir.FloatType()))

    return types.float32(array, types.intp), emit


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Floats; or bfloat16, which numpy can hold only as 16-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if array.dtype != types.uint16:
            return builder.load(_address(context, builder, signature, values, _FLOATS), align=4)
        halves = builder.load(_address(context, builder, signature, values, _WORDS), align=2)
        return builder.bitcast(builder.shl(builder.zext(halves, _INTEGERS), _INTEGERS([16] * LANES)), _FLOATS)

    return _lanes(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Into floats, or into bytes, rounding."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = values[2]
        if array.dtype == types.uint8:
            stored = builder.trunc(_rounded_bits(builder, stored), ir.VectorType(ir.IntType(8), LANES))
        builder.store(stored, _address(context, builder, signature, values, stored.type), align=1)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching a vector. The index may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.FloatType())
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, to keep close, as data
        for lane in range(0, LANES, 16):
            line = builder.gep(address, [ir.IntType(32)(lane)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, *flags)

    return types.void(array, types.intp), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [vector] = values
        for distance in reversed(_DISTANCES):
            vector = combine(builder, vector, _swapped(builder, vector, distance))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return intrinsic(lambda typing, vector: (types.float32(_lanes), emit))


total = _reduction(lambda builder, left, right: builder.fadd(left, right))
largest = _reduction(_emit_larger)


@intrinsic
def hadamard(typing: Any, vector: Any) -> Any:
    """The product with Sylvester's Hadamard matrix, unscaled."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [mixed] = values
        for distance in _DISTANCES:
            signs = _FLOATS([-1.0 if lane & distance else 1.0 for lane in range(LANES)])
            signed = builder.fmul(mixed, signs, flags=["contract"])
            mixed = builder.fadd(signed, _swapped(builder, mixed, distance), flags=["contract"])
        return mixed

    return _lanes(_lanes), emit


@intrinsic
def swap_halves(typing: Any, vector: Any) -> Any:
    return _lanes(_lanes), lambda context, builder, _, values: _swapped(builder, values[0], LANES // 2)


@intrinsic
def push_byte(typing: Any, quads: Any, vector: Any) -> Any:
    """Each lane's four bytes without the first, and with `vector`, rounded, as the last."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = builder.lshr(builder.bitcast(values[0], _INTEGERS), _INTEGERS([8] * LANES))
        added = builder.shl(_rounded_bits(builder, values[1]), _INTEGERS([24] * LANES))
        return builder.bitcast(builder.or_(kept, added), _FLOATS)

    return _lanes(_lanes, _lanes), emit


def _add_to_register(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    if HAS_VNNI:
        return _call(builder, f"llvm.x86.avx512.vpdpbusd.{16 * LANES}", sums.type, sums, unsigned, signed)
    multiply, widen = (
        ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512") if _WIDE else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
    )
    factors = (builder.bitcast(each, ir.VectorType(ir.IntType(8), 2 * LANES)) for each in (unsigned, signed))
    pairs = _call(builder, f"llvm.x86.{multiply}", _WORDS, *factors)
    return builder.add(sums, _call(builder, f"llvm.x86.{widen}", sums.type, pairs, _WORDS([1] * LANES)))


@intrinsic
def add_byte_products(typing: Any, sums: Any, factors: Any, quads: Any) -> Any:
    """Integer `sums`, plus four unsigned `factors` times each lane's four signed bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = (_as_lanes(context, builder, *each) for each in zip(values, signature.args, strict=True))
        vectors, halves = [builder.bitcast(each, _INTEGERS) for each in lanes], []
        for start in (0, LANES // 2):
            half = ir.VectorType(ir.IntType(32), LANES // 2)(list(range(start, start + LANES // 2)))
            halves.append(
                _add_to_register(builder, *(builder.shuffle_vector(each, each, half) for each in vectors))
            )
        return builder.bitcast(builder.shuffle_vector(*halves, _INTEGERS(list(range(LANES)))), _FLOATS)

    return _lanes(_lanes, types.float32, _lanes), emit


@intrinsic
def from_integers(typing: Any, sums: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], _INTEGERS), _FLOATS)

    return _lanes(_lanes), emit


@intrinsic
def _times_power_of_two(typing: Any, vector: Any, rounded: Any) -> Any:
    """`rounded` holds the exponent in the low bits of its mantissa."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, exponent = (builder.bitcast(value, _INTEGERS) for value in values)
        return builder.bitcast(builder.add(bits, builder.shl(exponent, _INTEGERS([23] * LANES))), _FLOATS)

    return _lanes(_lanes, _lanes), emit


@inlined
def exp2(powers: Any) -> Any:
    """2 ** powers to 1 part in 10,000, for powers under 127. It stops short of slow subnormal numbers."""
    powers = larger(-64.0, powers)
    rounded = powers + _ROUNDER
    rest = powers - (rounded - _ROUNDER)
    return _times_power_of_two(
        ((rest * 0.05517167 + 0.24261112) * rest + 0.69326099) * rest + 0.99992807, rounded
    )
