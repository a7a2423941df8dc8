"""The gap graph: superpixels, and the length of each border that no image edge supports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx import ChannelAxis
from sspx.apps.closure.cuts import Problem
from sspx.apps.closure.evidence import Evidence
from sspx.apps.saliency import Estimate, Picture, Scene, as_picture, sample

if TYPE_CHECKING:
    import networkx as nx

MAX_LABELS = 20_000  # beyond this the cuts take many seconds, and a figure gains nothing
GAP_POWER = 3  # a border is a gap to the extent (1 − separation)^3; higher powers trust faint edges more


@dataclass(frozen=True, eq=False)
class Superpixels:
    """The nodes of a gap graph as arrays, with the evidence, so that it can be solved again without the image."""

    evidence: Evidence
    labels: np.ndarray  # the row of each pixel's node, or −1; at the working size, or the image's for a user's labels
    names: np.ndarray  # the node of each row
    centroids: np.ndarray  # in pixels of `labels`
    problem: Problem  # as published: areas, the frame and the gaps
    border_length: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, labels: ArrayLike | None = None) -> Superpixels:
        scene, names = (evidence.scene(), None) if labels is None else _scene_with(evidence, labels)
        regions = scene.regions
        gaps = regions.border_length * (1 - evidence.analysis.separation(scene)) ** GAP_POWER
        frame = regions.frame_length  # which includes the outline of hidden pixels
        if evidence.key is not None and labels is None:  # there, that outline is an object's own edge, and no gap
            sides = np.concatenate([scene.labels[0], scene.labels[-1], scene.labels[:, 0], scene.labels[:, -1]])
            frame = np.bincount(sides[sides >= 0], minlength=len(frame))
        problem = Problem(regions.area.astype(float), frame.astype(float), regions.edge_index, gaps)
        names = np.arange(len(regions.area)) if names is None else names
        return cls(evidence, scene.labels, names, regions.centroid, problem, regions.border_length)

    def pool(self, planes: np.ndarray) -> np.ndarray:
        """The mean on each superpixel of a map of any size, or of each in a stack.

        A superpixel that is too small for the map takes the value at its centre.
        """
        shape, n = planes.shape[-2:], len(self.names)
        labels = np.add(sample(self.labels, shape).ravel(), 1, dtype=np.intp)
        counts = np.bincount(labels, minlength=n + 1)[1:]
        sums = [np.bincount(labels, plane, n + 1)[1:] for plane in planes.reshape(-1, len(labels))]
        rows, cols = ((self.centroids + 0.5) * shape / self.labels.shape).astype(np.intp).T
        means = np.reshape(sums, (*planes.shape[:-2], n)) / np.maximum(counts, 1)
        return np.where(counts > 0, means, planes[..., rows, cols]).clip(0, 1)

    def hypotheses(self, estimate: Estimate) -> np.ndarray:
        """(hypotheses, rows): an estimate's saliency, and then each of its alternatives'."""
        first = self.automatic_saliency if estimate is self.evidence.automatic else self.pool(estimate.chance)
        return np.vstack([first, self.pool(estimate.alternatives)])

    @sspx.cached_property
    def automatic_saliency(self) -> np.ndarray:
        """The model's saliency of each row, with no hints."""
        return self.pool(self.evidence.automatic.chance)


class GraphArrays(NamedTuple):
    """A gap graph as `solve` reads it: the nodes that the user has kept, with any changes to their numbers."""

    superpixels: Superpixels
    rows: np.ndarray  # of each node in `superpixels`
    problem: Problem
    saliency: np.ndarray
    border_length: np.ndarray

    @classmethod
    def of(cls, superpixels: Superpixels, saliency: ArrayLike | None = None) -> GraphArrays:
        """The whole graph, with the user's own saliency map unless that is missing or constant."""
        chance = superpixels.automatic_saliency
        if saliency is not None and (given := sspx.as_map(saliency, superpixels.labels.shape, "saliency")).any():
            chance = superpixels.pool(given)
        return cls(superpixels, np.arange(len(chance)), superpixels.problem, chance, superpixels.border_length)


