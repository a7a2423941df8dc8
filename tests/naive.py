"""Slow, obvious versions of the engine's kernels, and the invariants of a segmentation. Nothing here imports sspx."""

import heapq
from collections import defaultdict

import numpy as np
from scipy import ndimage
from skimage.measure import label as components_of


def assert_exact(labels, count, mask=None, start=0):
    """Exactly `count` labels from `start`, each one 4-connected piece, and `start - 1` where masked."""
    mask = np.ones(labels.shape, bool) if mask is None else mask
    assert labels.dtype == np.int32
    assert (labels[~mask] == start - 1).all()
    assert np.array_equal(np.unique(labels[mask]), start + np.arange(count))
    assert components_of(labels - start + 1, connectivity=1).max() == count


def bordered(labels):
    return np.pad(labels.astype(np.int32), 1, constant_values=-1)


def accuracy(labels, truth):
    """The share of pixels that agree with the majority of their superpixel."""
    return sum(np.bincount(truth[labels == k]).max() for k in np.unique(labels)) / labels.size


def neighbours(pixel, shape):
    around = [(*pixel[:axis], at + step, *pixel[axis + 1 :]) for axis, at in enumerate(pixel) for step in (-1, 1)]
    return [q for q in around if all(0 <= at < length for at, length in zip(q, shape, strict=True))]


def fast_marching(density, source):
    """Sethian's method from one source, with a heap."""
    known, heap = {}, [(0.0, source)]
    while heap:
        distance, pixel = heapq.heappop(heap)
        if pixel in known:
            continue
        known[pixel] = distance
        for r, c in set(neighbours(pixel, density.shape)) - known.keys():
            a = min(known.get((r - 1, c), np.inf), known.get((r + 1, c), np.inf))
            b = min(known.get((r, c - 1), np.inf), known.get((r, c + 1), np.inf))
            cost = density[r, c]
            arrival = min(a, b) + cost if abs(a - b) >= cost else (a + b + np.sqrt(2 * cost**2 - (a - b) ** 2)) / 2
            heapq.heappush(heap, (arrival, (r, c)))
    return np.array([known[pixel] for pixel in np.ndindex(density.shape)]).reshape(density.shape)


def borders(image, labels):
    """For each pair of labels that touch, the step in colour across each of their cracks."""
    steps = defaultdict(list)
    for p in np.ndindex(labels.shape):
        for q in neighbours(p, labels.shape):
            if 0 <= labels[p] < labels[q]:
                steps[labels[p], labels[q]].append(np.linalg.norm(image[p].astype(float) - image[q]))
    return steps


def clusters(planes, labels):
    """Area, mean row, mean column and mean colour of each label of an (H, W) image."""
    rows = []
    for k in range(labels.max() + 1):
        where = np.nonzero(labels == k)
        rows.append([len(where[0]), *np.mean(where, 1), *planes[:, labels == k].mean(1)])
    return np.array(rows)


def flic_round(planes, labels, spatial_weight, eight):
    """One round of Zhao et al., with every cluster measured afresh for every pixel."""
    labels, count = labels.copy(), labels.max() + 1
    steps = [(0, -1), (0, 1), (-1, 0), (1, 0)] + eight * [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    for own in sorted(range(count), key=lambda k: -planes[:, labels == k].var(1).sum()):
        for direction in (1, -1):
            for row, col in np.argwhere(labels == own)[::direction]:
                table, around = clusters(planes, labels), np.pad(labels, 1, constant_values=own)
                distance = spatial_weight * ((table[:, 1:3] - (row, col)) ** 2).sum(1)
                distance += ((table[:, 3:] - planes[:, row, col]) ** 2).sum(1)
                if table[own, 0] > 1:
                    options = [own] + [around[row + 1 + down, col + 1 + across] for down, across in steps]
                    labels[row, col] = min(options, key=distance.__getitem__)
    return labels


def stays_whole(window):
    """Whether, in a 3×3 window, the centre's side neighbours are still joined to each other without it."""
    window = window.copy()
    window[1, 1] = False
    return len(set(ndimage.label(window)[0][[0, 1, 1, 2], [1, 0, 2, 1]]) - {0}) == 1


def unet(weights, x):
    """The edge detector's logits, on (3, H, W) input with sides divisible by 16."""

    def layer(name, x, floor=0):
        kernels, biases = weights[f"{name}.weight"].astype(float), weights[f"{name}.bias"]
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))
        return np.maximum(np.einsum("oiyx,ihwyx->ohw", kernels, windows) + biases[:, None, None], floor)

    def context(x, depth):
        if depth == 4:
            return x
        pooled = x.reshape(len(x), x.shape[1] // 2, 2, -1, 2).max((2, 4))
        coarse = context(layer(f"mix.{depth}", layer(f"widen.{depth}", pooled)), depth + 1)
        return x + layer(f"narrow.{depth}", coarse).repeat(2, 1).repeat(2, 2)

    return layer("last", layer("finish", context(layer("first", x), 0)), -np.inf)[0]


def lucas_kanade(before, after, labels, shift, noise):
    """Each label's robust normal equations for a further shift, between bordered (3, H + 2, W + 2) planes."""
    count = labels.max() + 1
    matrices, vectors = np.zeros((count, 2, 2)), np.zeros((count, 2))
    slopes = np.stack(np.gradient(before, axis=(1, 2)), -1)
    for pixel in np.argwhere(labels >= 0):
        label, (row, col) = labels[tuple(pixel)], pixel + 1
        target = pixel + 1 + shift[label]
        if (target >= 1).all() and (target <= labels.shape).all():
            error = before[:, row, col] - [ndimage.map_coordinates(p, target[:, None], order=1)[0] for p in after]
            weight, slope = noise**2 / (error @ error + noise**2), slopes[:, row, col]
            matrices[label] += weight * slope.T @ slope
            vectors[label] += weight * slope.T @ error
    return matrices, vectors


def warp(before, after, labels, shift):
    """Labels moved by whole pixels; where several arrive the best colour match wins, and where none does it is -1."""
    arrivals = defaultdict(list)
    for pixel in np.argwhere(labels >= 0):
        label = labels[tuple(pixel)]
        target = tuple(pixel + shift[label])
        if 0 <= target[0] < labels.shape[0] and 0 <= target[1] < labels.shape[1]:
            arrivals[target].append((np.abs(before[:, *pixel] - after[:, *target]).sum(), label))
    best = [min(arrivals[p], key=lambda arrival: arrival[0], default=(0, -1))[1] for p in np.ndindex(labels.shape)]
    return np.reshape(best, labels.shape)
