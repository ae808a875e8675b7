"""Asking the processor for memory before a kernel needs it.

It reads ahead by itself through an array. A loop that jumps about, in an order that is known, has to tell it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from rltoolkit.core.arrays import Array
from rltoolkit.core.compiled import compiled_as

# LLVM's arguments for a read, of data, to be kept in every level of the cache.
_READ = 0
_KEEP = 3
_DATA = 1


def prefetch(array: Array, index: int) -> None:
    """Start to fetch `array[index]`, which need not exist. In plain Python it does nothing."""


@intrinsic  # type: ignore[untyped-decorator]
def _instruction(typing_context: object, array: types.Array, index: types.Integer) -> tuple[Any, Callable[..., None]]:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (_READ, _KEEP, _DATA))])

    return types.none(array, index), generate


@compiled_as(prefetch)
def _prefetch(array: Array, index: int) -> None:
    _instruction(array, index)
