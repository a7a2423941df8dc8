"""Making a lossy file at a given lambda."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.encoder.encodings import Encoding
from sspx.apps.compression.encoder.planes import downsample_sharpened, pad_to, replicate, to_planes
from sspx.apps.compression.encoder.quantisation import aq_map_from_saliency, step_to_qp
from sspx.apps.compression.encoder.regions.layer import write_region_layer
from sspx.apps.compression.encoder.regions.merging import STEP_SQUARED_PER_LAMBDA
from sspx.apps.compression.encoder.regions.search import PartitionSearch
from sspx.apps.compression.encoder.residual.layer import write_residual
from sspx.apps.compression.encoder.residual.partition import choose_splits
from sspx.apps.compression.encoder.samples.writing import write_samples
from sspx.apps.compression.encoder.writer import Writer, finish, fork, open_writer
from sspx.apps.compression.format.header import Header, Method
from sspx.apps.compression.format.lossy import pack_lossy
from sspx.apps.compression.format.quantisation import AQ_PEAK
from sspx.apps.compression.format.regions.layer import RegionLayer, paint_region_layer
from sspx.apps.compression.format.residual.setup import padded_shape, residual_setup, unit_steps
from sspx.apps.compression.format.residual.transform import MIN_SIDE
from sspx.apps.compression.format.restoration.inputs import SideInformation, side_information
from sspx.apps.compression.format.restoration.network import restore

_LAMBDA_PER_SQUARED_STEP = 0.125  # of the residual; lower makes the step coarser and the rounding gentler
_QUADRATICS_LAMBDA_SCALE = 0.6  # quadratics are quantised for this multiple of the outlines' lambda
_SMALLEST_SUPERPIXEL = 8  # in cells; below this a quadratic fits anything
_PHOTO_LAMBDA_SCALE = 195  # over the square root of lambda
_MAX_CACHED_CORRECTION = 10_000_000  # samples; for a larger picture the last correction is not worth its memory


class RegionSettings(NamedTuple):
    """One way to divide a picture between the region layer and the residual."""

    cell: int
    lambda_scale: float  # outlines are chosen at this multiple of lambda; infinity gives none
    softness: int | None = None  # None chooses the one with the least distortion
    is_photo: bool = False

    def outline_lambda(self, rd_lambda: float) -> float:
        """At high rates a photograph's residual does well, so its outlines get a larger multiple still."""
        if self.lambda_scale == np.inf:
            return rd_lambda
        photo_scale = float(np.clip(_PHOTO_LAMBDA_SCALE / rd_lambda**0.5, 3, 64)) if self.is_photo else 1
        return rd_lambda * self.lambda_scale * photo_scale


class _BaseLayer(NamedTuple):
    """A file up to its residual, and the residual's block partitions."""

    settings: RegionSettings
    rd_lambda: float
    header: Header
    writer: Writer
    layer: RegionLayer
    error: np.ndarray  # the planes minus the region layer, padded
    splits: tuple[np.ndarray, ...]


