"""A 3×3 convolution of flattened maps, in which each tap is a fixed offset.

As plain loops it leaves its running sums in memory and takes twice as long. So one step, a run of pixels in four output
maps, is spelled out with LLVM's portable vector types. `_run_in_numpy` says the same, and serves when the JIT is off.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from sspx.compiling import kernel, u32

OUTPUTS = 4  # maps made at a time
RUN = 64 if "+avx512f" in codegen.get_host_cpu_features() else 16  # pixels at a time: the sums must fit in registers

_WORD, _VECTOR = cgutils.intp_t, ir.VectorType(ir.FloatType(), RUN)


def new_maps(count: int, shape: tuple[int, int]) -> np.ndarray:
    """Room for flattened maps, each with a border one pixel wide and then a spare run."""
    return np.empty((count, (shape[0] + 2) * (shape[1] + 2) + RUN), np.float32)


def pack(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """From PyTorch's layout to (groups, 1 + 9 * inputs, `OUTPUTS`), with the bias first. Spare outputs are zero."""
    table = np.pad(np.column_stack([bias, weight.reshape(len(bias), -1)]), ((0, -len(bias) % OUTPUTS), (0, 0)))
    return table.reshape(-1, OUTPUTS, table.shape[1]).swapaxes(1, 2).copy()


def convolve(maps: np.ndarray, shape: tuple[int, int], weights: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """New maps, cut off below at `floor`. The border of the old ones is set to zero."""
    result = new_maps(OUTPUTS * len(weights), shape)
    _convolve(maps, shape, weights, floor, result)
    return result


@kernel
def _convolve(maps: np.ndarray, shape: tuple[int, int], weights: np.ndarray, floor: float, result: np.ndarray) -> None:
    height, stride = shape[0], shape[1] + 2
    for channel in range(len(maps)):
        flat, below = maps[channel], maps[channel, (height + 1) * stride :]
        for col in range(stride):
            flat[col] = 0
        for col in range(len(below)):
            below[col] = 0
        for row in range(1, height + 2):
            flat[u32(row * stride - 1)] = flat[u32(row * stride)] = 0
    for start in range(0, height * stride - 2, RUN):
        for group in range(len(weights)):
            _run(maps, start, stride, weights[group], np.float32(floor), result[OUTPUTS * group :])


def _run_in_numpy(maps: Any, start: int, stride: int, weights: Any, floor: Any, result: Any) -> None:
    taps = [maps[:, start + row * stride + col :][:, :RUN] for row, col in product(range(3), repeat=2)]
    sums = weights[0, :, None] + weights[1:].T @ np.stack(taps, 1).reshape(-1, RUN)
    result[:OUTPUTS, start + stride + 1 :][:, :RUN] = np.maximum(sums, floor)


def _run_in_llvm(_: Any, maps: Any, start: Any, stride: Any, weights: Any, floor: Any, result: Any) -> Any:
    return types.void(maps, types.intp, types.intp, weights, types.float32, result), _generate_run


def _generate_run(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _, start, stride, _, floor, _ = arguments
    maps, weights, result = (context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 3, 5))
    n_inputs, length = cgutils.unpack_tuple(builder, maps.shape)

    def pixels(array: Any, channel: Any, row: int, col: int) -> Any:
        offset = builder.add(builder.mul(channel, length), builder.add(start, builder.mul(stride, _WORD(row))))
        return builder.bitcast(builder.gep(array.data, [builder.add(offset, _WORD(col))]), _VECTOR.as_pointer())

    def repeated(number: Any) -> Any:
        vector = builder.insert_element(_VECTOR(None), number, _WORD(0))
        return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), RUN)(None))

    def weight(first: Any, offset: int) -> Any:
        return repeated(builder.load(builder.gep(first, [_WORD(offset)])))

    sums = [cgutils.alloca_once_value(builder, weight(weights.data, out)) for out in range(OUTPUTS)]
    with cgutils.for_range(builder, n_inputs) as loop:
        first = builder.gep(weights.data, [builder.mul(loop.index, _WORD(9 * OUTPUTS))])
        for tap in range(9):
            run = builder.load(pixels(maps, loop.index, *divmod(tap, 3)), align=4)
            for out, total in enumerate(sums):
                term = builder.fmul(run, weight(first, (1 + tap) * OUTPUTS + out), flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for out, total in enumerate(map(builder.load, sums)):
        kept = builder.select(builder.fcmp_ordered(">", total, repeated(floor)), total, repeated(floor))
        builder.store(kept, pixels(result, _WORD(out), 1, 1), align=4)
    return context.get_dummy_value()


_run: Any = _run_in_numpy if vars(config)["DISABLE_JIT"] else intrinsic(_run_in_llvm)
