"""The logarithm and the exponential in float32, as arithmetic that vectorises. Numba's own call the C library."""

import math

import numpy as np

from sspx.compiling import kernel

f32, i32 = np.float32, np.int32

_LN_2 = f32(math.log(2))
_ROOT_HALF_BITS = int(f32(math.sqrt(0.5)).view(i32))
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_MAX_POWER = f32(80)  # keeps results within float32


@kernel(inline=True)
def log(value: np.float32) -> np.float32:
    """Of a positive, normal number: split off a power of two, and sum the series of 2 artanh((m - 1) / (m + 1))."""
    bits = int(f32(value).view(i32))
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = i32(bits - (exponent << _MANTISSA_BITS)).view(f32)
    ratio = (mantissa - f32(1)) / (mantissa + f32(1))
    square = ratio * ratio
    return f32(i32(exponent)) * _LN_2 + ratio * (f32(2) + square * (f32(2 / 3) + square * f32(2 / 5)))


@kernel(inline=True)
def exp(power: np.float32) -> np.float32:
    """Of a power that is clipped to ±80: a power of two, times Taylor's series for the rest."""
    power = min(max(power, -_MAX_POWER), _MAX_POWER)
    exponent = np.floor(power / _LN_2 + f32(0.5))
    x = power - exponent * _LN_2
    series = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * (f32(1 / 24) + x * f32(1 / 120)))))
    return series * i32((int(i32(exponent)) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(f32)
