"""`decompress`: from the bytes of an .sspx file to its pixels."""

import numpy as np

from sspx.apps.compression.container import unpack
from sspx.apps.compression.format.picture import decode_picture


def decompress(data: bytes) -> np.ndarray:
    """Decode an .sspx file.

    Parameters
    ----------
    data : bytes
        What `compress` returned.

    Returns
    -------
    ndarray
        With the shape and dtype of the image that was compressed.

    Raises
    ------
    FormatError
        If the data is cut short, damaged, of another format, of a newer version, or of more than 100 million pixels.
        It is a `ValueError`.

    Examples
    --------
    >>> from sspx.apps.compression import compress
    >>> decompress(compress(np.array([[3, 200]], np.uint8), max_error=0))
    array([[  3, 200]], dtype=uint8)
    """
    return decode_picture(*unpack(data))
