"""The classical cues to a salient object, measured on superpixels.

Each rests on a distance between superpixels. The background is what lies near the frame (Wei et al., ECCV 2012) and is
widely joined to it (boundary connectivity: Zhu et al., CVPR 2014); an object's colour is rare and gathered in one place
(Perazzi et al., CVPR 2012).
"""

from typing import NamedTuple

import numpy as np

import sspx
from sspx import kernel
from sspx.apps.saliency.scene import Scene, separation

COLOUR_UNIT = 12.0  # CIELAB distance at which two superpixels stop looking alike
SPACE_UNIT = 0.2  # the same for position, in units of the image's sides
FAR = 20.0  # distances are capped here, which keeps exp(−d) clear of slow subnormal numbers

# The kinds of distance between two superpixels. The first three are along paths.
GEODESIC = 0  # the summed strength of the borders on the cheapest path
BARRIER = 1  # the strongest border that must be crossed
COLOUR_GEODESIC = 2  # the summed changes of colour on the smoothest path
COLOUR = 3  # between mean colours
APPEARANCE = 4  # between colours and textures
SPACE = 5  # between centroids
ACROSS_EDGE, SAME_COLOUR = 0, 5  # two of the relations


class Cues(NamedTuple):
    """The input of the graph network, for n superpixels."""

    table: np.ndarray  # (n, cues)
    distances: np.ndarray  # (kinds, n, n), in units such that 1 is "near"
    relations: np.ndarray  # (kinds, n, n); a row averages over the superpixels that are related to one


@sspx.serial_blas()
def measure_cues(scene: Scene) -> Cues:
    """Everything that the graph network reads from a scene. The factors only bring each cue to a range of about 1.

    Examples
    --------
    >>> from sspx.apps.saliency import survey
    >>> measure_cues(survey(np.eye(40))).relations.shape
    (11, 256, 256)
    """
    regions, n = scene.regions, len(scene.regions.area)
    area = (regions.area / regions.area.sum()).astype(np.float32)
    place = ((regions.centroid + 0.5) / scene.labels.shape - 0.5).astype(np.float32)
    texture = np.log(sspx.pool(_roughness(scene.lab), scene.labels) + 0.5)
    frame = _frame_shares(scene.labels, n)
    separated = separation(scene)
    distances = _distances(scene, separated, place, texture)
    near = np.exp(-distances)
    relations = _relations(scene, separated, near, place, area)

    extent = near[:SPACE] @ area
    same_colour = relations[SAME_COLOUR]
    colour_centre = same_colour @ place
    columns = [
        # Where it is, and how it looks.
        place[:, 0],
        abs(place),
        np.log(area * n),
        (regions.box[:, 2:] - regions.box[:, :2]) / scene.labels.shape,
        regions.mean[:, 0] / 100 - 0.5,
        regions.mean[:, 1:3] / 40,
        np.linalg.norm(regions.mean[:, 1:3], axis=1) / 40,
        texture,
        texture - area @ texture,
        relations[ACROSS_EDGE].sum(1),
        np.full(n, scene.edge_kind == "learned"),
        # How it stands to the frame and to the rest of the picture.
        np.sqrt(frame * n) / 4,
        np.log(extent.T) / 2,
        *np.sqrt(near[:SPACE] @ frame / np.sqrt(extent)[..., None]),  # boundary connectivity, for each side
        np.log1p(distances[COLOUR] @ area),  # contrast
        abs(colour_centre) * 2,
        np.sqrt(np.maximum(same_colour @ place**2 - colour_centre**2, 0)) * 4,  # how widely its colour is spread
        *(nearness(distances[:APPEARANCE], side > 0) for side in frame.T),
        np.exp(-_barrier_to_frame(distances, frame)),
    ]
    return Cues(np.column_stack(columns).astype(np.float32), distances, relations)


