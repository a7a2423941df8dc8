"""Stream compaction: the places where two rows of labels differ, found eight at a time and without a branch.

LLVM cannot vectorise a loop that appends to a list. So one step is spelled out with its portable vector types: the
comparison of eight pairs gives a byte, and a table lists the bits that are set in it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from sspx.compiling import kernel, u32

_LANES = 8
_IS_SET = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS = np.argsort(1 - _IS_SET, axis=1, kind="stable").astype(np.int32)  # for each byte, the set bits come first


@kernel(inline=True)
def list_unequal(first: np.ndarray, second: np.ndarray, found: np.ndarray) -> int:
    """Write the indices below ``len(found)`` at which two rows differ, and count them. All have 32-bit items."""
    count, whole = 0, len(found) & -_LANES
    for start in range(0, whole, _LANES):
        count += _append_unequal(first, second, start, _SET_BITS, found, count)
    for index in range(whole, len(found)):
        found[u32(count)] = index
        count += first[u32(index)] != second[u32(index)]
    return count


def _in_numpy(first: Any, second: Any, start: int, table: Any, found: Any, count: int) -> int:
    unequal = first[start : start + _LANES] != second[start : start + _LANES]
    found[count : count + _LANES] = start + table[np.packbits(unequal, bitorder="little")[0]]
    return int(unequal.sum())


def _in_llvm(_: Any, first: Any, second: Any, start: Any, table: Any, found: Any, count: Any) -> Any:
    if all(row.layout == "C" and row.dtype in (types.int32, types.uint32) for row in (first, second, found)):
        return types.intp(first, second, types.intp, table, found, types.intp), _generate
    return None


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, (_, _, start, _, _, count) = ir.VectorType(ir.IntType(32), _LANES), arguments

    def lanes(argument: int, index: Any) -> Any:
        data = context.make_array(signature.args[argument])(context, builder, arguments[argument]).data
        return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

    unequal = builder.icmp_signed("!=", builder.load(lanes(0, start), align=4), builder.load(lanes(1, start), align=4))
    byte = builder.zext(builder.bitcast(unequal, ir.IntType(_LANES)), start.type)
    offsets = builder.load(lanes(3, builder.mul(byte, start.type(_LANES))), align=4)
    first_lane = builder.insert_element(vector(None), builder.trunc(start, vector.element), start.type(0))
    starts = builder.shuffle_vector(first_lane, first_lane, vector(None))
    builder.store(builder.add(starts, offsets), lanes(4, count), align=4)
    return builder.ctpop(byte)


_append_unequal: Any = _in_numpy if vars(config)["DISABLE_JIT"] else intrinsic(_in_llvm)
