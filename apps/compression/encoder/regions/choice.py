"""Choosing and writing the whole region layer for a lambda."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.encoder.quantisation import step_to_qp
from sspx.apps.compression.encoder.regions.layer import write_partition, write_quadratics
from sspx.apps.compression.encoder.regions.merging import STEP_SQUARED_PER_LAMBDA
from sspx.apps.compression.encoder.regions.search import PartitionSearch
from sspx.apps.compression.encoder.regions.softness import softness_costs, write_softness
from sspx.apps.compression.encoder.writer import Writer
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.regions.layer import RegionLayer

_PHOTO_LAMBDA_SCALE, _LEAST_PHOTO_SCALE = 195, 3  # the first is over the square root of lambda
# Quadratics and softness are chosen at these multiples of the outlines' lambda.
_QUADRATICS_LAMBDA_SCALE, _SOFTNESS_LAMBDA_SCALE = 0.5, 0.6


class RegionSettings(NamedTuple):
    """One way to divide a picture between the region layer and the residual."""

    cell: int
    lambda_scale: float  # outlines are chosen at this multiple of lambda; infinity gives none
    softness: int = 0  # what most borders are expected to have
    is_photo: bool = False

    def outline_lambda(self, rd_lambda: float) -> float:
        """At high rates a photograph's residual does well, so its outlines get a larger multiple still."""
        if self.lambda_scale == np.inf:
            return rd_lambda
        photo_scale = (
            float(np.clip(_PHOTO_LAMBDA_SCALE / rd_lambda**0.5, _LEAST_PHOTO_SCALE, 64)) if self.is_photo else 1
        )
        return rd_lambda * self.lambda_scale * photo_scale


def write_region_layer(
    writer: Writer,
    header: LossyHeader,
    search: PartitionSearch,
    settings: RegionSettings,
    regions: np.ndarray | None,
    rd_lambda: float,
) -> tuple[LossyHeader, RegionLayer]:
    """Write the layer for the user's `regions`, or else for those that `search` finds. Returns the header to match."""
    rd_lambda = settings.outline_lambda(rd_lambda)
    region_qp = step_to_qp((STEP_SQUARED_PER_LAMBDA * _QUADRATICS_LAMBDA_SCALE * rd_lambda) ** 0.5)
    header = replace(header, cell=settings.cell, softness=settings.softness, region_qp=region_qp)
    if settings.lambda_scale == np.inf:
        regions = np.zeros(header.grid_shape, np.int32)
    elif regions is None:
        regions = search.adjust(search.partition(rd_lambda), header, rd_lambda)
    partition = write_partition(writer, header, regions)
    grid, softness = search.grid, np.full(len(partition.cracks.lengths), settings.softness, np.uint8)
    if len(softness):
        grid, _ = search.sharpen(grid, partition, softness, header, rd_lambda)
        _, goal = search.sharpen(grid, partition, softness, header, rd_lambda)
        costs = softness_costs(goal, search.weights, partition, search.fit(grid, partition, rd_lambda))
        softness = write_softness(
            writer, header, partition, costs * settings.cell**2 / (_SOFTNESS_LAMBDA_SCALE * rd_lambda)
        )
        grid, _ = search.sharpen(grid, partition, softness, header, rd_lambda)
    return header, write_quadratics(writer, header, partition, softness, grid, search.weights)
