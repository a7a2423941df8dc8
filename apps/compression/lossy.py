"""Making a lossy file at a given price, the squared error that one bit is worth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sspx.apps.compression import entropy
from sspx.apps.compression.blocks import padded_shape
from sspx.apps.compression.container import Header, Method, index_of, pack, step_of
from sspx.apps.compression.cosines import SMALLEST
from sspx.apps.compression.cutting import choose_cuts
from sspx.apps.compression.decoder import to_colour
from sspx.apps.compression.drafting import Drafter
from sspx.apps.compression.exact import write_alpha
from sspx.apps.compression.hints import Hints, gather_hints
from sspx.apps.compression.layers import (
    EMPHASIS_SIDE,
    MAX_EMPHASIS,
    Cartoon,
    code_cartoon,
    code_detail,
    code_emphasis,
    paint,
    patch_steps,
)
from sspx.apps.compression.partition import STEP_SQUARED_PER_PRICE
from sspx.apps.compression.planes import enlarge, pad_to, reduce, to_planes
from sspx.apps.compression.residual import Source
from sspx.apps.compression.restoration import restore

_PRICE_PER_SQUARED_STEP = 0.125  # of the residual; lower makes the step coarser and the rounding gentler
_COLOUR_DISCOUNT = 0.6  # quadratics are quantised as if bits were this much cheaper than for outlines
_SMALLEST_SUPERPIXEL = 8  # in cells; below this a quadratic fits anything
_PHOTO_THRIFT = 195  # over the root of the price
_MAX_REMEMBERED = 10_000_000  # samples; for a larger picture the last correction is not worth its memory
_ALPHA_STEP = 0.7  # times the root of the price
_EMPHASIS_LEVELS = 3  # the most salient place counts 2**this times as much as the least


class Recipe(NamedTuple):
    """One way to share a picture between the quadratics and the residual."""

    cell: int
    thrift: float  # outlines are only drawn where they are worth this many times the price; infinity draws none
    softness: int | None = None  # None chooses the one with the least error
    is_photo: bool = False

    def outline_price(self, price: float) -> float:
        """Where bits are cheap a photograph's residual does well, so it gets thriftier still."""
        if self.thrift == np.inf:
            return price
        return price * self.thrift * (float(np.clip(_PHOTO_THRIFT / price**0.5, 3, 64)) if self.is_photo else 1)


class Trial(NamedTuple):
    """A finished file."""

    data: bytes
    error: float  # summed squares, on the scale of 8 bits
    cost: float = np.nan  # weighted error + price * bits
    price: float = np.nan
    base_price: float = np.nan
    residual_share: float = 0.0  # of the bytes


class _Base(NamedTuple):
    """A file up to its residual."""

    recipe: Recipe
    price: float
    header: Header
    stream: entropy.Stream
    cartoon: Cartoon
    rest: np.ndarray  # what the quadratics miss, padded
    cuts: tuple[np.ndarray, ...]