def gap_graph(
    image: ArrayLike | Picture,
    labels: ArrayLike | None = None,
    *,
    model: str | None = None,
    edges: str | ArrayLike = "learned",
    saliency: ArrayLike | None = None,
    channel_axis: ChannelAxis = "last",
) -> nx.Graph:
    """The graph that `solve` cuts. Change its numbers, or remove nodes, before you solve it.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Transparent and masked pixels are never part of a figure.
    labels : (H, W) integers, optional
        Up to 20,000 superpixels; negative labels join no figure. By default, geodesic superpixels of a small copy of
        the image: 1,000 that are denser on the subject, or 256 for the light model.
    model
        "dinov2", or "light", which needs no download and takes any number of bands. By default, the first that can
        be used.
    edges
        "learned", "gradient", or your own map of the chance of a boundary.
    saliency : 2-D array, optional
        A map of any size and scale, in place of `sspx.apps.saliency.objects`.
    channel_axis
        As for `sspx.segment`.

    Returns
    -------
    A networkx graph whose nodes are labels. They have an ``area``, a ``frame`` (their length on the image frame), a
    ``saliency`` from 0 to 1 and a ``centroid``. Edges have a ``length`` and a ``gap``. ``graph.graph["labels"]`` shows
    where each node is, and all lengths and areas are in its pixels.

    Examples
    --------
    >>> image = np.pad(np.ones((20, 20)), 20)
    >>> graph = gap_graph(image, 7 * (image > 0))
    >>> graph.nodes[7]["area"], graph.edges[0, 7]["length"], graph.edges[0, 7]["gap"] < 20
    (400.0, 80.0, True)
    """
    import networkx as nx

    superpixels = Superpixels.of(Evidence.gather(as_picture(image, channel_axis), model, edges), labels)
    problem, names, chance = superpixels.problem, superpixels.names, GraphArrays.of(superpixels, saliency).saliency
    graph = nx.Graph(
        labels=superpixels.labels.copy() if labels is None else np.array(labels),
        model=superpixels.evidence.analysis.model,
        superpixels=superpixels,
    )
    nodes = np.column_stack([problem.area, problem.own_gap, chance, superpixels.centroids]).tolist()
    for name, (area, frame, share, *centroid) in zip(names.tolist(), nodes, strict=True):
        graph.add_node(name, area=area, frame=frame, saliency=share, centroid=tuple(centroid))
    borders = np.column_stack([superpixels.border_length, problem.gap]).tolist()
    for i, j, (length, gap) in zip(*names[problem.pairs].tolist(), borders, strict=True):
        graph.add_edge(i, j, length=length, gap=gap)
    return graph


def read_graph(graph: nx.Graph) -> GraphArrays:
    """Check a gap graph, as the user left it."""
    superpixels = getattr(graph, "graph", {}).get("superpixels")
    if not isinstance(superpixels, Superpixels):
        fault = f"is a {type(graph).__name__} that gap_graph did not make; pass what it made, or a copy"
        raise sspx.ArgumentError("graph", fault)
    rows = {name: row for row, name in enumerate(superpixels.names.tolist())}
    if unknown := [node for node in graph if node not in rows]:
        raise sspx.ArgumentError("graph", f"has a node {unknown[0]!r}, which is no superpixel; remove it")
    place = {node: k for k, node in enumerate(graph)}
    pairs = np.array([(place[i], place[j]) for i, j in graph.edges()], np.intp).reshape(-1, 2).T
    area, frame, saliency = (_column(graph.nodes(data=name), name) for name in ("area", "frame", "saliency"))
    problem = Problem(area, frame, pairs, _column(graph.edges(data="gap"), "gap"))
    length = _column(graph.edges(data="length", default=0), "length")
    return GraphArrays(superpixels, np.array([rows[node] for node in graph], np.intp), problem, saliency, length)


def _column(items: Any, name: str) -> np.ndarray:
    items = list(items)
    values = np.array([item[-1] for item in items], float)
    valid = np.isfinite(values) & (values >= 0) & ((values <= 1) | (name != "saliency"))
    if not valid.all():
        *where, value = items[valid.argmin()]
        wanted = "from 0 to 1" if name == "saliency" else "finite and not negative"
        raise sspx.ArgumentError("graph", f"has {name}={value} at {where}; set it to a number that is {wanted}")
    return values


def _scene_with(evidence: Evidence, labels: ArrayLike) -> tuple[Scene, np.ndarray]:
    """The scene at the image's size with the user's superpixels, and their labels."""
    picture, scene = evidence.analysis.picture, evidence.analysis.scene
    rows, names = sspx.as_labels(labels, picture.shape)
    if picture.visible is not None:
        rows, shown = sspx.as_labels(np.where(picture.visible, rows, -1))
        names = names[shown]
    if not 0 < len(names) <= MAX_LABELS:
        problem = f"has {len(names):,} superpixels with labels of 0 or more; pass at least 1 and at most {MAX_LABELS:,}"
        raise sspx.ArgumentError("labels", problem)
    enlarged = scene._replace(
        lab=sspx.to_lab(picture.pixels, channel_axis=-1), edges=sspx.resize(scene.edges, picture.shape)
    )
    return enlarged.relabelled(rows), names
