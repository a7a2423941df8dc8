"""The matrix-product microkernel: one tile of the product, held in vector registers.

The codec's three inner loops (the probability networks, the DCT, the restoration filter) are all small
matrix products. Written as plain loops, Numba leaves their running sums in memory and they take up to ten times as
long. So this one step is spelled out with LLVM's portable vector types, which suit any processor.
`loop_microkernel` is the same operation as a plain loop, and takes over when the JIT is off.
"""

import functools
import itertools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

_INT16, _INT32, _WORD = ir.IntType(16), ir.IntType(32), cgutils.intp_t


def microkernel(n_rows: int, n_cols: int, n_shifts: int = 1) -> Any:
    """Make ``multiply(out, out_at, left, left_at, right, right_at, n)`` for use in kernels.

    With each ``*_at`` the (row, column) of a corner, it does ``out[:n_rows, :n_cols] = left[:n_rows, :n] @
    right[:n, :n_cols]`` from those corners. For convolutions, each row of `right` may be used `n_shifts` times, moved
    one more column to the left each time; `left` then has that many columns for it.

    The arrays are C-contiguous, and a 1-D array is one row. `n_cols` is a power of two. Bounds are not checked.
    Either all three are float32, or `out` is int32 and each element of the others is a pair of int16, of which the dot
    product is taken. Most processors have an instruction for that. Floats are multiplied and added in order, with
    each result rounded, so all processors agree. One row needs integers, and `n` is then rounded up to a multiple of 4.
    """
    return (loop_microkernel if vars(config)["DISABLE_JIT"] else llvm_microkernel)(n_rows, n_cols, n_shifts)


def _n_chains(n_rows: int) -> int:
    """A single row is summed in independent parts, so that one addition need not wait for the last."""
    return 4 if n_rows == 1 else 1


def loop_microkernel(n_rows: int, n_cols: int, n_shifts: int) -> Any:
    """The microkernel in plain Python."""

    def corner(array: np.ndarray, at: tuple[int, int]) -> np.ndarray:
        return np.atleast_2d(array)[at[0] :, at[1] :]

    def pairs(array: np.ndarray) -> np.ndarray:
        return array[..., None].view(np.int16)

    def multiply(out: Any, out_at: Any, left: Any, left_at: Any, right: Any, right_at: Any, n: int) -> None:
        n, left = -(-n // _n_chains(n_rows)) * _n_chains(n_rows), left.view(out.dtype)
        total = np.zeros((n_rows, n_cols), out.dtype)
        for shift in range(n_shifts):
            factors = corner(left, left_at)[:n_rows, shift : n * n_shifts : n_shifts]
            lines = corner(right, right_at)[:n, shift : shift + n_cols]
            if out.dtype == np.int32:
                total += np.einsum("ikp,kjp->ij", pairs(factors), pairs(lines), dtype=np.int32)
            else:
                for k in range(n):
                    total += np.outer(factors[:, k], lines[k])
        corner(out, out_at)[:n_rows, :n_cols] = total

    return multiply


def llvm_microkernel(n_rows: int, n_cols: int, n_shifts: int) -> Any:
    """The microkernel as a Numba intrinsic."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_float = isinstance(signature.args[0].dtype, types.Float)
        element = ir.FloatType() if is_float else _INT32
        vector = ir.VectorType(element, n_cols)

        def locate(k: int) -> Any:
            """A function from (row, column) past the corner of argument k to a pointer."""
            array = context.make_array(signature.args[k])(context, builder, arguments[k])
            width = cgutils.unpack_tuple(builder, array.shape)[-1]
            top, left = cgutils.unpack_tuple(builder, arguments[k + 1])
            corner = builder.bitcast(array.data, element.as_pointer())
            corner = builder.gep(corner, [builder.add(builder.mul(top, width), left)])
            return lambda row, col: builder.gep(corner, [builder.add(builder.mul(row, width), col)])

        out, left, right = locate(0), locate(2), locate(4)
        add_product, n_chains = _add_float_product if is_float else _add_pair_product, _n_chains(n_rows)
        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in range(n_rows)] for _ in range(n_chains)]
        with cgutils.for_range_slice(builder, _WORD(0), arguments[6], _WORD(n_chains)) as (first, _):
            for chain, shift in itertools.product(range(n_chains), map(_WORD, range(n_shifts))):
                index = builder.add(first, _WORD(chain))
                line = builder.load(builder.bitcast(right(index, shift), vector.as_pointer()), align=4)
                column = builder.add(builder.mul(index, _WORD(n_shifts)), shift)
                for row, total in enumerate(sums[chain]):
                    factor = builder.insert_element(vector(None), builder.load(left(_WORD(row), column)), _WORD(0))
                    factor = _shuffle(builder, factor, [0] * n_cols)
                    builder.store(add_product(builder, builder.load(total), factor, line), total)
        for row, totals in enumerate(zip(*sums, strict=True)):
            target = builder.bitcast(out(_WORD(row), _WORD(0)), vector.as_pointer())
            builder.store(functools.reduce(builder.add, map(builder.load, totals)), target, align=4)
        return context.get_dummy_value()

    def multiply(_: Any, out: Any, out_at: Any, left: Any, left_at: Any, right: Any, right_at: Any, n: Any) -> Any:
        if not all(array.layout == "C" for array in (out, left, right)):
            return None
        corner = types.UniTuple(types.intp, 2)
        return types.void(out, corner, left, corner, right, corner, types.intp), generate

    return intrinsic(multiply)


def _add_float_product(builder: Any, total: Any, first: Any, second: Any) -> Any:
    return builder.fadd(total, builder.fmul(first, second))


def _add_pair_product(builder: Any, total: Any, first: Any, second: Any) -> Any:
    count = 2 * total.type.count
    narrow, wide = ir.VectorType(_INT16, count), ir.VectorType(_INT32, count)
    products = builder.mul(*(builder.sext(builder.bitcast(pairs, narrow), wide) for pairs in (first, second)))
    even, odd = (_shuffle(builder, products, list(range(start, count, 2))) for start in (0, 1))
    return builder.add(total, builder.add(even, odd))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(lanes))
