"""Soft, sub-pixel outlines. Each *border*, all the cracks between two regions, has a softness.

Softness 0 leaves the edge hard. From 1 up, each straight run of cracks leans towards the steps at its ends, as in
morphological antialiasing (Reshetov, 2009), so a staircase becomes a slope. From 2 up, the edge is also blurred.

Blurring a picture made of flat regions only changes it near their cracks, in proportion to the jump across each. So
every crack adds a small *stamp* times its jump. Stamps add up correctly at junctions and along thin regions, and
each border can have its own.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, feature_layout, log_magnitude, named_features
from sspx.apps.compression.format.entropy.network import load_network, predict
from sspx.apps.compression.format.entropy.reader import Reader, read_count
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.regions.cracks import CrackList, crack_position
from sspx.apps.compression.format.regions.outlines import describe_region_header
from sspx.apps.compression.format.regions.polynomials import ORIGIN_COL, ORIGIN_ROW, evaluate
from sspx.apps.compression.format.storage import Record, as_index, as_int

RADII = np.array([0, 0, 1, 2, 5, 9])  # of the blur, in cells, for each softness
MAX_SOFTNESS = len(RADII) - 1
_LONGEST_RUN = 24  # a crack looks this far each way for the ends of its run
EDGE, BEFORE, AFTER = range(3)  # the stamps: for the blur of the edge, and for the cell on either side of the crack

BORDER_FEATURES = feature_layout(
    cell=1,
    softness=1,
    qp=1,
    is_colour=1,
    length=1,
    sides=(2, 5),  # for the earlier and the later region: area, length coded so far, and mean, least and last softness
    recent=1,
    is_perceptual=1,
)
_LENGTH, _SUM, _LEAST, _LAST = range(4)  # the columns of `BorderModel.history`


def _stamps() -> np.ndarray:
    """Float32 (softness, is_horizontal, stamp, row, col). The cell after the crack is at radius + 1 on both axes."""
    stamps = np.zeros((len(RADII), 2, 3, 2 * RADII[-1] + 2, 2 * RADII[-1] + 2))
    for softness, radius in enumerate(RADII):
        distance = np.arange(-radius - 1, radius + 1)
        taps = np.maximum((2 * radius + 1) ** 2 - 4 * distance**2, 0) ** 2  # Tukey's biweight
        blur, step = taps / taps.sum(), taps.cumsum() / taps.sum() - (distance >= 0)
        pairs = ((blur + (distance == 0)) / 2, step), (blur, np.roll(blur, -1)), (blur, blur)
        for kind, (along, across) in enumerate(pairs):
            stamps[softness, :, kind, : len(blur), : len(blur)] = np.outer(along, across), np.outer(across, along)
    return stamps.astype(np.float32)


STAMPS = _stamps()


class BorderModel(NamedTuple):
    """The borders, and what has been coded of their softness."""

    network: Record
    features: Record
    sides: np.ndarray  # (n, 2): the earlier and the later region
    lengths: np.ndarray
    areas: np.ndarray  # of the regions
    history: np.ndarray  # of each region's borders so far; a last row is for all regions
    softness: np.ndarray


def border_model(network: Record, header: LossyHeader, cracks: CrackList, areas: np.ndarray) -> BorderModel:
    """The model before any border is coded. Loads the layer's network."""
    load_network(network, "borders", header.priors)
    features = named_features(network, BORDER_FEATURES)
    describe_region_header(features, header)
    features.is_colour, features.is_perceptual = ONE * (header.n_planes > 1), ONE * header.is_perceptual
    sides, lengths = cracks.sides, cracks.lengths
    history = np.zeros((len(areas) + 1, 4), np.int64)
    return BorderModel(network, features, sides, lengths, areas, history, np.zeros(len(sides), np.uint8))


@kernel
def read_softness(reader: Reader, model: BorderModel) -> None:
    """Fill in the model's softness."""
    for border in range(len(model.sides)):
        predict_softness(model, border)
        store_softness(model, border, min(read_count(reader, as_int(0)), MAX_SOFTNESS))


@kernel(inline=True)
def predict_softness(model: BorderModel, border: int) -> None:
    """Run the network for a border."""
    features, history = model.features, model.history
    features.length, features.recent = log_magnitude(model.lengths[border]) // 2, history[-1, _SUM] >> 4
    for k in range(2):
        region = model.sides[border, k]
        length = history[region, _LENGTH]
        features.sides[k, 0], features.sides[k, 1] = log_magnitude(model.areas[region]) // 2, log_magnitude(length) // 2
        features.sides[k, 2] = 8 * history[region, _SUM] // max(length, 1)
        features.sides[k, 3], features.sides[k, 4] = 8 * history[region, _LEAST], 8 * history[region, _LAST]
    predict(model.network)


