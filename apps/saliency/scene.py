"""A small copy of the image cut into superpixels, and how likely each of their borders is to part two things."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.resizing import fit_shape, small_copy

WORKING_PIXELS = 80_000  # edges and superpixels cost time in proportion; outlines are refined at full size anyway
N_SEGMENTS = 256  # more follow thin parts better, but the distances between them cost the cube
LEAST_CONTRAST = 0.05  # CIELAB units; what varies less is rounding noise


class Scene(NamedTuple):
    """What object saliency and closure know of an image. Made by `survey`."""

    lab: np.ndarray  # (h, w, C)
    edges: np.ndarray  # (h, w)
    labels: np.ndarray  # (h, w), numbered from 0
    regions: "sspx.Regions"  # with the means of `lab`
    edge_kind: str  # which fitted model suits `edges`: "gradient" or "learned"

    @property
    def is_flat(self) -> bool:
        """Whether the picture is of one colour."""
        return bool(np.abs(self.lab - self.lab[0, 0]).max() < LEAST_CONTRAST)


def survey(image: ArrayLike, *, edges: str | ArrayLike = "learned") -> Scene:
    """Shrink an image to at most 80,000 pixels, find its edges and cut it into 256 superpixels.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    edges
        "learned", "gradient", or a map of your own, which is read as the learned one is: as a chance of a boundary.

    Examples
    --------
    >>> scene = survey(np.eye(600))
    >>> scene.labels.shape, len(scene.regions.area)
    ((282, 282), 256)
    """
    image = sspx.as_image(image)
    small = small_copy(image, fit_shape(image.shape, WORKING_PIXELS))
    edge_map = _find_edges(small, edges)
    kind = "gradient" if isinstance(edges, str) and edges == "gradient" else "learned"
    labels = sspx.segment(small, min(N_SEGMENTS, edge_map.size), edges=kind if kind == "gradient" else edge_map)
    lab = sspx.to_lab(small)
    return Scene(lab, edge_map, labels, sspx.measure_regions(lab, labels, edges=edge_map), kind)


def _find_edges(image: np.ndarray, edges: str | ArrayLike) -> np.ndarray:
    if not isinstance(edges, str):
        return sspx.as_map(edges, image.shape, "edges")
    # The learned detector knows grey and colour, so it is shown the mean of a spectral image.
    return sspx.edge_map(image.mean(-1) if image.shape[2] > 4 and edges != "gradient" else image, edges)


def border_features(scene: Scene) -> np.ndarray:
    """An (E, 6) table: for each border, 1 and the logarithms of five measures."""
    regions, (i, j) = scene.regions, scene.regions.edge_index
    clutter = sspx.pool(scene.edges, scene.labels).ravel()
    measures = [
        regions.border_strength + 0.01,
        np.linalg.norm(regions.mean[i] - regions.mean[j], axis=1) + 1,
        np.minimum(clutter[i], clutter[j]) + 0.01,  # an edge counts for more with a calm side
        np.full(len(i), scene.edges.mean() + 0.01),  # and in a calm picture
        regions.border_length / np.sqrt(scene.labels.size),
    ]
    return np.column_stack([np.ones(len(i)), *np.log(measures)])


def separation(scene: Scene) -> np.ndarray:
    """For each border, the chance that a person would draw it: a logistic model fitted on BSDS500's training set."""
    return sigmoid(border_features(scene) @ fitted("borders")[scene.edge_kind])


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """The probability that has these log-odds."""
    return (1 + np.tanh(log_odds / 2)) / 2


@cache
def fitted(name: str) -> dict[str, np.ndarray]:
    """The arrays of a model made by training/closure_model.py."""
    with np.load(Path(__file__).with_name(f"{name}.npz")) as archive:
        return {key: values.astype(np.float32) for key, values in archive.items()}
