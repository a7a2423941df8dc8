"""Which superpixels the splitting-merging scheme joins (Eq. 24 and 25)."""

import numpy as np

from sspx.geodesic.centres import Moments
from sspx.geodesic.splitting import colour_limit, deviation
from sspx.regions.statistics import FRAME_LENGTH, LENGTH, RegionGraph

MIN_COUNT_SHARE = 0.8  # N_M / N: merging stops here, and splitting makes up the count


def pairs_to_merge(graph: RegionGraph, moments: Moments, stable: np.ndarray, n_segments: int) -> np.ndarray:
    """(M, 2) labels, most alike first, with no superpixel in two pairs."""
    a, b = graph.pairs.T
    shared, count = graph.borders[:, LENGTH], len(graph.regions)
    perimeter = graph.regions[:, FRAME_LENGTH] + np.bincount(a, shared, count) + np.bincount(b, shared, count)
    merged = graph.regions[a] + graph.regions[b]
    dissimilarity = np.exp(-shared / (perimeter[a] + perimeter[b] - shared)) * deviation(merged)
    size = (moments.area[a] + moments.area[b]) / (moments.area.sum() / n_segments)
    # The paper lets Eq. 25 alone make a candidate; then a sky merges for ever, and splits again for its size.
    candidates = np.flatnonzero(
        stable[a] & stable[b] & ((size < 1) | (dissimilarity < colour_limit(graph.regions)) & (size < 2))
    )

    chosen: list[list[int]] = []
    taken: set[int] = set()
    for pair in graph.pairs[candidates[np.argsort(dissimilarity[candidates], kind="stable")]].tolist():
        if count - len(chosen) <= MIN_COUNT_SHARE * n_segments + 1:
            break
        if taken.isdisjoint(pair):
            taken.update(pair)
            chosen.append(pair)
    return np.array(chosen, np.int64).reshape(-1, 2)
