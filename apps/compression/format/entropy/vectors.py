"""The steps of a probability network that are not matrix products, each on `LANES` integers at once.

As plain loops, they would be compiled into every reader and writer with all the variants that a loop of unknown length
needs. So each is spelled out with LLVM's portable vector types. Its twin in NumPy serves when the JIT is off.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
MAX_ACTIVATION = 4095
STEP_BITS = 20  # of fraction in the factor of `add_multiple`
_INT16, _INT32, _INT64 = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32, 64))


def _rectify_in_numpy(sums: np.ndarray, bias: np.ndarray, first: int, shift: int, out: np.ndarray) -> None:
    """From int32 `sums` to int16 activations, in the lanes from `first` on."""
    lanes = slice(first, first + LANES)
    out[lanes] = np.clip(sums[lanes] + bias[lanes] >> shift, 0, MAX_ACTIVATION)


def _dot_in_numpy(weights: np.ndarray, activations: np.ndarray) -> int:
    """Of int64 `weights` and int16 `activations`."""
    return int(weights @ activations)


def _add_multiple_in_numpy(weights: np.ndarray, activations: np.ndarray, factor: int) -> None:
    """Add the rounded products to the weights."""
    weights += np.int64(factor) * activations + (1 << STEP_BITS - 1) >> STEP_BITS


def _rectify_in_llvm(_: Any, sums: Any, bias: Any, first: Any, shift: Any, out: Any) -> Any:
    def emit(builder: Any, sums: Any, bias: Any, first: Any, shift: Any, out: Any) -> None:
        total = builder.add(*(_load(builder, builder.gep(array, [first]), _INT32) for array in (sums, bias)))
        total = builder.ashr(total, _repeat(builder, shift, _INT32))
        for beyond, limit in (("<", _INT32([0] * LANES)), (">", _INT32([MAX_ACTIVATION] * LANES))):
            total = builder.select(builder.icmp_signed(beyond, total, limit), limit, total)
        _store(builder, builder.trunc(total, _INT16), builder.gep(out, [first]))

    return types.void(sums, bias, types.intp, types.int32, out), _on_pointers(emit)


def _dot_in_llvm(_: Any, weights: Any, activations: Any) -> Any:
    def emit(builder: Any, weights: Any, activations: Any) -> Any:
        wide, kind = (
            builder.sext(_load(builder, activations, _INT16), _INT64),
            ir.FunctionType(_INT64.element, [_INT64]),
        )
        add_lanes = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.add.v{LANES}i64")
        return builder.call(add_lanes, [builder.mul(_load(builder, weights, _INT64), wide)])

    return types.int64(weights, activations), _on_pointers(emit)


def _add_multiple_in_llvm(_: Any, weights: Any, activations: Any, factor: Any) -> Any:
    def emit(builder: Any, weights: Any, activations: Any, factor: Any) -> None:
        step = builder.mul(builder.sext(_load(builder, activations, _INT16), _INT64), _repeat(builder, factor, _INT64))
        step = builder.ashr(builder.add(step, _INT64([1 << STEP_BITS - 1] * LANES)), _INT64([STEP_BITS] * LANES))
        _store(builder, builder.add(_load(builder, weights, _INT64), step), weights)

    return types.void(weights, activations, types.int64), _on_pointers(emit)


def _on_pointers(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The code generator of an intrinsic. `emit` gets each array, which must be contiguous, as a pointer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        return emit(builder, *values) or context.get_dummy_value()

    return generate


def _load(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def _store(builder: Any, vector: Any, pointer: Any) -> None:
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def _repeat(builder: Any, number: Any, kind: Any) -> Any:
    vector = builder.insert_element(kind(None), number, cgutils.intp_t(0))
    return builder.shuffle_vector(vector, vector, _INT32(None))


_JIT_IS_OFF = vars(config)["DISABLE_JIT"]
rectify: Any = _rectify_in_numpy if _JIT_IS_OFF else intrinsic(_rectify_in_llvm)
dot: Any = _dot_in_numpy if _JIT_IS_OFF else intrinsic(_dot_in_llvm)
add_multiple: Any = _add_multiple_in_numpy if _JIT_IS_OFF else intrinsic(_add_multiple_in_llvm)