def _barrier_to_frame(distances: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The strongest border that parts each superpixel from most of the frame: none, for a backdrop between objects."""
    weights = frame @ [1, 1, 2]
    barriers, weights = distances[BARRIER, weights > 0], weights[weights > 0]
    order = barriers.argsort(0)
    quartile = (weights[order].cumsum(0) >= 0.75 * weights.sum()).argmax(0)  # np.quantile takes ten times as long
    return np.take_along_axis(barriers, np.take_along_axis(order, quartile[None], 0), 0)[0]


def _distances(scene: Scene, separated: np.ndarray, place: np.ndarray, texture: np.ndarray) -> np.ndarray:
    distances = np.empty((SPACE + 1, len(place), len(place)), np.float32)
    distances[COLOUR] = colour = _pairwise(scene.regions.mean) / COLOUR_UNIT
    distances[APPEARANCE] = np.sqrt((colour / 1.5) ** 2 + (2 * _pairwise(texture)) ** 2)
    distances[SPACE] = _pairwise(place) / SPACE_UNIT
    for kind, steps in (
        (GEODESIC, -np.log1p(-0.999 * separated)),
        (BARRIER, 10 * separated),
        (COLOUR_GEODESIC, colour[tuple(scene.regions.edge_index)] / 2),
    ):
        distances[kind] = _between_neighbours(scene, steps, FAR)
        _shorten_paths(distances[kind], kind == BARRIER)
    return np.minimum(distances, FAR, out=distances)


def _relations(
    scene: Scene, separated: np.ndarray, near: np.ndarray, place: np.ndarray, area: np.ndarray
) -> np.ndarray:
    """Neighbours across an edge and across a gap; superpixels that are near in some way; those below, above, beside."""
    lengths = scene.regions.border_length
    touching = [_between_neighbours(scene, lengths * share, 0) for share in (separated, 1 - separated)]
    joined, close = near[GEODESIC], near[SPACE]
    related = [joined**3, joined, near[BARRIER] ** 2, near[COLOUR] ** 2, near[APPEARANCE] ** 2 * close, close**2]
    down, across = (place[:, axis] - place[:, axis, None] for axis in (0, 1))
    related += [close * (down > abs(across)), close * (-down > abs(across)), close * (abs(across) > 2 * abs(down))]
    relations = np.stack([*touching, *(weights * area for weights in related)])
    totals = relations.sum(-1, keepdims=True)
    totals[:2] = totals[:2].sum(0)  # the two kinds of neighbour share one perimeter
    return relations / (totals + 1e-12)


def nearness(distances: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """An (n, kinds) table that is 1 on the chosen superpixels and falls to 0 away from them."""
    return 1 / (1 + distances[:, chosen].min(1, initial=np.inf).T)


def _roughness(lab: np.ndarray) -> np.ndarray:
    """Fine and coarse variation of lightness, which tell texture, and what is in focus."""
    padded = np.pad(lab[..., 0], 3, "edge")
    rows, cols = lab.shape[:2]

    def shifted(down: int, across: int) -> np.ndarray:
        return padded[3 + down :, 3 + across :][:rows, :cols]

    bends = [abs(shifted(d, a) + shifted(-d, -a) - 2 * shifted(0, 0)) for d, a in ((1, 0), (0, 1), (3, 0), (0, 3))]
    return np.dstack([np.minimum(bends[0], bends[1]), bends[2], bends[3]])


def _frame_shares(labels: np.ndarray, n: int) -> np.ndarray:
    """(n, 3): each superpixel's share of the top, of the bottom, and of the two sides."""
    sides = labels[0], labels[-1], labels[:, [0, -1]].ravel()
    return np.column_stack([np.bincount(side, minlength=n) / len(side) for side in sides]).astype(np.float32)


def _pairwise(points: np.ndarray) -> np.ndarray:
    """Euclidean distances between rows."""
    products = points.astype(np.float64) @ points.T
    squares = products.diagonal()
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0), dtype=np.float32)


def _between_neighbours(scene: Scene, values: np.ndarray, elsewhere: float) -> np.ndarray:
    """One value per border as a symmetric matrix with a zero diagonal."""
    n, (i, j) = len(scene.regions.area), scene.regions.edge_index
    matrix = np.full((n, n), elsewhere, np.float32)
    matrix[i, j] = matrix[j, i] = values
    np.fill_diagonal(matrix, 0)
    return matrix


@kernel(fast=True)
def _shorten_paths(steps: np.ndarray, longest_step: bool) -> None:
    """Floyd and Warshall's shortest paths, in place. A path costs the sum of its steps, or else the longest."""
    for via in range(len(steps)):
        onward = steps[via]
        for start in range(len(steps)):
            row, first = steps[start], steps[start, via]
            if start == via or first >= FAR:
                continue
            if longest_step:
                for end in range(len(row)):
                    row[end] = min(row[end], max(first, onward[end]))
            else:
                for end in range(len(row)):
                    row[end] = min(row[end], first + onward[end])
