"""The 4-connected pieces of a label image."""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel
from sspx.inputs.pyramid import UNLABELLED
from sspx.regions.merging import rename

u32 = np.uint32


class Pieces(NamedTuple):
    labels: np.ndarray  # bordered; negative labels are kept as they were
    first: np.ndarray  # (n,) the flat index of each piece's first pixel
    area: np.ndarray  # (n,)


def find_pieces(labels: np.ndarray, others: np.ndarray) -> Pieces:
    """Number the pieces on which two bordered label images are both constant."""
    pieces, found = np.empty_like(labels), np.empty((labels.size, 2), np.int32)
    count = _number(labels.reshape(-1), others.reshape(-1), labels.shape[1], pieces.reshape(-1), found)
    return Pieces(pieces, *found[:count].T.astype(np.int64))


def largest_pieces(labels: np.ndarray, count: int) -> np.ndarray:
    """Bordered labels in which all but the largest piece of each superpixel are unlabelled."""
    pieces = find_pieces(labels, labels)
    owner = labels.reshape(-1)[pieces.first]
    rename(pieces.labels, np.where(leaders(owner, pieces.area, count), owner, UNLABELLED).astype(np.int32))
    return pieces.labels


def leaders(groups: np.ndarray, sizes: np.ndarray, n_groups: int) -> np.ndarray:
    """True for the one largest member of each group. Sizes are whole numbers."""
    rank, best = sizes.astype(np.int64) * len(sizes) + np.arange(len(sizes)), np.zeros(n_groups, np.int64)
    np.maximum.at(best, groups, rank)
    return rank == best[groups]


@kernel(inline=True)
def _root(parent: np.ndarray, pixel: int) -> int:
    while parent[u32(pixel)] != pixel:
        parent[u32(pixel)] = parent[u32(parent[u32(pixel)])]
        pixel = parent[u32(pixel)]
    return pixel


@kernel
def _number(labels: np.ndarray, others: np.ndarray, stride: int, pieces: np.ndarray, found: np.ndarray) -> int:
    """Union-find in `pieces`. A parent always comes before its child, so a second pass can number them in order."""
    root, joined = stride, False
    for pixel in range(stride, len(labels)):
        here, west, north = u32(pixel), u32(pixel - 1), u32(pixel - stride)
        continues = (labels[west] == labels[here]) & (others[west] == others[here])
        touches = (labels[north] == labels[here]) & (others[north] == others[here]) & (labels[here] >= 0)
        pieces[here] = root = root if continues else pixel
        if touches & ~(continues & joined):
            other = _root(pieces, np.int64(north))
            pieces[max(root, other)] = root = min(root, other)
        joined = touches
    count = 0
    for pixel in range(len(labels)):
        if labels[pixel] < 0:
            pieces[pixel] = labels[pixel]
            continue
        if pieces[pixel] == pixel:
            pieces[pixel], found[count, 0], found[count, 1] = count, pixel, 0
            count += 1
        else:
            pieces[pixel] = pieces[u32(pieces[pixel])]
        found[u32(pieces[pixel]), 1] += 1
    return count
