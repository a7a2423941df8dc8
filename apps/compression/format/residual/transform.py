"""The discrete cosine transform (DCT) of a block, and the scan order of its coefficients."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.microkernel import microkernel

MIN_SIDE, MAX_SIDE = 4, 64  # a block's sides are powers of two between these
SIDES = (4, 8, 16, 32, 64)
_multiply_tile = microkernel(4, 16)


def dct_matrix(side: int) -> np.ndarray:
    """The orthonormal DCT-II; each row is a basis function."""
    frequency, position = np.mgrid[:side, :side]
    return (np.cos(np.pi * frequency * (position + 0.5) / side) * np.sqrt((1 + (frequency > 0)) / side)).astype(
        np.float32
    )


def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices and their transposes, each starting at the row equal to its side; and the scans of all shapes."""
    matrices, transposed = np.zeros((2, 2 * MAX_SIDE, MAX_SIDE), np.float32)
    scans = np.zeros(4 * MAX_SIDE * MAX_SIDE, np.int16)
    for height in SIDES:
        matrices[height : 2 * height, :height] = dct_matrix(height)
        transposed[height : 2 * height, :height] = dct_matrix(height).T
        for width in SIDES:
            u, v = np.mgrid[:height, :width]
            order = np.argsort(u * width + v * height, axis=None, kind="stable")
            scans[height * (2 * MAX_SIDE + width) :][: height * width] = (u * MAX_SIDE + v).ravel()[order]
    return matrices, transposed, scans


_MATRICES, _TRANSPOSED, _SCANS = _tables()


@kernel
def scan_position(height: int, width: int, index: int) -> tuple[int, int]:
    """The vertical and horizontal frequency (u, v) of the `index`-th coefficient, by rising u / height + v / width."""
    packed = as_int(_SCANS[height * (2 * MAX_SIDE + width) + index])
    return packed >> 6, packed & 63


@kernel
def forward_dct(block: np.ndarray, height: int, width: int, out: np.ndarray, scratch: np.ndarray) -> None:
    """The forward transform. All three arrays are 64 x 64, and blocks lie in their top left corner."""
    _multiply(_MATRICES, height, block, 0, height, height, width, scratch)
    _multiply(scratch, 0, _TRANSPOSED, width, height, width, width, out)


@kernel
def inverse_dct(values: np.ndarray, height: int, width: int, n_rows: int, n_cols: int, scratch: np.ndarray) -> None:
    """The inverse transform in place, of coefficients that are zero outside the first `n_rows` by `n_cols`."""
    _multiply(values, 0, _MATRICES, width, n_rows, n_cols, width, scratch)
    _multiply(_TRANSPOSED, height, scratch, 0, height, n_rows, width, values)


@kernel(inline=True)
def _multiply(
    left: np.ndarray,
    left_row: int,
    right: np.ndarray,
    right_row: int,
    n_rows: int,
    n: int,
    n_cols: int,
    out: np.ndarray,
) -> None:
    for row in range(0, n_rows, 4):
        for col in range(0, n_cols, 16):
            _multiply_tile(out, (row, col), left, (left_row + row, 0), right, (right_row, col), n)
