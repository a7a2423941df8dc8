"""The cosine transform of a block, and the order in which its coefficients are coded."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.casts import as_int
from sspx.apps.compression.tiles import tile_product

SMALLEST, LARGEST = 4, 64  # a block's sides are powers of two between these
SIDES = (4, 8, 16, 32, 64)
_multiply_tile = tile_product(4, 16)


def dct_matrix(side: int) -> np.ndarray:
    """The orthonormal DCT-II; each row is a basis function."""
    frequency, place = np.mgrid[:side, :side]
    return (np.cos(np.pi * frequency * (place + 0.5) / side) * np.sqrt((1 + (frequency > 0)) / side)).astype(np.float32)


def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices and their transposes, each starting at the row equal to its side; and the scans of all shapes."""
    forward, backward = np.zeros((2, 2 * LARGEST, LARGEST), np.float32)
    scans = np.zeros(4 * LARGEST * LARGEST, np.int16)
    for height in SIDES:
        forward[height : 2 * height, :height] = dct_matrix(height)
        backward[height : 2 * height, :height] = dct_matrix(height).T
        for width in SIDES:
            down, across = np.mgrid[:height, :width]
            order = np.argsort(down * width + across * height, axis=None, kind="stable")
            scans[height * (2 * LARGEST + width) :][: height * width] = (down * LARGEST + across).ravel()[order]
    return forward, backward, scans


_FORWARD, _BACKWARD, _SCANS = _tables()


@kernel
def scan_position(height: int, width: int, index: int) -> tuple[int, int]:
    """The frequencies (down, across) of a block's `index`-th coefficient: by rising down / height + across / width."""
    packed = as_int(_SCANS[height * (2 * LARGEST + width) + index])
    return packed >> 6, packed & 63


@kernel
def transform(block: np.ndarray, height: int, width: int, out: np.ndarray, scratch: np.ndarray) -> None:
    """Forward transform. All three arrays are 64 x 64, and blocks lie in their top left corner."""
    _multiply(_FORWARD, height, block, 0, height, height, width, scratch)
    _multiply(scratch, 0, _BACKWARD, width, height, width, width, out)


@kernel
def invert(values: np.ndarray, height: int, width: int, n_down: int, n_across: int, scratch: np.ndarray) -> None:
    """Inverse transform in place, of coefficients that are zero outside the first `n_down` by `n_across`."""
    _multiply(values, 0, _FORWARD, width, n_down, n_across, width, scratch)
    _multiply(_BACKWARD, height, scratch, 0, height, n_down, width, values)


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
