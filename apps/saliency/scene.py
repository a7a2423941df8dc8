"""A small copy of the image cut into superpixels, and how likely each of their borders is to separate two things."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps.saliency.pictures import Picture, as_picture
from sspx.apps.saliency.resizing import fit_shape

SURVEY_PIXELS = 80_000  # edges and superpixels cost time in proportion; outlines are refined at full size anyway
N_SEGMENTS = 256  # more follow thin parts better, but the distances between them cost the cube
BORDER_WEIGHTS = Path(__file__).with_name("borders.npz")  # made by training/saliency/borders.py


class Scene(NamedTuple):
    """An image's colours, edges and superpixels, all at one size. Made by `survey`."""

    lab: np.ndarray  # (h, w, C)
    edges: np.ndarray  # (h, w)
    labels: np.ndarray  # (h, w), numbered from 0; −1 joins no superpixel
    regions: sspx.Regions  # with the means of `lab`
    edge_kind: str  # which fitted model suits `edges`: "gradient" or "learned"

    def __repr__(self) -> str:
        return sspx.summarise(self)

    def relabelled(self, labels: np.ndarray) -> "Scene":
        """The same scene with other superpixels."""
        return self._replace(labels=labels, regions=sspx.measure_regions(self.lab, labels, edges=self.edges))


def survey(image: "ArrayLike | Picture", *, edges: "str | ArrayLike" = "learned") -> Scene:
    """Shrink an image to at most 80,000 pixels, find its edges and cut it into 256 superpixels.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    edges
        "learned", "gradient", or a map of your own, of any size: the chance of a boundary at each pixel.

    Examples
    --------
    >>> scene = survey(np.eye(600))
    >>> scene.labels.shape, len(scene.regions.area)
    ((282, 282), 256)
    """
    picture = as_picture(image)
    return make_scene(picture.resized(fit_shape(picture.shape, SURVEY_PIXELS)), edges, N_SEGMENTS)


def make_scene(
    pixels: np.ndarray, edges: str | ArrayLike, n_segments: int, importance: np.ndarray | None = None
) -> Scene:
    """The scene of an (h, w, C) uint8 image, at its own size."""
    edge_map = _find_edges(pixels, edges)
    kind = "gradient" if isinstance(edges, str) and edges == "gradient" else "learned"
    count, barriers = min(n_segments, edge_map.size), kind if kind == "gradient" else edge_map
    labels = sspx.segment(pixels, count, edges=barriers, importance=importance, channel_axis=-1)
    lab = sspx.to_lab(pixels, channel_axis=-1)
    return Scene(lab, edge_map, labels, sspx.measure_regions(lab, labels, edges=edge_map), kind)


def _find_edges(pixels: np.ndarray, edges: str | ArrayLike) -> np.ndarray:
    if not isinstance(edges, str):
        return sspx.resize(_as_probabilities(np.asanyarray(edges)), pixels.shape)
    # The learned detector knows grey and colour, so it is shown the mean of a spectral image.
    shown = pixels.mean(-1) if pixels.shape[2] > 4 and edges != "gradient" else pixels
    return sspx.edge_map(shown, edges, channel_axis=-1)


def _as_probabilities(edges: np.ndarray) -> np.ndarray:
    """A user's map, never stretched: values up to 1 stay, and larger ones are shares of 255 or 65535 in those types."""
    plane = sspx.as_plane(edges, "edges")
    if plane.min() < 0:
        raise sspx.ArgumentError("edges", f"must not be negative, got {plane.min()}; pass the magnitude")
    if plane.max() <= 1:
        return plane
    return plane / np.float32(np.iinfo(edges.dtype).max if edges.dtype in (np.uint8, np.uint16) else plane.max())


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


@sspx.serial_blas()
def separation(scene: Scene) -> np.ndarray:
    """For each border, the chance that a person would draw it: a logistic model fitted on BSDS500's training set."""
    from scipy.special import expit

    return expit(border_features(scene) @ sspx.load_weights(BORDER_WEIGHTS)[scene.edge_kind])
