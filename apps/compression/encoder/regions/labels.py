"""From label images to the format's regions, and to its table of labels."""

import zlib

import numpy as np

from sspx.apps.compression.format.regions.cracks import number_regions
from sspx.apps.compression.format.regions.label_table import RAW_DEFLATE


def connected_regions(labels: np.ndarray) -> np.ndarray:
    """Number the 4-connected components of a label image in raster order."""
    joins_left, joins_up = np.zeros((2, *labels.shape), bool)
    joins_left[:, 1:] = labels[:, 1:] == labels[:, :-1]
    joins_up[1:] = labels[1:] == labels[:-1]
    return number_regions(joins_left, joins_up)


def pack_label_table(labels: np.ndarray) -> bytes:
    """The inverse of `read_label_table`."""
    differences: np.ndarray = np.diff(labels.astype(np.int64), prepend=0)
    zigzag = (differences << 1 ^ differences >> 63).astype("<i8")  # 0, -1, 1, -2 become 0, 1, 2, 3
    return zlib.compress(zigzag.view(np.uint8).reshape(-1, 8).T.tobytes(), 9, RAW_DEFLATE)
