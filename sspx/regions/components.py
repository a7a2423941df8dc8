"""The 4-connected components of a label image."""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32
from sspx.inputs.pyramid import UNLABELLED
from sspx.regions.merging import relabel


class Components(NamedTuple):
    labels: np.ndarray  # bordered; negative labels are kept as they were
    first: np.ndarray  # (n,) the flat index of each component's first pixel
    area: np.ndarray  # (n,)


def connected_components(labels: np.ndarray, others: np.ndarray) -> Components:
    """Number the components on which two bordered label images are both constant."""
    components, found = np.empty_like(labels), np.empty((labels.size, 2), np.int32)
    count = _label_components(labels.reshape(-1), others.reshape(-1), labels.shape[1], components.reshape(-1), found)
    return Components(components, *found[:count].T.astype(np.int64))


def largest_components(labels: np.ndarray, count: int) -> np.ndarray:
    """Bordered labels in which all but the largest component of each superpixel are unlabelled."""
    components = connected_components(labels, labels)
    superpixel = labels.reshape(-1)[components.first]
    largest = largest_in_group(superpixel, components.area, count)
    relabel(components.labels, np.where(largest, superpixel, UNLABELLED).astype(np.int32))
    return components.labels


def largest_in_group(groups: np.ndarray, sizes: np.ndarray, n_groups: int) -> np.ndarray:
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
def _label_components(
    labels: np.ndarray, others: np.ndarray, stride: int, components: np.ndarray, found: np.ndarray
) -> int:
    """Union-find in `components`. A parent always comes before its child, so a second pass can number them in order."""
    root, joined = stride, False
    for pixel in range(stride, len(labels)):
        here, west, north = u32(pixel), u32(pixel - 1), u32(pixel - stride)
        continues = (labels[west] == labels[here]) & (others[west] == others[here])
        touches = (labels[north] == labels[here]) & (others[north] == others[here]) & (labels[here] >= 0)
        components[here] = root = root if continues else pixel
        if touches & ~(continues & joined):
            other = _root(components, np.int64(north))
            components[max(root, other)] = root = min(root, other)
        joined = touches
    count = 0
    for pixel in range(len(labels)):
        if labels[pixel] < 0:
            components[pixel] = labels[pixel]
            continue
        if components[pixel] == pixel:
            components[pixel], found[count, 0], found[count, 1] = count, pixel, 0
            count += 1
        else:
            components[pixel] = components[u32(components[pixel])]
        found[u32(components[pixel]), 1] += 1
    return count
