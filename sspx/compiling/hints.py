"""Hints to the compiler and the processor. They never change a result."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

_INT32 = ir.IntType(32)
_FOR_WRITING, _ALL_CACHES, _DATA = _INT32(1), _INT32(3), _INT32(1)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _FOR_WRITING, _ALL_CACHES, _DATA])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


def _select(typer: Any, condition: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = typer.unify_types(first, second)
    return kind(types.boolean, kind, kind), generate


def _select_in_python(condition: bool, first: Any, second: Any) -> Any:
    return first if condition else second


def _short_loop(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), generate


def _ignore(*arguments: Any) -> None:
    """With the JIT off there is nothing to gain."""


_JIT_IS_OFF = vars(config)["DISABLE_JIT"]

# ``prefetch(array, index)`` loads memory that a kernel will need soon. It takes a flat index into a contiguous array,
# and one that is out of bounds does no harm.
prefetch: Any = _ignore if _JIT_IS_OFF else intrinsic(_prefetch)
# ``select(condition, first, second)`` is ``first if condition else second`` for a condition that cannot be predicted.
# Otherwise LLVM may choose a branch, however the source is written.
select: Any = _select_in_python if _JIT_IS_OFF else intrinsic(_select)
# ``short_loop()`` in the body of a loop keeps LLVM from vectorising it. Over a few channels, the checks that come
# before vector code cost more than the loop, and take long to compile.
short_loop: Any = _ignore if _JIT_IS_OFF else intrinsic(_short_loop)