class LossyEncoder:
    """Makes files of one picture, reusing what it can from one to the next."""

    def __init__(
        self,
        image: np.ndarray,
        header: Header,
        regions: np.ndarray | None,
        saliency: np.ndarray | None,
        superpixel_area: float,
        search_level: int,
    ) -> None:
        self.image, self.regions, self.superpixel_area, self.search_level = (
            image,
            regions,
            superpixel_area,
            search_level,
        )
        self.header = replace(header, has_aq_map=saliency is not None)
        self.planes = downsample_sharpened(to_planes(image[..., : header.n_planes], header.peak), header.downscale)
        self.aq_map = self.weights = None
        if saliency is not None:
            self.aq_map, self.weights = aq_map_from_saliency(saliency, header)
        self.searches: dict[int, PartitionSearch] = {}  # by cell
        self.base: _BaseLayer | None = None
        self.last_correction: np.ndarray | None = None

    def encode(self, settings: RegionSettings, rd_lambda: float, base_lambda: float) -> Encoding:
        """Make a file from the base layer for `base_lambda`, with a residual at `rd_lambda` if that lowers the cost."""
        base = self._base_layer(settings, base_lambda)
        header = replace(base.header, method=Method.RESIDUAL, residual_qp=_residual_qp(rd_lambda))
        # The residual need not supply what the restoration filter added last time, as it will add much the same again.
        source = base.error
        if self.last_correction is not None:
            source = source - pad_to(self.last_correction, padded_shape(header.coded_shape))
        self.last_correction = None
        writer, setup = fork(base.writer), residual_setup(header, self.aq_map, base.layer)
        residual = write_residual(writer, setup, source, base.splits, rd_lambda, is_fast=not self.search_level)
        del source, setup
        error = base.error[:, : self.planes.shape[1], : self.planes.shape[2]]
        saved = self._weighted_distortion(error) - self._weighted_distortion(error, residual.planes)
        residual_bits = writer.coder.bits - base.writer.coder.bits + 8
        if saved <= rd_lambda * residual_bits:
            header, writer, residual_bits = base.header, base.writer, 0
        planes = self.planes - error
        if residual_bits:
            planes += residual.planes
        side = side_information(header, base.layer, residual if residual_bits else None)
        del residual
        strength = self._restore(planes, side)
        data = pack_lossy(replace(header, strength=strength), finish(writer))
        rd_cost = self._weighted_distortion(self.planes, planes) + rd_lambda * 8 * len(data)
        planes -= self.planes
        distortion = float(np.vdot(planes, planes))
        return Encoding(data, distortion, rd_cost, rd_lambda, base_lambda, residual_bits / (8 * len(data)))

    def _base_layer(self, settings: RegionSettings, rd_lambda: float) -> _BaseLayer:
        if self.base and (self.base.settings, self.base.rd_lambda) == (settings, rd_lambda):
            return self.base
        self.base = self.last_correction = None  # frees their planes first
        outline_lambda = settings.outline_lambda(rd_lambda)
        regions, softness, grid = self._partition(settings, outline_lambda)
        region_qp = step_to_qp((STEP_SQUARED_PER_LAMBDA * _QUADRATICS_LAMBDA_SCALE * outline_lambda) ** 0.5)
        header = replace(self.header, cell=settings.cell, softness=softness, region_qp=region_qp)
        shape, padded = header.coded_shape, padded_shape(header.coded_shape)
        writer = open_writer(header.n_planes * math.prod(padded))
        if self.aq_map is not None:
            write_samples(writer, self.aq_map[..., None], AQ_PEAK, 0)
        layer = write_region_layer(writer, header, self.aq_map, regions, grid)
        del grid
        error = paint_region_layer(header, layer)
        error = pad_to(np.subtract(self.planes, error, out=error), padded)
        steps = replicate(unit_steps(shape, _residual_qp(rd_lambda), self.aq_map), MIN_SIDE, padded)
        luma_and_chroma = (error[:1], 4), (error[1:], 8)  # each with the smallest side to try
        splits = tuple(choose_splits(part / steps, shape, smallest) for part, smallest in luma_and_chroma if len(part))
        self.base = _BaseLayer(settings, rd_lambda, header, writer, layer, error, splits)
        return self.base

    def _partition(self, settings: RegionSettings, outline_lambda: float) -> tuple[np.ndarray, int, np.ndarray]:
        """The regions, the softness, and the grid to which the quadratics are fitted."""
        if settings.cell not in self.searches:
            area = max(self.superpixel_area / settings.cell**2, _SMALLEST_SUPERPIXEL)
            self.searches[settings.cell] = PartitionSearch(
                self.planes, self.weights, settings.cell, area, self.search_level
            )
        search = self.searches[settings.cell]
        if settings.lambda_scale == np.inf:
            return np.zeros(search.grid.shape[1:], np.int32), 0, search.grid
        regions = search.partition(outline_lambda) if self.regions is None else self.regions
        return search.soften(regions, outline_lambda, settings.softness, self.regions is not None)

    def _restore(self, planes: np.ndarray, side: SideInformation) -> int:
        """Restore `planes` in place at the least-squares strength, and return that."""
        correction = np.zeros_like(planes)
        restore(planes, side, 1.0, correction)
        product = sum(
            np.vdot(part, source - plane) for part, source, plane in zip(correction, self.planes, planes, strict=True)
        )
        strength = int(np.clip(np.rint(8 * product / (np.vdot(correction, correction) + 1e-9)), 0, 15))
        correction *= np.float32(strength / 8)
        planes += correction
        if self.search_level and correction.size < _MAX_CACHED_CORRECTION:
            self.last_correction = correction.astype(np.float16)
        return strength

    def _weighted_distortion(self, planes: np.ndarray, others: np.ndarray | None = None) -> float:
        total = 0.0
        for index, plane in enumerate(planes):
            error = plane if others is None else plane - others[index]
            total += float(np.vdot(error, error if self.weights is None else error * self.weights))
        return total


def _residual_qp(rd_lambda: float) -> int:
    return step_to_qp((rd_lambda / _LAMBDA_PER_SQUARED_STEP) ** 0.5)
