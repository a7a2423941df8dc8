"""One tile of a matrix product, held in vector registers.

The codec's three inner loops (the probability networks, the cosine transform, the restoring network) are all small
matrix products. Written as plain loops, Numba leaves their running sums in memory and they take up to ten times as
long. So this one step is spelled out with LLVM's portable vector types, which suit any processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def tile_product(n_rows: int, n_cols: int, n_shifts: int = 1) -> Any:
    """Make ``multiply(out, out_at, left, left_at, right, right_at, n)`` for use in kernels.

    With each ``*_at`` the (row, column) of a corner, it does ``out[:n_rows, :n_cols] = left[:n_rows, :n] @
    right[:n, :n_cols]`` from those corners. For convolutions, each row of `right` may be used `n_shifts` times, moved
    one more column to the left each time; `left` then has that many columns for it.

    The arrays are C-contiguous, and all float32 or all int32. A 1-D array is one row. `n_cols` is a power of two.
    Bounds are not checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_float = isinstance(signature.args[0].dtype, types.Float)
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), n_cols)
        word = cgutils.intp_t

        def locate(k: int) -> Any:
            """A function from (row, column) past the corner of argument k to a pointer."""
            array = context.make_array(signature.args[k])(context, builder, arguments[k])
            width = cgutils.unpack_tuple(builder, array.shape)[-1]
            top, left = cgutils.unpack_tuple(builder, arguments[k + 1])
            corner = builder.gep(array.data, [builder.add(builder.mul(top, width), left)])
            return lambda row, col: builder.gep(corner, [builder.add(builder.mul(row, width), col)])

        out, left, right = locate(0), locate(2), locate(4)
        targets = [builder.bitcast(out(word(row), word(0)), vector.as_pointer()) for row in range(n_rows)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in targets]
        with cgutils.for_range(builder, arguments[6]) as loop:
            for shift in map(word, range(n_shifts)):
                line = builder.load(builder.bitcast(right(loop.index, shift), vector.as_pointer()), align=4)
                column = builder.add(builder.mul(loop.index, word(n_shifts)), shift)
                for row, total in enumerate(sums):
                    factor = builder.insert_element(vector(None), builder.load(left(word(row), column)), word(0))
                    factor = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), n_cols)(None))
                    if is_float:
                        product = builder.fmul(factor, line, flags=["contract"])
                        builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
                    else:
                        builder.store(builder.add(builder.load(total), builder.mul(factor, line)), total)
        for total, target in zip(sums, targets, strict=True):
            builder.store(builder.load(total), target, align=4)
        return context.get_dummy_value()

    def multiply(_: Any, out: Any, out_at: Any, left: Any, left_at: Any, right: Any, right_at: Any, n: Any) -> Any:
        if not all(array.layout == "C" and array.dtype == out.dtype for array in (out, left, right)):
            return None
        corner = types.UniTuple(types.intp, 2)
        return types.void(out, corner, left, corner, right, corner, types.intp), generate

    return intrinsic(multiply)
