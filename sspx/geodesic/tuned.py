"""The default method: march with colour in the velocity, overshoot the count, merge, and refine the borders."""

import numpy as np

from sspx import edges, gate, pyramid
from sspx.edges.gradient import smooth
from sspx.flic.descent import Plan, descend
from sspx.geodesic.marching import Velocity
from sspx.geodesic.start import first_centres, grow
from sspx.regions.merging import colour_cost, merge, rename
from sspx.regions.tally import MASS, tally
from sspx.request import Request

P = dict(work=256, over=6, cell=8, nu=0.5, colour=0.1, floor=0.1, m1=6, t1=10, t1b=5, s1=1, s1b=1, m2=0, t2=30, s2=2)
COST = colour_cost


def fine_graph(request):
    n, workers = request.n_segments, request.workers
    levels = pyramid.build(request.level, max(P["work"] * n, 100_000), workers)
    work = levels[-1]
    strength = edges.detect(work, request.edges, n, workers)
    count = max(n, min(int(max(P["over"] * n,P.get("least",0))), work.area // 4))
    coarse = pyramid.build(work, P["cell"] * count, workers)
    top = coarse[-1]
    coarse_strength = gate.resize(strength, top.shape)
    mass = smooth(coarse_strength, np.sqrt(top.area / count)) + np.float32(P["floor"])
    centres = first_centres(request, top, mass, count)
    count = len(centres)
    labels = grow(top, np.exp(coarse_strength / np.float32(P["nu"])), centres, Velocity(P["colour"]), workers)
    labels = descend(coarse, labels, count, Plan(P["m1"], (P["t1"], P["t1b"]), (P["s1"], P["s1b"])), workers)
    graph = tally(work.planes[:, 1:-1, 1:-1], labels, count, strength, workers=workers)
    if request.importance is not None:
        weight = gate.resize(request.importance, work.shape) ** 1.5
        graph.regions[:, MASS] = np.bincount(np.maximum(labels[1:-1, 1:-1], -1).ravel() + 1, weight.ravel())[1:]
    return levels, labels, graph


def geodesic(request: Request) -> tuple[np.ndarray, int]:
    levels, labels, graph = fine_graph(request)
    graph, renamed = merge(graph, request.n_segments, COST)
    rename(labels, renamed, request.workers)
    count = len(graph.regions)
    return descend(levels, labels, count, Plan(P["m2"], (P["t2"],), (P["s2"],)), request.workers), count
