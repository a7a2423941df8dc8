"""Structure-sensitive superpixels as published (Wang et al. 2013): march, relocate, split, and again."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from sspx.edges.gradient import smooth
from sspx.errors import ArgumentError
from sspx.fronts.growing import initial_centres
from sspx.fronts.marching import Velocity, march
from sspx.geodesic.centres import Moments, measure, snap
from sspx.geodesic.density import density_for
from sspx.geodesic.pairing import pairs_to_merge
from sspx.geodesic.splitting import split, split_scores
from sspx.inputs import gate, pyramid
from sspx.inputs.pyramid import UNLABELLED
from sspx.regions.connectivity import fill_unlabelled
from sspx.regions.merging import relabel
from sspx.regions.scanning import region_graph
from sspx.request import Request
from sspx.summaries import summarise

T_SHIFT = 2.0  # pixels: a centre that moves less is stable (Eq. 24)
_MAX_SPLIT_SHARE = 0.3  # the share of N that may be split off in a round, so that centres settle in between
_COOLDOWN = 5  # rounds for which a merged superpixel may not split


class Round(NamedTuple):
    """The state after one march."""

    labels: np.ndarray  # (H, W) int32
    centres: np.ndarray  # (n, 2), as (row, col)
    frozen: np.ndarray  # (n,) bool: kept from the round before
    energy: float  # Eq. 8

    def __repr__(self) -> str:
        return summarise(self)


@dataclass(frozen=True, kw_only=True)
class GeodesicPaper:
    """The settings of ``method="geodesic-paper"``. Pass an instance as `method` to change them.

    Parameters
    ----------
    seeding : "density" or "lattice"
        Where the first centres go (section 3.3.1).
    seed_fraction
        The first centres' share of `n_segments`: by default a third, or all of them with `merging`.
    merging
        Use the splitting-merging scheme (section 4.1).
    freezing
        Leave settled superpixels out of later marches (section 4.3).
    max_rounds, tolerance
        Stop after so many rounds, or when the energy changes by less than this share (section 3.3.2). Either way
        the count is reached first.
    on_round
        Called with a `Round` of labels, centres, frozen flags and energy after each march.

    Examples
    --------
    >>> from sspx import segment
    >>> rounds = []
    >>> labels = segment(np.eye(30), 9, method=GeodesicPaper(on_round=rounds.append))
    >>> len(rounds[0].centres), len(rounds[-1].centres)
    (3, 9)
    """

    seeding: Literal["density", "lattice"] = "density"
    seed_fraction: float | None = None
    merging: bool = False
    freezing: bool = True
    max_rounds: int = 30
    tolerance: float = 0.005
    on_round: Callable[[Round], object] | None = None

    def __post_init__(self) -> None:
        gate.as_count(self.max_rounds, "max_rounds")
        if self.seeding not in ("density", "lattice"):
            raise ArgumentError("seeding", f"must be 'density' or 'lattice', got {self.seeding!r}")
        if self.seed_fraction is not None and not 0 < self.seed_fraction <= 1:
            raise ArgumentError("seed_fraction", f"must be above 0 and at most 1, got {self.seed_fraction!r}")
        if not self.tolerance >= 0:
            raise ArgumentError("tolerance", f"must be a number from 0 up, got {self.tolerance!r}")


class _Centres(NamedTuple):
    pixel: np.ndarray  # (n, 2) int64
    frozen: np.ndarray  # (n,) bool
    cooldown: np.ndarray  # (n,) rounds until it may split


def geodesic_paper(request: Request, settings: GeodesicPaper) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    density = density_for(request)
    pixels = _starting_centres(request, density, settings)
    centres = _Centres(pixels, np.zeros(len(pixels), bool), np.zeros(len(pixels), int))
    labels = pyramid.blank_labels(request.level)
    total = density.sum(dtype=float, where=True if request.level.mask is None else request.level.mask)
    density, distance, energy = np.pad(density, 1), np.ones(labels.shape, np.float32), np.inf
    for n_rounds in count(1):
        centres = _march(request, density, total, centres, labels, distance)
        moments = measure(labels, distance, density, centres.pixel)
        if settings.on_round:
            settings.on_round(Round(labels[1:-1, 1:-1].copy(), centres.pixel, centres.frozen, moments.energy))
        settled = abs(energy - moments.energy) <= settings.tolerance * moments.energy
        if len(centres.pixel) >= request.n_segments and (settled or n_rounds >= settings.max_rounds):
            break
        centres = _update_centres(request, settings, n_rounds, labels, distance, centres, moments)
        energy = moments.energy
    return labels, len(centres.pixel)


def _starting_centres(request: Request, density: np.ndarray, settings: GeodesicPaper) -> np.ndarray:
    level, fraction = request.level, settings.seed_fraction or (1 if settings.merging else 1 / 3)
    wanted = max(1, round(fraction * request.n_segments)) if request.seeds is None else 1
    mass = np.ones_like(density)
    if settings.seeding == "density":  # Eq. 22, with λ = 1
        mass = smooth(density + density.mean(), 2 * np.sqrt(level.area / wanted))
    pixels = initial_centres(request._replace(importance=None), level, mass, wanted)
    return pixels if request.seeds is not None else _off_edges(pixels, density, level.mask)


def _off_edges(pixels: np.ndarray, density: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Move each seed to the lowest density among its neighbours, unless two would then meet."""
    steps = np.array([(0, 0), *((down, across) for down in (-1, 0, 1) for across in (-1, 0, 1))])
    options = np.clip(pixels[:, None] + steps, 0, np.array(density.shape) - 1)
    where = options[..., 0], options[..., 1]
    cost = np.where(True if mask is None else mask[where], density[where], np.inf)
    moved = options[np.arange(len(pixels)), cost.argmin(1)]
    return moved if len(np.unique(moved, axis=0)) == len(moved) else pixels


