"""Structure-sensitive superpixels as published (Wang et al. 2013): march, relocate, split, and again."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from sspx.edges.gradient import smooth
from sspx.errors import ArgumentError
from sspx.fronts.marching import Velocity, march
from sspx.fronts.start import first_centres
from sspx.geodesic.centres import Moments, measure, snap
from sspx.geodesic.density import density_for
from sspx.geodesic.pairing import pairs_to_merge
from sspx.geodesic.splitting import split, urge_to_split
from sspx.inputs import gate, pyramid
from sspx.inputs.pyramid import UNLABELLED
from sspx.regions.connectivity import claim_strays
from sspx.regions.merging import rename
from sspx.regions.tally import tally
from sspx.request import Request

T_SHIFT = 2.0  # pixels: a centre that moves less is stable (Eq. 24)
_GROWTH = 0.3  # the share of N that may be split off in a round, so that centres settle in between
_REST = 5  # rounds for which a merged superpixel may not split


class Round(NamedTuple):
    """The state after one march."""

    labels: np.ndarray  # (H, W) int32
    centres: np.ndarray  # (n, 2), as (row, col)
    frozen: np.ndarray  # (n,) bool: kept from the round before
    energy: float  # Eq. 8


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
    rest: np.ndarray  # (n,) rounds until it may split


def geodesic_paper(request: Request, settings: GeodesicPaper) -> tuple[np.ndarray, int]:
    """Bordered labels and their count."""
    density = density_for(request)
    pixels = _first_centres(request, density, settings)
    centres = _Centres(pixels, np.zeros(len(pixels), bool), np.zeros(len(pixels), int))
    labels, density = pyramid.blank_labels(request.level), np.pad(density, 1)
    distance, energy = np.zeros_like(density), np.inf
    for done in count(1):
        centres = _march(request, density, centres, labels, distance)
        moments = measure(labels, distance, density, centres.pixel)
        if settings.on_round:
            settings.on_round(Round(labels[1:-1, 1:-1].copy(), centres.pixel, centres.frozen, moments.energy))
        settled = abs(energy - moments.energy) <= settings.tolerance * moments.energy
        if len(centres.pixel) >= request.n_segments and (settled or done >= settings.max_rounds):
            break
        centres = _refine(request, settings, done, labels, distance, centres, moments)
        energy = moments.energy
    return labels, len(centres.pixel)


def _first_centres(request: Request, density: np.ndarray, settings: GeodesicPaper) -> np.ndarray:
    level, fraction = request.level, settings.seed_fraction or (1 if settings.merging else 1 / 3)
    wanted = max(1, round(fraction * request.n_segments)) if request.seeds is None else 1
    mass = np.ones_like(density)
    if settings.seeding == "density":  # Eq. 22, with λ = 1
        mass = smooth(density + density.mean(), 2 * np.sqrt(level.area / wanted))
    pixels = first_centres(request._replace(importance=None), level, mass, wanted)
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
    request: Request, density: np.ndarray, centres: _Centres, labels: np.ndarray, distance: np.ndarray
) -> _Centres:
    """Section 3.1: grow every superpixel that is not frozen. An island of the mask gets a centre if it has none."""
    level, names = request.level, np.flatnonzero(~centres.frozen).astype(np.int32)
    rename(labels, np.where(centres.frozen, np.arange(len(centres.frozen)), UNLABELLED).astype(np.int32))
    released = labels == UNLABELLED
    total = density[1:-1, 1:-1].sum(dtype=float, where=True if level.mask is None else level.mask)
    velocity = Velocity(mean_area=total / request.n_segments, alpha=np.sqrt(level.area / len(centres.pixel)))
    np.copyto(distance, march(level.planes, density, centres.pixel[names], names, labels, velocity), where=released)
    if extra := claim_strays(labels, len(centres.pixel), islands=True) - len(centres.pixel):
        distance[~np.isfinite(distance)] = 1
        pixels = snap(labels, np.pad(centres.pixel, ((0, extra), (0, 0))).astype(float))
        return _Centres(pixels, np.pad(centres.frozen, (0, extra)), np.pad(centres.rest, (0, extra)))
    return centres


def _refine(
    request: Request,
    settings: GeodesicPaper,
    done: int,
    labels: np.ndarray,
    distance: np.ndarray,
    centres: _Centres,
    moments: Moments,
) -> _Centres:
    """Sections 3.2 and 4: choose merges and splits, move the centres, and freeze those with quiet surroundings."""
    n, last = request.n_segments, done + 1 >= settings.max_rounds
    graph = tally(request.level.planes[:, 1:-1, 1:-1], labels, len(centres.pixel), None)
    stable = np.linalg.norm(moments.centre - centres.pixel, axis=1) <= T_SHIFT
    pairs = pairs_to_merge(graph, moments, stable, n) if settings.merging and not last else np.empty((0, 2), int)
    keep, gone = pairs.T

    score, wanted = urge_to_split(moments, graph.regions, n)
    score[pairs.ravel()] = -np.inf
    missing = n - len(stable) + len(pairs)
    quota = missing if last else min(missing, int(np.ceil(_GROWTH * n)))
    # The count must be met, so where too few meet a criterion the next best are split as well.
    ranked = np.lexsort((-score, ~wanted, centres.rest > 0, np.isinf(score)))[: max(quota, 0)]
    chosen = ranked[np.isfinite(score[ranked])]

    points = moments.centre.copy()
    points[chosen], born = split(labels, distance, centres.pixel, moments, chosen)
    weights = moments.mass[pairs, None] + 1e-30
    points[keep] = (weights * points[pairs]).sum(1) / weights.sum(1)  # Eq. 26

    restless = ~stable
    restless[chosen] = restless[pairs.ravel()] = True
    frozen = ~restless & settings.freezing
    frozen[graph.pairs[restless[graph.pairs].any(1)]] = False
    points[frozen] = centres.pixel[frozen]
    rest = np.maximum(centres.rest - 1, 0)
    rest[keep] = _REST

    alive = np.ones(len(points) + len(born), bool)
    alive[gone] = False
    renamed = np.cumsum(alive, dtype=np.int32) - 1
    renamed[gone] = renamed[keep]
    rename(labels, renamed)
    frozen, rest = (np.pad(values, (0, len(born)))[alive] for values in (frozen, rest))
    return _Centres(snap(labels, np.concatenate([points, born])[alive]), frozen, rest)
