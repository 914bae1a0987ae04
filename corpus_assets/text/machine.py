"""Machine instructions that kernels need and Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)


def _load(context: Any, builder: Any, array: Any, arguments: Any, kind: Any) -> Any:
    first = context.make_array(array)(context, builder, arguments[0]).data
    place = builder.bitcast(builder.gep(first, [arguments[1]]), kind.as_pointer())
    return builder.load(place, align=1)


def _eight_bytes(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, array, arguments, _WORD)

    return types.uint64(array, types.int64), generate


def _places_of(_: Any, array: Any, at: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_BYTE, 64)
        single = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 64)(None))
        found = builder.icmp_unsigned(
            "==", _load(context, builder, array, arguments, vector), wanted
        )
        return builder.bitcast(found, _WORD)

    return types.uint64(array, types.int64, types.uint8), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


def _bit_count(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _folded_product(_: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in arguments))
        high = builder.lshr(product, wide(64))
        return builder.xor(builder.trunc(product, _WORD), builder.trunc(high, _WORD))

    return types.uint64(types.uint64, types.uint64), generate


# Those that read take a contiguous byte array and any index, and check no bounds.
eight_bytes: Any = intrinsic(_eight_bytes)
"""The little-endian number there."""

places_of: Any = intrinsic(_places_of)
"""A bit for each of the 64 bytes from there that equals a byte."""

lowest_bit: Any = intrinsic(_lowest_bit)
"""The index of the lowest bit that is set, or 64."""

bit_count: Any = intrinsic(_bit_count)
"""How many bits are set."""

folded_product: Any = intrinsic(_folded_product)
"""The two halves of a 128-bit product, xored, which mixes every bit of both factors."""
