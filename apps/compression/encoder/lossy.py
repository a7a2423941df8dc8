"""Making a lossy stream at a given lambda."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sspx.apps.compression.encoder.colour import to_planes
from sspx.apps.compression.encoder.distortion import Weighting, distortion, plain_maps
from sspx.apps.compression.encoder.encodings import Encoding
from sspx.apps.compression.encoder.perception import PerceptualModel
from sspx.apps.compression.encoder.planes import pad_to
from sspx.apps.compression.encoder.regions.choice import RegionSettings, write_region_layer
from sspx.apps.compression.encoder.regions.search import PartitionSearch
from sspx.apps.compression.encoder.residual.layer import ResidualPlan, plan_residual, refine_plan, write_residual
from sspx.apps.compression.encoder.strategy import Preset, is_flat
from sspx.apps.compression.encoder.writer import Writer, finish, fork, open_writer
from sspx.apps.compression.format.colour import to_samples
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.regions.layer import RegionLayer, paint_region_layer
from sspx.apps.compression.format.residual.layer import Residual
from sspx.apps.compression.format.residual.setup import padded_shape, residual_setup
from sspx.apps.compression.format.restoration.inputs import side_information
from sspx.apps.compression.format.restoration.network import restore

_PHOTO_SUPERPIXEL, _FLAT_SUPERPIXEL = 60, 8  # areas; smaller finds thinner things, and takes longer
_SMALLEST_SUPERPIXEL = 8  # in cells; below this a quadratic fits anything
_SURELY_WORTH = 4000  # bits; a residual with more is not weighed against having none
_PLAN_REACH = 2  # a large picture keeps its draft's blocks within this factor of lambda, which costs 0.2% of the bytes
_N_BASES_KEPT = 2  # the best so far, and the latest


@dataclass
class _BaseLayer:
    """A stream up to its residual, and the residual's block partitions."""

    rd_lambda: float
    header: LossyHeader
    writer: Writer
    layer: RegionLayer
    error: np.ndarray  # the planes minus the region layer, padded
    plan: ResidualPlan
    rd_cost: float = math.inf
    correction: np.ndarray | None = None  # what the restoration filter added last time


