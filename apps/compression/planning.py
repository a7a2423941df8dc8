"""The encoder's strategy: at what size to code a picture, which recipes to try, and when to stop."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.container import MAX_SHRINK, Header
from sspx.apps.compression.lossy import LossyEncoder, Recipe, Trial
from sspx.apps.compression.planes import reduce, to_planes
from sspx.apps.compression.prices import Forecast, Target, approach, cost_at, search


class Effort(NamedTuple):
    """What one value of `effort` buys."""

    is_coarse: bool  # whether the outlines of photographs always run on cells of 2 x 2
    care: int  # 0 to 2: how often borders slide, and how many directions blocks try
    thrifts: tuple[float, ...]  # recipes to try on a photograph, as multiples of the usual thrift
    tolerance: float  # how much of a budget may go unused
    patience: int  # trials spent on getting within that


EFFORTS = (
    Effort(True, 0, (1,), 0.08, 3),
    Effort(True, 1, (1,), 0.05, 4),
    Effort(False, 1, (1,), 0.04, 4),
    Effort(False, 2, (0.7, 1.4, 1), 0.015, 8),
    Effort(False, 2, (0.5, 3, 2, 0.7, 1.4, 0.85, 1.2, 1), 0.005, 14),
)
NO_OUTLINES = Recipe(4, math.inf)
_CHEAP_PRICE = 200  # below this, a photograph gains little from outlines
_NEARBY = 0.6  # the logarithm of how far apart two prices can be for files to be compared
_SOFTNESS = {1: 7, 2: 3}  # of a photograph's edges, by cell
_TRIALS_AT_HALF_WAY = 3
_SPARSEST = 0.03  # bits per coded pixel; a photograph with fewer is coded at a smaller size
_SHORTEST_SHRUNK_SIDE = 64
_LARGE = 3_000_000  # pixels from which a photograph's cells are 2 wide: its edges are soft, and time matters
_FLAT_SHARE = 0.55  # of pixels on a straight ramp with their neighbours; a photograph has fewer, or few sharp edges
_FLAT_THRIFTS = (1.6, 1, 3, 6, 0.7)
_PHOTO_SUPERPIXEL, _FLAT_SUPERPIXEL = 60, 8  # areas; smaller finds thinner things, and takes longer


def is_flat(image: np.ndarray, header: Header) -> bool:
    """Whether a picture looks like a depth map, a drawing or a screenshot, judging by up to 200 rows."""
    rows = image[:: len(image) // 200 + 1, :, : header.n_colours].astype(np.int32)
    bends = np.abs(np.diff(rows, 2, axis=1)).max(2) * 255 // header.peak
    smooth, gentle, sharp = np.histogram(bends, (0, 3, 17, 1000))[0]
    return bool(smooth >= _FLAT_SHARE * bends.size and 2 * sharp >= gentle)


def encode_lossy(
    image: np.ndarray,
    header: Header,
    aim: Target | float,
    regions: np.ndarray | None,
    saliency: np.ndarray | None,
    effort: Effort,
    report: Callable[[float], object],
) -> Trial:
    """The best lossy file found for a target, or the file at a price."""
    flat = is_flat(image, header)
    shrink, price = _choose_shrink(image, header, aim, may_shrink=regions is None and not flat)
    header = replace(header, shrink=shrink)
    encoder = LossyEncoder(
        image, header, regions, saliency, _FLAT_SUPERPIXEL if flat else _PHOTO_SUPERPIXEL, effort.care
    )
    is_large = math.prod(header.coded_shape) > _LARGE
    n_done = 0

    def encode(recipe: Recipe, price: float, base_price: float) -> Trial:
        nonlocal n_done
        report(n_done / (n_done + _TRIALS_AT_HALF_WAY))
        n_done += 1
        return encoder.encode(recipe, price, base_price)

    def recipes_at(price: float) -> list[Recipe]:
        if regions is not None:
            return [Recipe(1, 1)]
        return _flat_recipes(effort, is_large) if flat else _photo_recipes(effort, is_large, price)

    trials = {}
    if isinstance(aim, Target):
        pilot = recipes_at(price)[0]
        price, trial = approach(partial(encode, pilot), aim, price)
        if abs(math.log(price / trial.price)) < _NEARBY:
            trials[pilot] = trial
    trials |= {recipe: encode(recipe, price, price) for recipe in recipes_at(price) if recipe not in trials}
    recipe = min(trials, key=lambda recipe: cost_at(price, trials[recipe]))
    if not isinstance(aim, Target):
        return trials[recipe]
    tolerance = effort.tolerance * (1 if aim.is_size else 0.5)
    return search(
        partial(encode, recipe), aim, trials[recipe], tolerance, effort.patience * (2 if flat and not is_large else 1)
    )


def _flat_recipes(effort: Effort, is_large: bool) -> list[Recipe]:
    return [Recipe(1, thrift) for thrift in _FLAT_THRIFTS[: 1 if is_large else 2 + 2 * effort.care]] + [NO_OUTLINES]


def _photo_recipes(effort: Effort, is_large: bool, price: float) -> list[Recipe]:
    """What is worth trying, the quickest first."""
    coarse, fine = (
        [Recipe(cell, share, _SOFTNESS[cell], is_photo=True) for share in effort.thrifts] for cell in (2, 1)
    )
    is_thorough = len(effort.thrifts) > 1
    if effort.is_coarse or is_large:
        return [NO_OUTLINES, *coarse] if is_thorough else [NO_OUTLINES] if price < _CHEAP_PRICE else coarse
    if is_thorough:
        return [NO_OUTLINES, *coarse, *fine]
    return [NO_OUTLINES, *fine] if price < _CHEAP_PRICE else coarse + fine


def _choose_shrink(image: np.ndarray, header: Header, aim: Target | float, may_shrink: bool) -> tuple[int, float]:
    """By how much to shrink the picture, and the first price to try. Only a tight budget gives up resolution."""
    if not isinstance(aim, Target):
        return 1, aim
    planes = to_planes(image[..., : header.n_colours], header.peak)
    price = Forecast(planes).price_for(aim)
    if not (may_shrink and aim.is_size and price > _CHEAP_PRICE):
        return 1, price
    wanted = math.sqrt(_SPARSEST * planes[0].size / (8 * aim.limit))
    shrink = max(int(min(wanted, MAX_SHRINK, min(planes.shape[1:]) / _SHORTEST_SHRUNK_SIDE)), 1)
    return shrink, price if shrink == 1 else Forecast(reduce(planes, shrink)).price_for(aim)
