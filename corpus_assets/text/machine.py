"""Machine instructions that kernels need and Numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_INT, _WORD = ir.IntType(32), ir.IntType(64)


def _load(context: Any, builder: Any, array: Any, arguments: Any, kind: Any) -> Any:
    first = context.make_array(array)(context, builder, arguments[0]).data
    place = builder.bitcast(builder.gep(first, [arguments[1]]), kind.as_pointer())
    return builder.load(place, align=1)


def _eight_bytes(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, array, arguments, _WORD)

    return types.uint64(array, types.int64), generate


def _sixty_four(context: Any, builder: Any, array: Any, arguments: Any) -> tuple[Any, Any]:
    """That many items of the array, and as many copies of the third argument."""
    vector = ir.VectorType(arguments[2].type, 64)
    single = builder.insert_element(vector(None), arguments[2], _INT(0))
    copies = builder.shuffle_vector(single, single, ir.VectorType(_INT, 64)(None))
    return _load(context, builder, array, arguments, vector), copies


def _places_of(_: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items, wanted = _sixty_four(context, builder, array, arguments)
        return builder.bitcast(builder.icmp_unsigned("==", items, wanted), _WORD)

    return types.uint64(array, types.int64, array.dtype), generate


def _places_with(_: Any, array: Any, at: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shared = builder.and_(*_sixty_four(context, builder, array, arguments))
        return builder.bitcast(builder.icmp_unsigned("!=", shared, shared.type(None)), _WORD)

    return types.uint64(array, types.int64, array.dtype), generate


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


# Those that read take a contiguous array and any index, and check no bounds.
eight_bytes: Any = intrinsic(_eight_bytes)
"""The little-endian number there."""

places_of: Any = intrinsic(_places_of)
"""A bit for each of the 64 items from there that equals a value."""

places_with: Any = intrinsic(_places_with)
"""A bit for each of the 64 items from there that has any of some bits set."""

lowest_bit: Any = intrinsic(_lowest_bit)
"""The index of the lowest bit that is set, or 64."""

bit_count: Any = intrinsic(_bit_count)
"""How many bits are set."""

folded_product: Any = intrinsic(_folded_product)
"""The two halves of a 128-bit product, xored, which mixes every bit of both factors."""
