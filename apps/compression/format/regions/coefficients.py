"""The quantised coefficients, or *levels*, of the regions' quadratics.

Regions come in raster order. A region's linear and quadratic terms are coded first. Its constant term is then
predicted so that, on average, the region meets its earlier neighbours along their borders.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import (
    ONE,
    feature_layout,
    log_magnitude,
    named_features,
    signed_log_magnitude,
)
from sspx.apps.compression.format.entropy.network import load_network, predict
from sspx.apps.compression.format.entropy.reader import NUMBER_OUTPUTS, Reader, read_number
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.quantisation import QP_OF_UNIT_STEP, QP_PER_OFFSET, STEPS, clip_offset, qp_to_step
from sspx.apps.compression.format.regions.cracks import CrackList
from sspx.apps.compression.format.regions.outlines import describe_region_header
from sspx.apps.compression.format.regions.polynomials import (
    FIRST_COL,
    LAST_COL,
    LAST_ROW,
    N_TERMS,
    ORIGIN_COL,
    ORIGIN_ROW,
    Geometry,
    evaluate,
    orthonormal_bases,
)
from sspx.apps.compression.format.storage import Record, as_int

CODING_ORDER = (1, 2, 3, 4, 5, 0)  # of the terms
OFFSET_OUTPUTS = 4 * NUMBER_OUTPUTS  # after those of the levels
_SAMPLED_CRACKS = 16  # at most this many of a region's cracks stand for its borders with earlier regions

COEFFICIENT_FEATURES = feature_layout(
    cell=1,
    softness=1,
    qp=1,
    is_colour=1,
    area=1,
    n_cracks=1,
    height=1,
    width=1,
    is_term=N_TERMS,
    is_chroma=2,
    expected_sign=2,  # from each earlier plane
    activity=1,
    previous_chroma=1,
    own_levels=N_TERMS,
    luma_levels=N_TERMS,
    neighbour_levels=N_TERMS,
    neighbour_area=1,
    is_perceptual=1,
    qp_offset=1,  # as predicted, until it is read
    offset_change=1,
)


class CoefficientModel(NamedTuple):
    """The regions, and what has been coded of their quadratics."""

    network: Record
    features: Record
    borders: CrackList
    boxes: np.ndarray
    areas: np.ndarray
    bases: np.ndarray
    steps: np.ndarray  # each region's quantiser step
    has_offsets: bool  # whether each region has a QP offset, which then multiplies its step
    qp_offsets: np.ndarray
    levels: np.ndarray  # (n, C, 6)
    polynomials: np.ndarray  # (n, C, 6)
    sign_correlation: np.ndarray  # (3, 2): between the levels of each plane and of each earlier plane
    activity: np.ndarray  # (3,): a running mean of each plane's magnitudes


def coefficient_model(network: Record, header: LossyHeader, geometry: Geometry, borders: CrackList) -> CoefficientModel:
    """The model before any level is coded. Loads the layer's network."""
    load_network(network, "colours", header.priors)
    features = named_features(network, COEFFICIENT_FEATURES)
    describe_region_header(features, header)
    features.is_colour, features.is_perceptual = ONE * (header.n_planes > 1), ONE * header.is_perceptual
    areas = geometry.areas
    shape = len(areas), header.n_planes, N_TERMS
    return CoefficientModel(
        network,
        features,
        borders,
        geometry.boxes,
        areas,
        orthonormal_bases(geometry.moments),
        steps=np.full(len(areas), float(STEPS[header.region_qp]) / header.cell),
        has_offsets=header.version > 1 and header.is_adaptive,
        qp_offsets=np.zeros(len(areas), np.int64),
        levels=np.zeros(shape, np.int64),
        polynomials=np.zeros(shape),
        sign_correlation=np.zeros((3, 2), np.int64),
        activity=np.zeros(3, np.int64),
    )


@kernel
def read_coefficients(reader: Reader, model: CoefficientModel) -> None:
    """Fill in the model's polynomials."""
    for region in range(len(model.areas)):
        for plane in range(model.levels.shape[1]):
            for term in CODING_ORDER:
                outputs, _ = predict_coefficient(model, region, plane, term)
                if is_offset_due(model, plane, term):
                    change_offset(model, region, read_number(reader, as_int(OFFSET_OUTPUTS)))
                add_coefficient(model, region, plane, term, read_number(reader, outputs))


