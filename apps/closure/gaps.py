"""The gap graph: superpixels, and the length of each border that no image edge supports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

import sspx
from sspx.apps import saliency as salient
from sspx.apps.closure.cuts import Problem
from sspx.apps.closure.refinement import as_guide

if TYPE_CHECKING:
    import networkx as nx

MAX_LABELS = 20_000  # beyond this the cuts take many seconds, and a figure gains nothing
GAP_POWER = 3  # a border is a gap to the extent (1 − separation)^3; higher powers trust faint edges more


@dataclass(frozen=True, eq=False)
class Source:
    """What a gap graph remembers of its image, so that it can be solved again without it."""

    guide: np.ndarray  # (H, W, C) uint8
    labels: np.ndarray  # the row of each pixel's node, or −1; at the image's size or at the working size
    rows: dict[int, int]  # of each node
    scene: salient.Scene
    cues: salient.Cues
    overlap: Any  # (rows, the scene's superpixels): the share of one that lies in the other
    estimate: np.ndarray  # the saliency that the object network gave each row

    def readings(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """The object network's readings, (readings, rows), given boolean hints for the rows.

        The last one supposes that the subject keeps clear of the frame, which finds the watch on an arm.
        """
        inside, outside = (self.overlap.T @ hinted > 0 for hinted in (inside, outside))
        framed = outside | (self.scene.regions.frame_length > 0)
        usual, clear = (salient.read_subject(self.cues, inside, out & ~inside) for out in (outside, framed))
        return (self.overlap @ np.vstack([usual, clear[0]]).T).T


def gap_graph(
    image: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    edges: str | ArrayLike = "learned",
    saliency: ArrayLike | None = None,
) -> "nx.Graph":
    """The graph that `solve` cuts. Change its numbers, or remove nodes, before you solve it.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    labels : (H, W) integers, optional
        Up to 20,000 superpixels; negative labels join no figure. By default, 256 geodesic superpixels of a copy of the
        image shrunk to at most 80,000 pixels.
    edges
        "learned", "gradient", or your own map of the chance of a boundary.
    saliency : 2-D array, optional
        A map of any size and scale, in place of `sspx.apps.saliency.objects`.

    Returns
    -------
    A networkx graph whose nodes are labels. They have an ``area``, a ``frame`` (their length on the image frame), a
    ``saliency`` from 0 to 1 and a ``centroid``. Edges have a ``length`` and a ``gap``. ``graph.graph["labels"]`` shows
    where each node is, and all lengths and areas are in its pixels.

    Examples
    --------
    >>> image = np.pad(np.ones((20, 20)), 20)
    >>> graph = gap_graph(image, 7 * (image > 0))
    >>> graph.nodes[7]["area"], graph.edges[0, 7]["length"], graph.edges[0, 7]["gap"] < 10
    (400.0, 80.0, True)
    """
    import networkx as nx
    from scipy import sparse

    image = sspx.as_image(image)
    view = scene = salient.survey(image, edges=edges)
    names = np.arange(len(scene.regions.area))
    overlap = sparse.eye_array(len(names), format="csr")
    if labels is not None:
        rows, names = sspx.as_labels(labels, image.shape[:2])
        if len(names) > MAX_LABELS:
            raise ValueError(f"labels has {len(names):,} superpixels; pass at most {MAX_LABELS:,}")
        view = _seen_through(scene, image, rows)
        overlap = _overlap(view, scene)
    cues = salient.measure_cues(scene)
    estimate = overlap @ salient.read_subject(cues)[0]
    chance = estimate
    if saliency is not None and (given := sspx.as_map(saliency, view.labels.shape, "saliency")).any():
        chance = sspx.pool(given, view.labels).ravel()

    regions = view.regions
    source = Source(
        as_guide(image), view.labels, {n: r for r, n in enumerate(names.tolist())}, scene, cues, overlap, estimate
    )
    graph = nx.Graph(labels=view.labels if labels is None else np.array(labels), source=source)
    nodes = np.column_stack([regions.area, regions.frame_length, chance, regions.centroid]).tolist()
    for name, (area, frame, share, *centroid) in zip(source.rows, nodes, strict=True):
        graph.add_node(name, area=area, frame=frame, saliency=share, centroid=tuple(centroid))
    gaps = regions.border_length * (1 - salient.separation(view)) ** GAP_POWER
    for i, j, length, gap in zip(*names[regions.edge_index].tolist(), regions.border_length, gaps, strict=True):
        graph.add_edge(i, j, length=float(length), gap=float(gap))
    return graph


def source_of(graph: "nx.Graph") -> Source:
    """What `gap_graph` left on a graph."""
    source = getattr(graph, "graph", {}).get("source")
    if not isinstance(source, Source):
        raise ValueError(f"graph is a {type(graph).__name__} that gap_graph did not make; pass what it made, or a copy")
    return source


def read_graph(graph: "nx.Graph") -> tuple[Problem, np.ndarray, np.ndarray]:
    """A gap graph as arrays: the published problem, each node's row in the source, and its saliency."""
    source = source_of(graph)
    if strangers := [node for node in graph if node not in source.rows]:
        raise ValueError(f"graph has a node {strangers[0]!r}, which is no superpixel; remove it")
    place = {node: k for k, node in enumerate(graph)}
    pairs = np.array([(place[i], place[j]) for i, j in graph.edges()], np.intp).reshape(-1, 2).T
    area, frame, saliency = (_column(graph.nodes(data=name), name) for name in ("area", "frame", "saliency"))
    problem = Problem(area, frame, pairs, _column(graph.edges(data="gap"), "gap"))
    return problem, np.array([source.rows[node] for node in graph], np.intp), saliency


def _column(items: Any, name: str) -> np.ndarray:
    items = list(items)
    values = np.array([item[-1] for item in items], float)
    valid = np.isfinite(values) & (values >= 0) & ((values <= 1) | (name != "saliency"))
    if not valid.all():
        *where, value = items[valid.argmin()]
        wanted = "from 0 to 1" if name == "saliency" else "finite and not negative"
        raise ValueError(f"graph has {name}={value} at {where}; set it to a number that is {wanted}")
    return values


def _seen_through(scene: salient.Scene, image: np.ndarray, rows: np.ndarray) -> salient.Scene:
    """The scene at the image's size, with the user's superpixels."""
    if rows.max() < 0:
        raise ValueError("labels are all negative; give the pixels that may be in a figure labels of 0 or more")
    lab, edges = sspx.to_lab(image), salient.resize(scene.edges, image.shape)
    return salient.Scene(lab, edges, rows, sspx.measure_regions(lab, rows, edges=edges), scene.edge_kind)


def _overlap(view: salient.Scene, scene: salient.Scene) -> Any:
    from scipy import sparse

    kept = view.labels >= 0
    pairs = view.labels[kept], sample(scene.labels, view.labels.shape)[kept]
    counts = sparse.csr_array((np.ones(len(pairs[0])), pairs), (len(view.regions.area), len(scene.regions.area)))
    return (counts / view.regions.area[:, None]).tocsr()


def sample(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Labels at another size: each new pixel takes the label under its centre."""
    rows, cols = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(labels.shape, shape, strict=False))
    return labels[rows][:, cols]
