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
from sspx.apps.compression.prices import Forecast, Target, search


class Effort(NamedTuple):
    """What one value of `effort` buys."""

    cell: int  # for photographs
    care: int  # 0 to 3: how often borders slide, and how many directions blocks try
    thrifts: tuple[float, ...]  # recipes to try on a photograph, as multiples of the usual thrift
    tolerance: float  # how much of a budget may go unused
    patience: int  # trials spent on getting within that


EFFORTS = (
    Effort(2, 0, (1,), 0.08, 3),
    Effort(2, 1, (1,), 0.04, 4),
    Effort(1, 1, (1,), 0.04, 5),
    Effort(1, 2, (0.6, 1, 2, math.inf), 0.015, 8),
    Effort(1, 3, (0.4, 0.6, 0.8, 1, 1.4, 2, 4, math.inf), 0.005, 12),
)
_SPARSEST = 0.03  # bits per coded pixel; a photograph with fewer is coded at a smaller size
_LARGE = 3_000_000  # pixels from which a photograph's cells are 2 wide: its edges are soft, and time matters
_FLAT_SHARE = 0.75  # of pixels that continue their neighbours exactly, from which a picture is not a photograph
_FLAT_THRIFTS = (1, 2, 4)
_PHOTO_SUPERPIXEL, _FLAT_SUPERPIXEL = 40, 8  # areas; smaller finds thinner things, and takes longer


def is_flat(image: np.ndarray, header: Header) -> bool:
    """Whether a picture looks like a depth map, a drawing or a screenshot, judging by up to 200 rows."""
    rows = image[:: len(image) // 200 + 1, :, : header.n_colours].astype(np.int32)
    bends = np.abs(np.diff(rows, 2, axis=1)).max(2) * 255 // header.peak
    return bool(bends.size == 0 or (bends == 0).mean() > _FLAT_SHARE)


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
    encoder = LossyEncoder(image, header, regions, saliency, _FLAT_SUPERPIXEL if flat else _PHOTO_SUPERPIXEL, effort.care)
    if regions is not None:
        recipes = [Recipe(1, 1)]
    elif flat:
        recipes = [Recipe(1, thrift) for thrift in (_FLAT_THRIFTS if effort.care else (2,))] + [Recipe(4, math.inf)]
    else:
        cell = 2 if math.prod(header.coded_shape) > _LARGE else effort.cell
        recipes = [Recipe(cell if thrift < math.inf else 4, thrift * usual_thrift(price)) for thrift in effort.thrifts]
    n_done = 0

    def encode(recipe: Recipe, price: float) -> Trial:
        nonlocal n_done
        report(n_done / (n_done + len(recipes) + 1))
        n_done += 1
        return encoder.encode(recipe, price)

    trials = {recipe: encode(recipe, price) for recipe in recipes}
    recipe = min(trials, key=lambda recipe: trials[recipe].cost)
    if not isinstance(aim, Target):
        return trials[recipe]
    if flat:
        encoder.drift = 1
    return search(partial(encode, recipe), aim, price, trials[recipe], effort.tolerance, effort.patience * (1 + flat))


def usual_thrift(price: float) -> float:
    """Where bits are cheap the residual does well, and only the strongest outlines are worth drawing."""
    return float(np.clip(5 * (1500 / price) ** 0.5, 3, 64))


def _choose_shrink(image: np.ndarray, header: Header, aim: Target | float, may_shrink: bool) -> tuple[int, float]:
    """By how much to shrink the picture, and the first price to try on what is left."""
    planes = to_planes(image[..., : header.n_colours], header.peak)
    forecast = Forecast(planes)
    price = forecast.price_for(aim) if isinstance(aim, Target) else aim
    is_size = isinstance(aim, Target) and aim.is_size
    n_bytes = aim.limit if isinstance(aim, Target) and is_size else forecast.size(price)
    shrink = int(min(math.sqrt(_SPARSEST * planes[0].size / (8 * n_bytes + 1)), MAX_SHRINK, max(min(planes.shape[1:]) // 64, 1)))
    if not may_shrink or shrink < 2:
        return 1, price
    small = reduce(planes, shrink)
    if is_size:
        return shrink, Forecast(small).price_for(Target(True, n_bytes))
    lost = (planes.var((1, 2), np.float64) - small.var((1, 2), np.float64)).sum() * planes[0].size
    return (shrink, price / shrink**2) if lost < forecast.error(price) / 2 else (1, price)
