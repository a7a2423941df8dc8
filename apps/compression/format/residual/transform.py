"""The transforms of a block, and the scan order and frequency bands of its coefficients.

Each axis takes the discrete cosine transform (DCT-II) or the discrete sine transform (DST-VII). The second suits the
error of intra prediction, which grows away from the block's top and left. A block's *transform* has bit 0 set for the
DST down its columns, and bit 1 for the DST along its rows.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.microkernel import microkernel
from sspx.apps.compression.format.storage import Record, as_index, as_int, new_record, record_type

MIN_SIDE, MAX_SIDE = 4, 64  # a block's sides are powers of two between these
SIDES = (4, 8, 16, 32, 64)
_multiply_tile = microkernel(4, 16)


def dct_matrix(side: int) -> np.ndarray:
    """The orthonormal DCT-II; each row is a basis function."""
    frequency, position = np.mgrid[:side, :side]
    return _rounded(np.cos(np.pi * frequency * (position + 0.5) / side) * np.sqrt((1 + (frequency > 0)) / side))


def dst_matrix(side: int) -> np.ndarray:
    """The orthonormal DST-VII."""
    frequency, position = np.mgrid[:side, :side]
    return _rounded(np.sin(np.pi * (2 * frequency + 1) * (position + 1) / (2 * side + 1)) * np.sqrt(4 / (2 * side + 1)))


def _rounded(matrix: np.ndarray) -> np.ndarray:
    """Rounded so coarsely that it does not matter how a library rounds its sines."""
    return (np.rint(matrix * 2**30) / 2**30 + 0.0).astype(np.float32)


def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices and their transposes, starting at the rows that `_first_row` gives; and the scans of all shapes."""
    matrices, transposed = np.zeros((2, 4 * MAX_SIDE, MAX_SIDE), np.float32)
    scans = np.zeros(4 * MAX_SIDE * MAX_SIDE, np.int16)
    for height in SIDES:
        for first, matrix in ((height, dct_matrix(height)), (2 * MAX_SIDE + height, dst_matrix(height))):
            matrices[first : first + height, :height], transposed[first : first + height, :height] = matrix, matrix.T
        for width in SIDES:
            u, v = np.mgrid[:height, :width]
            order = np.argsort(u * width + v * height, axis=None, kind="stable")
            scans[height * (2 * MAX_SIDE + width) :][: height * width] = (u * MAX_SIDE + v).ravel()[order]
    return matrices, transposed, scans


def _bands() -> np.ndarray:
    """At (height + u, width + v), 16 log2 of the coefficient's frequency, over the lowest that a block has."""
    frequency = np.concatenate([np.ones(MIN_SIDE, int), *((2 * np.arange(n) + 1) * MAX_SIDE // n for n in SIDES)])
    squares, where = np.unique(np.add.outer(frequency**2, frequency**2), return_inverse=True)
    return np.array([(int(square) ** 8).bit_length() - 9 for square in squares], np.uint8)[where].reshape(128, 128)


_MATRICES, _TRANSPOSED, _SCANS = _tables()
BANDS, N_BANDS = _bands(), 112  # sixteen to an octave of frequency
BLOCK = np.dtype((np.float32, (MAX_SIDE, MAX_SIDE)))  # room for any block, which lies in its top left corner
# As constants of a kernel, the matrices would be slow to compile, and would not start on cache lines.
_TRANSFORMER = record_type(matrices=("f4", _MATRICES.shape), transposed=("f4", _MATRICES.shape), halfway=BLOCK)


def new_transformer() -> Record:
    """The matrices and the working memory of the transforms."""
    transformer = new_record(_TRANSFORMER)
    transformer.matrices, transformer.transposed = _MATRICES, _TRANSPOSED
    return transformer


@kernel
def scan_position(height: int, width: int, index: int) -> tuple[int, int]:
    """The vertical and horizontal frequency (u, v) of the `index`-th coefficient, by rising u / height + v / width."""
    packed = as_int(_SCANS[as_index(height * (2 * MAX_SIDE + width) + index)])
    return packed >> 6, packed & 63


@kernel
def forward_transform(
    transformer: Record, block: np.ndarray, height: int, width: int, transform: int, out: np.ndarray
) -> None:
    """Both arrays are `BLOCK`s."""
    halfway = transformer.halfway
    _multiply(transformer.matrices, _first_row(height, transform & 1), block, 0, height, height, width, halfway)
    _multiply(halfway, 0, transformer.transposed, _first_row(width, transform >> 1), height, width, width, out)


@kernel
def inverse_transform(
    transformer: Record, values: np.ndarray, height: int, width: int, transform: int, n_rows: int, n_cols: int
) -> None:
    """In place, of coefficients that are zero outside the first `n_rows` by `n_cols`."""
    halfway = transformer.halfway
    _multiply(values, 0, transformer.matrices, _first_row(width, transform >> 1), n_rows, n_cols, width, halfway)
    _multiply(transformer.transposed, _first_row(height, transform & 1), halfway, 0, height, n_rows, width, values)


@kernel(inline=True)
def _first_row(side: int, is_sine: int) -> int:
    return side + 2 * MAX_SIDE * is_sine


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
