"""Choosing and writing the softness of each border."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.writer import Writer, count_rate, write_count
from sspx.apps.compression.format.lossy_header import LossyHeader
from sspx.apps.compression.format.regions.layer import Partition
from sspx.apps.compression.format.regions.polynomials import render
from sspx.apps.compression.format.regions.softness import (
    MAX_SOFTNESS,
    BorderModel,
    add_stamps,
    border_model,
    measure_cracks,
    mirror,
    place_stamps,
    predict_softness,
    store_softness,
)
from sspx.apps.compression.format.storage import as_index, as_int


def softness_costs(grid: np.ndarray, weights: np.ndarray, partition: Partition, polynomials: np.ndarray) -> np.ndarray:
    """What each softness adds to the squared error round each border, as (borders, softnesses).

    Softening adds some change d to an error e, and so d (d + 2 e) to its square. As d is a sum of stamps, that total
    divides among the cracks.
    """
    regions, (boxes, _), cracks = partition
    costs = np.zeros((len(cracks.lengths), MAX_SOFTNESS + 1))
    jumps, leans = measure_cracks(polynomials, regions, boxes, cracks)
    twice_error, shares = 2 * (render(polynomials, regions, boxes) - grid), np.empty(len(leans))
    rows, cols = cracks.cracks[:, 1:].T // 2
    for softness in range(1, MAX_SOFTNESS + 1):
        factor = twice_error.copy()
        add_stamps(cracks.cracks, np.full(len(leans), softness, np.uint8), jumps, leans, factor)
        _correlate_stamps(cracks.cracks, softness, jumps, leans, factor, shares)
        costs[:, softness] = np.bincount(cracks.borders, shares * weights[rows, cols] if weights.size else shares)
    return costs


@kernel(fast=True)
def _correlate_stamps(
    cracks: np.ndarray, softness: int, jumps: np.ndarray, leans: np.ndarray, grid: np.ndarray, out: np.ndarray
) -> None:
    """The product of `grid` with what `add_stamps` adds for each crack."""
    _, height, width = grid.shape
    for i in range(len(cracks)):
        top, left, size, edge, side = place_stamps(cracks, i, softness, leans[i])
        is_inside, lean, total = left >= 0 and left + size <= width, leans[i], np.float32(0)
        for plane in range(len(grid)):
            jump = jumps[i, plane]
            for y in range(size):
                line = grid[plane, mirror(top + y, height)]
                for x in range(size):
                    col = as_index(left + x if is_inside else mirror(left + x, width))
                    total += line[col] * jump * (edge[y, x] - lean * side[y, x])
        out[i] = total


def write_softness(writer: Writer, header: LossyHeader, partition: Partition, bits: np.ndarray) -> np.ndarray:
    """Write the cheapest softness of each border, given the distortion of each in `bits`. Returns them."""
    model = border_model(writer.network, header, partition.cracks, partition.geometry.areas)
    _write_borders(writer, model, bits)
    return model.softness


@kernel
def _write_borders(writer: Writer, model: BorderModel, bits: np.ndarray) -> None:
    for border in range(len(model.sides)):
        predict_softness(model, border)
        best, least = as_int(0), np.inf
        for softness in range(MAX_SOFTNESS + 1):
            cost = bits[border, softness] + count_rate(model.network, as_int(0), softness)
            if cost < least:
                best, least = softness, cost
        write_count(writer, as_int(0), best)
        store_softness(model, border, best)