class LossyEncoder:
    """Makes files of one picture, reusing what it can from one to the next."""

    def __init__(
        self,
        image: np.ndarray,
        header: Header,
        regions: np.ndarray | None,
        saliency: np.ndarray | None,
        superpixel_area: float,
        care: int,
    ) -> None:
        self.image, self.regions, self.superpixel_area, self.care = image, regions, superpixel_area, care
        self.header = replace(header, has_emphasis=saliency is not None)
        self.planes = _shrunk(to_planes(image[..., : header.n_colours], header.peak), header.shrink)
        self.emphasis = self.weights = None
        if saliency is not None:
            coarse = reduce(saliency[None], EMPHASIS_SIDE * header.shrink)[0]
            levels = np.ceil(_EMPHASIS_LEVELS * coarse / max(coarse.max(), 1e-9) - 0.3)
            self.emphasis = (MAX_EMPHASIS - _EMPHASIS_LEVELS + levels).astype(np.uint16)
            self.weights = _spread(2 ** (levels - _EMPHASIS_LEVELS), EMPHASIS_SIDE, header.coded_shape)
        self.drafters: dict[int, Drafter] = {}
        self.alphas: dict[int, tuple[bytes, float]] = {}
        self.base: _Base | None = None
        self.last_change: np.ndarray | None = None

    def new_stream(self) -> entropy.Stream:
        """An empty stream with room for any file of this picture."""
        return entropy.writing(
            entropy.room_for(self.header.n_colours * int(np.prod(padded_shape(self.header.coded_shape))))
        )

    def encode(self, recipe: Recipe, price: float, base_price: float) -> Trial:
        """Make a file from the base that suits `base_price`, with a residual at `price` if that pays."""
        base = self._base_for(recipe, base_price)
        header = replace(base.header, method=Method.RESIDUAL, residual_index=_residual_index(price))
        # The residual need not supply what the restoring network added last time, as it will add much the same again.
        wanted = (
            base.rest
            if self.last_change is None
            else base.rest - pad_to(self.last_change, padded_shape(header.coded_shape))
        )
        self.last_change = None
        source = Source(wanted, base.cuts, price / step_of(header.residual_index) ** 2, not self.care)
        stream = entropy.fork(base.stream)
        residual = code_detail(stream, header, self.emphasis, base.cartoon, source)
        del wanted, source
        rest = base.rest[:, : self.planes.shape[1], : self.planes.shape[2]]
        saved = self._weighted_error(rest) - self._weighted_error(rest, residual.planes)
        residual_bits = stream.state["bits"] - base.stream.state["bits"] + 8
        if saved <= price * residual_bits:
            header, stream, residual_bits = base.header, base.stream, 0
        planes = self.planes - rest
        if residual_bits:
            planes += residual.planes
        hints = gather_hints(header, base.cartoon, residual if residual_bits else None)
        del residual
        strength, planes = self._restore(planes, hints)
        alpha_steps, alpha, alpha_error = self._alpha(price)
        header = replace(header, strength=strength, alpha_steps=alpha_steps)
        data = pack(header, entropy.finish(stream), alpha)
        cost = self._weighted_error(self.planes, planes) + price * 8 * len(data)
        error = self._error(to_colour(header, planes), self.image[..., : header.n_colours]) + alpha_error
        return Trial(data, error, cost, price, base_price, residual_bits / (8 * len(data)))

    def _base_for(self, recipe: Recipe, price: float) -> _Base:
        if self.base and (self.base.recipe, self.base.price) == (recipe, price):
            return self.base
        self.base = self.last_change = None  # frees their planes first
        if recipe.cell not in self.drafters:
            area = max(self.superpixel_area / recipe.cell**2, _SMALLEST_SUPERPIXEL)
            self.drafters[recipe.cell] = Drafter(self.planes, self.weights, recipe.cell, area, self.care)
        drafter = self.drafters[recipe.cell]
        outline_price = recipe.outline_price(price)
        if np.isfinite(recipe.thrift):
            regions = drafter.partition(outline_price) if self.regions is None else self.regions
            regions, softness, grid = drafter.soften(regions, outline_price, recipe.softness, self.regions is not None)
        else:
            regions, softness, grid = np.zeros(drafter.grid.shape[1:], np.int32), 0, drafter.grid
        region_index = index_of((STEP_SQUARED_PER_PRICE * _COLOUR_DISCOUNT * outline_price) ** 0.5)
        header = replace(self.header, cell=recipe.cell, softness=softness, region_index=region_index)
        stream = self.new_stream()
        code_emphasis(stream, header, self.emphasis)
        cartoon = code_cartoon(stream, header, self.emphasis, regions, grid)
        del grid
        rest = paint(header, cartoon)
        rest = pad_to(np.subtract(self.planes, rest, out=rest), padded_shape(header.coded_shape))
        steps = _spread(
            patch_steps(replace(header, residual_index=_residual_index(price)), self.emphasis), SMALLEST, rest.shape[1:]
        )
        cuts = tuple(
            choose_cuts(part / steps, header.coded_shape, smallest)
            for part, smallest in ((rest[:1], 4), (rest[1:], 8))
            if len(part)
        )
        self.base = _Base(recipe, price, header, stream, cartoon, rest, cuts)
        return self.base

    def _restore(self, planes: np.ndarray, hints: Hints) -> tuple[int, np.ndarray]:
        change = np.zeros_like(planes)
        restore(planes, hints, 1.0, change)
        agreement = sum(
            np.vdot(part, target - plane) for part, target, plane in zip(change, self.planes, planes, strict=True)
        )
        strength = int(np.clip(np.rint(8 * agreement / (np.vdot(change, change) + 1e-9)), 0, 15))
        change *= np.float32(strength / 8)
        planes += change
        self.last_change = change.astype(np.float16) if self.care and change.size < _MAX_REMEMBERED else None
        return strength, planes

    def _alpha(self, price: float) -> tuple[int, bytes, float]:
        """Alpha's steps, stream and error. The steps go by quarter octaves, so that a search seldom codes it again."""
        if not self.header.has_alpha:
            return 1, b"", 0.0
        octaves = round(4 * np.log2(255 / (_ALPHA_STEP * price**0.5))) / 4
        steps = int(np.clip(round(2**octaves), 1, self.header.peak))
        if steps not in self.alphas:
            payload, decoded = write_alpha(replace(self.header, alpha_steps=steps), self.image[..., -1])
            self.alphas[steps] = payload, self._error(decoded, self.image[..., -1])
        return steps, *self.alphas[steps]

    def _weighted_error(self, planes: np.ndarray, others: np.ndarray | None = None) -> float:
        total = 0.0
        for channel, plane in enumerate(planes):
            miss = plane if others is None else plane - others[channel]
            total += float(np.vdot(miss, miss if self.weights is None else miss * self.weights))
        return total

    def _error(self, decoded: np.ndarray, original: np.ndarray) -> float:
        return squared_error(decoded, original) * (255 / self.header.peak) ** 2


def squared_error(first: np.ndarray, second: np.ndarray) -> float:
    """The sum of squared differences of two integer images, in little memory."""
    strips = (first[top : top + 64].astype(np.float64) - second[top : top + 64] for top in range(0, len(first), 64))
    return float(sum(np.vdot(strip, strip) for strip in strips))


def _residual_index(price: float) -> int:
    return index_of((price / _PRICE_PER_SQUARED_STEP) ** 0.5)


def _spread(values: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(values.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]])


def _shrunk(planes: np.ndarray, factor: int) -> np.ndarray:
    """Smaller planes, sharpened by what enlarging them will lose."""
    if factor == 1:
        return planes
    small = reduce(planes, factor)
    planes -= enlarge(small, factor, planes.shape[1:], 0)
    return small + reduce(planes, factor)