class LossyEncoder:
    """Makes streams of one picture, reusing what it can from one to the next."""

    def __init__(
        self,
        samples: np.ndarray,
        weights: np.ndarray | None,
        is_perceptual: bool,
        regions: np.ndarray | None,
        preset: Preset,
    ) -> None:
        self.samples, self.pixel_weights, self.regions = samples, weights, regions
        self.preset, self.is_flat = preset, is_flat(samples)
        is_adaptive = is_perceptual or weights is not None
        self.header = LossyHeader((samples.shape[1], samples.shape[2]), len(samples), 2, is_perceptual, is_adaptive)
        self.perception = PerceptualModel(samples, weights) if is_perceptual else None
        self.planes = self.perception.planes if self.perception else to_planes(samples, False)
        self.searches: dict[int, PartitionSearch] = {}  # by cell
        self.bases: dict[RegionSettings, _BaseLayer] = {}
        self.drafted: tuple[RegionSettings, float, ResidualPlan] | None = None  # with the draft's lambda
        self.weigh(0)

    def weigh(self, rd_lambda: float) -> None:
        """Take the planes and the weights that the perceptual model now has for about this lambda."""
        maps = plain_maps(self.planes.shape)
        if self.perception:
            self.planes, maps = self.perception.planes, self.perception.weights(rd_lambda)
        self.weighting, self.searches, self.bases = Weighting(maps, self.pixel_weights, self.header), {}, {}

    def draft(self, settings: RegionSettings, rd_lambda: float) -> tuple[Encoding, float]:
        """Make a stream quickly, and let the perceptual model learn from it. Returns it with the model's loss."""
        assert self.perception
        encoding, planes, decoded = self._encode(settings, rd_lambda, rd_lambda, 0, is_draft=True)
        if self.preset.is_large and self.preset.n_drafts == 1:
            self.drafted = settings, rd_lambda, self.bases[settings].plan
        return encoding, self.perception.update(decoded, planes)

    def encode(self, settings: RegionSettings, rd_lambda: float, base_lambda: float, margin: float = 0) -> Encoding:
        """A stream from the base layer for `base_lambda`, with a residual at `rd_lambda` if that lowers the cost.

        `margin` is that of `refinement.py`.
        """
        return self._encode(settings, rd_lambda, base_lambda, margin, is_draft=not self.preset.search_level)[0]

    def _encode(
        self, settings: RegionSettings, rd_lambda: float, base_lambda: float, margin: float, is_draft: bool
    ) -> tuple[Encoding, np.ndarray, np.ndarray]:
        base, maps = self._base_layer(settings, base_lambda), self.weighting.maps
        header, writer = replace(base.header, residual_qp=self.weighting.residual_qp(rd_lambda)), fork(base.writer)
        # The residual need not supply what the restoration filter added last time, as it will add much the same again.
        source, setup = base.error, residual_setup(header, base.layer)
        if base.correction is not None:
            source = source - pad_to(base.correction, padded_shape(header.shape))
        if margin > base.plan.margin:
            base.plan = refine_plan(base.plan, setup, source, self.weighting, rd_lambda, margin)
        residual: Residual | None
        residual = write_residual(writer, setup, source, base.plan, self.weighting, rd_lambda, is_draft)
        error = base.error[:, : header.shape[0], : header.shape[1]]
        residual_bits, remaining = writer.coder.bits - base.writer.coder.bits + 8, error - residual.planes
        before = distortion(maps, remaining)
        if residual_bits < _SURELY_WORTH:
            without = distortion(maps, error)
            if without.sum() <= before.sum() + rd_lambda * residual_bits:
                header, writer, residual, residual_bits = base.header, base.writer, None, 0
                remaining, before = error, without
        planes, correction = self.planes - remaining, np.zeros_like(self.planes)
        restore(replace(header, strengths=(8, 8)), planes, side_information(header, base.layer, residual), correction)
        strengths, weighted = self._choose_strengths(remaining, before, correction)
        planes += correction
        data = replace(header, strengths=strengths).to_bytes() + finish(writer)
        decoded = to_samples(planes, header.is_perceptual)
        base.correction, base.rd_cost = None if is_draft else correction, weighted + rd_lambda * 8 * len(data)
        encoding = Encoding(
            data, self._squared_error(decoded), base.rd_cost, rd_lambda, base_lambda, residual_bits / (8 * len(data))
        )
        return encoding, planes, decoded

    def _base_layer(self, settings: RegionSettings, rd_lambda: float) -> _BaseLayer:
        if settings in self.bases and self.bases[settings].rd_lambda == rd_lambda:
            return self.bases[settings]
        others = sorted((item for item in self.bases.items() if item[0] != settings), key=lambda item: item[1].rd_cost)
        self.bases, cell, padded = dict(others[: _N_BASES_KEPT - 1]), settings.cell, padded_shape(self.header.shape)
        if cell not in self.searches:
            area = max((_FLAT_SUPERPIXEL if self.is_flat else _PHOTO_SUPERPIXEL) / cell**2, _SMALLEST_SUPERPIXEL)
            weights = self.weighting.region_weights(cell)
            self.searches[cell] = PartitionSearch(self.planes, weights, cell, area, self.preset.search_level)
        writer = open_writer(len(self.planes) * math.prod(padded))
        region_lambda = self.weighting.region_lambda(rd_lambda)
        header, layer = write_region_layer(
            writer, self.header, self.searches[cell], settings, self.regions, region_lambda
        )
        error = paint_region_layer(header, layer)
        error = pad_to(np.subtract(self.planes, error, out=error), padded)
        if self.drafted and self.drafted[0] == settings and 1 / _PLAN_REACH < rd_lambda / self.drafted[1] < _PLAN_REACH:
            plan = self.drafted[2]
        else:
            plan = plan_residual(error, header.shape, self.weighting, rd_lambda)
        self.bases[settings] = _BaseLayer(rd_lambda, header, writer, layer, error, plan)
        return self.bases[settings]

    def _choose_strengths(
        self, error: np.ndarray, before: np.ndarray, correction: np.ndarray
    ) -> tuple[tuple[int, int], float]:
        """Scale luma's and chroma's `correction` by least squares. Returns their strengths, and the distortion."""
        after, own = (distortion(self.weighting.maps, planes) for planes in (error - correction, correction))
        product, own = (np.add.reduceat(np.append(part, 0), (0, 1)) for part in ((before + own - after) / 2, own))
        eighths = np.clip(np.rint(8 * product / (own + 1e-9)), 0, 15)
        correction[:1] *= np.float32(eighths[0] / 8)
        correction[1:] *= np.float32(eighths[1] / 8)
        change = eighths / 8 * (eighths / 8 * own - 2 * product)
        return (int(eighths[0]), int(eighths[1])), float(before.sum() + change.sum())

    def _squared_error(self, decoded: np.ndarray) -> float:
        """Of the samples, leaving out those that do not matter."""
        error = decoded.clip(0, 255)
        error -= self.samples
        if self.pixel_weights is not None:
            error *= self.pixel_weights > 0
        return float(np.einsum("ijk,ijk->ij", error, error).sum(dtype=float))