@kernel(inline=True)
def store_softness(model: BorderModel, border: int, softness: int) -> None:
    """Keep a border's softness, also as context."""
    history, length = model.history, model.lengths[border]
    model.softness[border] = softness
    history[-1, _SUM] += 8 * softness - (history[-1, _SUM] >> 4)
    for k in range(2):
        region = model.sides[border, k]
        history[region, _LEAST] = min(history[region, _LEAST], softness) if history[region, _LENGTH] else softness
        history[region, _LENGTH] += length
        history[region, _SUM] += length * softness
        history[region, _LAST] = softness


def measure_cracks(
    polynomials: np.ndarray, regions: np.ndarray, boxes: np.ndarray, cracks: CrackList
) -> tuple[np.ndarray, np.ndarray]:
    """The jump across each crack, (n, C), and by how much of a cell it leans, both to the right or downwards."""
    jumps, leans = np.empty((len(cracks.cracks), polynomials.shape[1]), np.float32), np.empty(len(cracks.cracks), "f4")
    _measure_cracks(polynomials, regions, boxes, cracks.cracks, jumps, leans)
    return jumps, leans


@kernel
def _measure_cracks(
    polynomials: np.ndarray,
    regions: np.ndarray,
    boxes: np.ndarray,
    cracks: np.ndarray,
    jumps: np.ndarray,
    leans: np.ndarray,
) -> None:
    for i in range(len(cracks)):
        y, x = cracks[i, 1] / 2, cracks[i, 2] / 2
        row, col, down = crack_position(cracks, i, as_int(1))
        before, after = _sides(regions, row, col, down)
        y_before, x_before = y - boxes[before, ORIGIN_ROW], x - boxes[before, ORIGIN_COL]
        y_after, x_after = y - boxes[after, ORIGIN_ROW], x - boxes[after, ORIGIN_COL]
        for plane in range(jumps.shape[1]):
            high = evaluate(polynomials, after, plane, y_after, x_after)
            jumps[i, plane] = high - evaluate(polynomials, before, plane, y_before, x_before)
        back, back_step = _run_end(regions, row, col, down, as_int(-1))
        on, on_step = _run_end(regions, row, col, down, as_int(1))
        leans[i] = (back_step * max(on - back, 0) + on_step * max(back - on, 0)) / (2 * (back + on + 1))


@kernel(inline=True)
def _sides(regions: np.ndarray, row: int, col: int, down: int) -> tuple[int, int]:
    """The regions before and after the side of a cell: its top if `down`, or else its left."""
    return regions[as_index(row - down), as_index(col - 1 + down)], regions[as_index(row), as_index(col)]


@kernel(inline=True)
def _run_end(regions: np.ndarray, row: int, col: int, down: int, way: int) -> tuple[int, int]:
    """How many more cracks a run has one way, and the step that its border then takes: -1, 1, or 0 for any other."""
    (height, width), right, (before, after) = regions.shape, 1 - down, _sides(regions, row, col, down)
    place, end = (col, width) if down else (row, height)
    longest = min(end - 1 - place if way > 0 else place, _LONGEST_RUN)
    for length in range(longest):
        row, col = row + way * right, col + way * down
        first, second = _sides(regions, row, col, down)
        if first != before or second != after:
            step = 1 if second == before else -1
            row, col = row + step * down, col + step * right
            if not (down <= row < height and right <= col < width):
                return length, 0
            first, second = _sides(regions, row, col, down)
            return length, step * ((first == before) & (second == after))
    return longest, 0


@kernel
def add_stamps(
    cracks: np.ndarray, softness: np.ndarray, jumps: np.ndarray, leans: np.ndarray, grid: np.ndarray
) -> None:
    """Soften the painted `grid` (C, H, W). A stamp that crosses the grid's edge is mirrored back."""
    _, height, width = grid.shape
    for i in range(len(cracks)):
        if softness[i]:
            top, left, size, edge, side = place_stamps(cracks, i, as_int(softness[i]), leans[i])
            is_inside = left >= 0 and left + size <= width
            for plane in range(len(grid)):
                jump, lean = jumps[i, plane], leans[i]
                for y in range(size):
                    line = grid[plane, mirror(top + y, height)]
                    for x in range(size):
                        col = as_index(left + x if is_inside else mirror(left + x, width))
                        line[col] += jump * (edge[y, x] - lean * side[y, x])


@kernel(inline=True)
def place_stamps(
    cracks: np.ndarray, i: int, softness: int, lean: float
) -> tuple[int, int, int, np.ndarray, np.ndarray]:
    """The top, left and size of a crack's stamps; its edge stamp; and the stamp of the cell into which it leans."""
    radius, stamps = RADII[softness], STAMPS[softness, cracks[i, 1] & 1]
    top, left = (cracks[i, 1] + 1) // 2 - radius - 1, (cracks[i, 2] + 1) // 2 - radius - 1
    return top, left, 2 * radius + 2, stamps[EDGE], stamps[AFTER if lean > 0 else BEFORE]


@kernel
def mirror(index: int, size: int) -> int:
    """An index reflected into 0 to `size` - 1, with the first and last repeated."""
    while not 0 <= index < size:
        index = -1 - index if index < 0 else 2 * size - 1 - index
    return index