@kernel(inline=True)
def predict_coefficient(model: CoefficientModel, region: int, plane: int, term: int) -> tuple[int, float]:
    """Run the network for one level. Returns its first output, and the prediction just added to the polynomial."""
    features, levels, boxes = model.features, model.levels, model.boxes
    first, end = model.borders.starts[region], model.borders.starts[region + 1]
    cracks = model.borders.cracks[first : end : 1 + (end - first) // _SAMPLED_CRACKS]
    if term == CODING_ORDER[0]:
        features.area, features.n_cracks = log_magnitude(model.areas[region]) // 2, log_magnitude(end - first) // 2
        features.height = log_magnitude(boxes[region, LAST_ROW] - boxes[region, ORIGIN_ROW]) // 2
        features.width = log_magnitude(boxes[region, LAST_COL] - boxes[region, FIRST_COL]) // 2
        _describe_neighbours(features, cracks, plane, model.areas, levels)
        if plane == 0:
            model.qp_offsets[region] = _mean_offset(model.qp_offsets, cracks)
            features.qp_offset, features.offset_change = 4 * model.qp_offsets[region], 0
    for k in range(N_TERMS):
        features.is_term[k] = ONE * (k == term)
        features.own_levels[k] = log_magnitude(levels[region, plane, k])
        features.luma_levels[k] = log_magnitude(levels[region, 0, k]) if plane else 0
    for other in range(2):
        expected = np.sign(model.sign_correlation[plane, other]) * levels[region, other, term] if other < plane else 0
        features.is_chroma[other] = ONE * (plane == other + 1)
        features.expected_sign[other] = signed_log_magnitude(expected)
    features.activity = log_magnitude(model.activity[plane] >> 4) // 2
    features.previous_chroma = log_magnitude(levels[region, 1, term]) if plane == 2 else 0
    predict(model.network)
    prediction = 0.0
    if term == 0:
        prediction = _mean_jump(model.polynomials, boxes, cracks, region, plane)
        model.polynomials[region, plane, 0] += prediction
    return NUMBER_OUTPUTS * (2 * min(plane, 1) + min(term, 1)), prediction


@kernel(inline=True)
def is_offset_due(model: CoefficientModel, plane: int, term: int) -> bool:
    """Whether the region's QP offset comes before this level. It is coded as a change from its neighbours'."""
    return model.has_offsets and plane == 0 and term == CODING_ORDER[0]


@kernel(inline=True)
def change_offset(model: CoefficientModel, region: int, change: int) -> None:
    """Set a region's QP offset and step, and run the network again."""
    model.qp_offsets[region] = offset = clip_offset(model.qp_offsets[region] + change)
    model.steps[region] *= qp_to_step(QP_OF_UNIT_STEP + QP_PER_OFFSET * offset)
    model.features.qp_offset, model.features.offset_change = 4 * offset, 4 * clip_offset(change)
    predict(model.network)


@kernel(inline=True)
def add_coefficient(model: CoefficientModel, region: int, plane: int, term: int, level: int) -> None:
    """Keep a level as context, and add its basis function to the polynomial."""
    model.levels[region, plane, term] = level
    for other in range(plane):
        model.sign_correlation[plane, other] += np.sign(level) * np.sign(model.levels[region, other, term])
    model.activity[plane] += 8 * min(abs(level), 1000) - (model.activity[plane] >> 5)
    for k in range(term + 1):
        model.polynomials[region, plane, k] += level * model.steps[region] * model.bases[region, term, k]


@kernel
def _describe_neighbours(
    features: Record, cracks: np.ndarray, plane: int, areas: np.ndarray, levels: np.ndarray
) -> None:
    """The earlier neighbours' levels and areas, as means weighted by the length of border."""
    for k in range(N_TERMS):
        total = 0
        for i in range(len(cracks)):
            total += log_magnitude(levels[cracks[i, 0], plane, k])
        features.neighbour_levels[k] = total // max(len(cracks), 1)
    total = 0
    for i in range(len(cracks)):
        total += log_magnitude(areas[cracks[i, 0]]) // 2
    features.neighbour_area = total // max(len(cracks), 1)


@kernel
def _mean_offset(qp_offsets: np.ndarray, cracks: np.ndarray) -> int:
    total = len(cracks) // 2
    for i in range(len(cracks)):
        total += qp_offsets[cracks[i, 0]]
    return total // max(len(cracks), 1)


@kernel
def _mean_jump(polynomials: np.ndarray, boxes: np.ndarray, cracks: np.ndarray, region: int, plane: int) -> float:
    """The mean, over the cracks, of the earlier neighbour's polynomial minus this region's."""
    total = 0.0
    for i in range(len(cracks)):
        other, row, col = cracks[i, 0], cracks[i, 1] / 2, cracks[i, 2] / 2
        total += evaluate(polynomials, other, plane, row - boxes[other, ORIGIN_ROW], col - boxes[other, ORIGIN_COL])
        total -= evaluate(polynomials, region, plane, row - boxes[region, ORIGIN_ROW], col - boxes[region, ORIGIN_COL])
    return total / max(len(cracks), 1)