def _march(
    request: Request, density: np.ndarray, total: float, centres: _Centres, labels: np.ndarray, distance: np.ndarray
) -> _Centres:
    """Section 3.1: grow every superpixel that is not frozen. An island of the mask gets a centre if it has none."""
    level = request.level
    relabel(labels, np.where(centres.frozen, np.arange(len(centres.frozen)), UNLABELLED).astype(np.int32))
    velocity = Velocity(mean_area=total / request.n_segments, alpha=np.sqrt(level.area / len(centres.pixel)))
    march(level, density, centres.pixel, labels, velocity, distances=distance)
    if extra := fill_unlabelled(labels, len(centres.pixel), islands=True) - len(centres.pixel):
        pixels = snap(labels, np.pad(centres.pixel, ((0, extra), (0, 0))).astype(float))
        return _Centres(pixels, np.pad(centres.frozen, (0, extra)), np.pad(centres.cooldown, (0, extra)))
    return centres


def _update_centres(
    request: Request,
    settings: GeodesicPaper,
    n_rounds: int,
    labels: np.ndarray,
    distance: np.ndarray,
    centres: _Centres,
    moments: Moments,
) -> _Centres:
    """Sections 3.2 and 4: choose merges and splits, move the centres, and freeze those whose neighbours are stable."""
    n, last = request.n_segments, n_rounds + 1 >= settings.max_rounds
    graph = region_graph(request.level.planes, labels, len(centres.pixel), None)
    stable = np.linalg.norm(moments.centre - centres.pixel, axis=1) <= T_SHIFT
    pairs = pairs_to_merge(graph, moments, stable, n) if settings.merging and not last else np.empty((0, 2), int)
    absorbing, absorbed = pairs.T

    score, wanted = split_scores(moments, graph.regions, n)
    score[pairs.ravel()] = -np.inf
    missing = n - len(stable) + len(pairs)
    quota = missing if last else min(missing, int(np.ceil(_MAX_SPLIT_SHARE * n)))
    # The count must be met, so where too few meet a criterion the next best are split as well.
    ranked = np.lexsort((-score, ~wanted, centres.cooldown > 0, np.isinf(score)))[: max(quota, 0)]
    chosen = ranked[np.isfinite(score[ranked])]

    points = moments.centre.copy()
    points[chosen], new_points = split(labels, distance, centres.pixel, moments, chosen)
    weights = moments.mass[pairs, None] + 1e-30
    points[absorbing] = (weights * points[pairs]).sum(1) / weights.sum(1)  # Eq. 26

    changing = ~stable
    changing[chosen] = changing[pairs.ravel()] = True
    frozen = ~changing & settings.freezing
    frozen[graph.pairs[changing[graph.pairs].any(1)]] = False
    points[frozen] = centres.pixel[frozen]
    cooldown = np.maximum(centres.cooldown - 1, 0)
    cooldown[absorbing] = _COOLDOWN

    kept = np.ones(len(points) + len(new_points), bool)
    kept[absorbed] = False
    mapping = np.cumsum(kept, dtype=np.int32) - 1
    mapping[absorbed] = mapping[absorbing]
    relabel(labels, mapping)
    frozen, cooldown = (np.pad(values, (0, len(new_points)))[kept] for values in (frozen, cooldown))
    return _Centres(snap(labels, np.concatenate([points, new_points])[kept]), frozen, cooldown)
