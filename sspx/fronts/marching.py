"""Fast marching from all centres at once (Eq. 9 to 12), in linear time."""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32
from sspx.compiling.hints import prefetch, select
from sspx.fronts.buckets import Queue, empty_queue, peek, pop, push
from sspx.inputs.colour import MAX_PLANES
from sspx.inputs.pyramid import LAB_STEP, UNLABELLED, Level, flat_strides

_MIN_SPEED = 0.02  # the floor of Eq. 11's factor, without which fronts stop and leave pixels unreached
_PIXELS_PER_CALL = 1 << 21  # returning to Python now and then lets Ctrl-C through
_CACHED_PIXELS = 1 << 17  # a larger window does not fit in the cache, and its pixels are prefetched
_LOOKAHEAD = 10  # by so many entries of the queue

f32 = np.float32

# What marching knows of a pixel, side by side in memory. `front` is the nearest front so far. A negative distance marks
# the pixel as final or out of bounds.
_CELL = np.dtype([("distance", f32), ("front", np.int32), ("density", f32)], align=True)
_NO_DISTANCES = np.empty(0, f32)


class Velocity(NamedTuple):
    """What slows a front besides the density."""

    colour: float = 0.0  # cost per squared CIELAB unit between a pixel and the mean of what the front has covered
    mean_area: float = np.inf  # Ā of Eq. 11: a front slows once it has covered this much density
    alpha: float = 0.0  # α of Eq. 11: how sharply it then slows


def march(
    level: Level,
    density: np.ndarray,
    centres: np.ndarray,
    labels: np.ndarray,
    velocity: Velocity,
    rows: tuple[int, int] | None = None,
    distances: np.ndarray = _NO_DISTANCES,
) -> None:
    """Grow a superpixel from each centre over the unlabelled pixels, in place, and number it as the centre is.

    Parameters
    ----------
    density, labels : float32 and int32, both bordered
    centres : (n, 2) integers, or (n, 3) in a volume
        Different pixels, as (row, col) without the border. Those that have a label already are passed over.
    rows
        March in these rows only, or in these slices of a volume.
    distances : float32, bordered, optional
        Receives the geodesic distance of each pixel that is labelled here.
    """
    (top, bottom), strides = rows or (0, len(labels) - 2), flat_strides(labels)
    window = slice(top * strides[-1], (bottom + 2) * strides[-1])
    flat_labels = labels.reshape(-1)[window]
    cells, centres = np.empty(len(flat_labels), _CELL), np.ascontiguousarray(centres, np.int64)
    queue = empty_queue(len(cells), labels.ndim * len(cells) + len(centres))  # each crack is crossed at most once
    state = np.zeros(3, np.int64)  # the number of pixels waiting, and the queue's current bucket and slot
    state[0] = _start(density.reshape(-1)[window], flat_labels, window.start, strides, centres, cells, queue)

    colours = level.planes.reshape(len(level.planes), -1)[: None if velocity.colour else 0]
    covered = np.zeros((len(centres), 2 + len(colours)), f32)  # density, pixels, mean colour
    weights = float(velocity.colour * LAB_STEP**2), float(velocity.mean_area), float(velocity.alpha)
    sides = tuple(map(float, level.spacing[::-1]))
    while state[0]:
        _advance_fronts(colours, window.start, strides, sides, cells, covered, weights, queue, state)
    _finish(cells, flat_labels, distances.reshape(-1)[window])


@kernel
def _start(
    density: np.ndarray,
    labels: np.ndarray,
    offset: int,
    strides: tuple[int, ...],
    centres: np.ndarray,
    cells: np.ndarray,
    queue: Queue,
) -> int:
    """Fill the cells, queue the centres and count those. The first and last row, or slice, are out of bounds."""
    margin = strides[-1]
    for pixel in range(len(cells)):
        cell, is_open = cells[pixel], margin <= pixel < len(cells) - margin and labels[pixel] == UNLABELLED
        cell["distance"], cell["front"], cell["density"] = np.inf if is_open else -1, -1, density[pixel]
    waiting = 0
    for label in range(len(centres)):
        pixel = -offset
        for axis in range(len(strides)):
            pixel += (centres[label, -1 - axis] + 1) * strides[axis]
        if 0 <= pixel < len(cells):
            waiting += _reach(cells, pixel, f32(0), label, queue, 0)
    return waiting


@kernel
def _finish(cells: np.ndarray, labels: np.ndarray, distances: np.ndarray) -> None:
    for pixel in range(len(cells)):
        if cells[pixel]["front"] >= 0:
            labels[pixel] = cells[pixel]["front"]
            if len(distances):
                distances[pixel] = -cells[pixel]["distance"]


@kernel(fast=True)
def _advance_fronts(
    colours: np.ndarray,
    offset: int,
    strides: tuple[int, ...],
    sides: tuple[float, ...],
    cells: np.ndarray,
    covered: np.ndarray,
    weights: tuple[float, float, float],
    queue: Queue,
    state: np.ndarray,
) -> None:
    """Make a batch of pixels final. Every neighbour is tried, which costs less than the branches to skip some."""
    colour_weight, mean_area, alpha = f32(weights[0]), f32(weights[1]), f32(weights[2])
    waiting, bucket, head = state[0], state[1], state[2]
    for _ in range(_PIXELS_PER_CALL):
        if waiting == 0:
            break
        pixel, bucket, head = pop(queue, bucket, head)
        waiting -= 1
        if len(cells) > _CACHED_PIXELS:
            _prefetch_neighbours(cells, peek(queue, head, _LOOKAHEAD), strides)
        cell = cells[u32(pixel)]
        reached, own = cell["distance"], cell["front"]
        if reached < 0:
            continue
        cell["distance"] = -reached - f32(1e-20)
        sums = covered[u32(own)]
        sums[0] += cell["density"]
        sums[1] += f32(1)
        errors = _update_colour(colours, offset + pixel, strides, sums)
        slowdown = f32(1)
        if sums[0] > mean_area:  # Eq. 11
            slowdown /= max(np.exp(f32(-0.5) * (alpha * (sums[0] / mean_area - f32(1))) ** 2), f32(_MIN_SPEED))

        if len(strides) == 2:
            above, below = pixel - strides[1], pixel + strides[1]
            north_west, north_east = _lag(cells, above - 1, own, reached), _lag(cells, above + 1, own, reached)
            south_west, south_east = _lag(cells, below - 1, own, reached), _lag(cells, below + 1, own, reached)
            lags = (
                min(north_west, south_west),
                min(north_east, south_east),
                min(north_west, north_east),
                min(south_west, south_east),
            )
            neighbours = pixel - 1, pixel + 1, above, below
            for side in range(4):
                cost = cells[u32(neighbours[side])]["density"] * slowdown + colour_weight * errors[side]
                waiting += _reach(cells, neighbours[side], reached + _upwind(cost, lags[side]), own, queue, bucket)
        else:  # in a volume, plain path lengths segment as well
            for side in range(6):
                neighbour = pixel + (strides[side // 2] if side % 2 else -strides[side // 2])
                cost = cells[u32(neighbour)]["density"] * slowdown + colour_weight * errors[side]
                waiting += _reach(cells, neighbour, reached + cost * f32(sides[side // 2]), own, queue, bucket)
    state[0], state[1], state[2] = waiting, bucket, head


@kernel(fast=True, inline=True)
def _update_colour(
    colours: np.ndarray, pixel: int, strides: tuple[int, ...], sums: np.ndarray
) -> tuple[np.float32, ...]:
    """Add a pixel to its front's mean colour, and return each neighbour's squared distance from that."""
    west = east = north = south = front = back = f32(0)
    for channel in range(min(len(colours), MAX_PLANES)):
        plane = colours[channel]
        mean = sums[2 + channel] = sums[2 + channel] + (f32(plane[u32(pixel)]) - sums[2 + channel]) / sums[1]
        west += (f32(plane[u32(pixel - 1)]) - mean) ** 2
        east += (f32(plane[u32(pixel + 1)]) - mean) ** 2
        north += (f32(plane[u32(pixel - strides[1])]) - mean) ** 2
        south += (f32(plane[u32(pixel + strides[1])]) - mean) ** 2
        if len(strides) == 3:
            front += (f32(plane[u32(pixel - strides[-1])]) - mean) ** 2
            back += (f32(plane[u32(pixel + strides[-1])]) - mean) ** 2
    return west, east, north, south, front, back


@kernel(fast=True)
def _lag(cells: np.ndarray, corner: int, own: int, reached: np.float32) -> np.float32:
    """How far apart in time a front made a pixel and its diagonal neighbour final; infinite if it has not."""
    cell = cells[u32(corner)]
    lag = abs(reached + cell["distance"])
    return lag if (cell["front"] == own) & (cell["distance"] < 0) else f32(np.inf)


@kernel(fast=True)
def _upwind(cost: np.float32, lag: np.float32) -> np.float32:
    """The time on to a neighbour by Eq. 12, from a pixel and one beside that neighbour."""
    oblique = f32(0.5) * (np.sqrt(f32(2) * cost * cost - min(lag, cost) ** 2) - lag)
    return oblique if lag < cost else cost


@kernel(fast=True)
def _reach(cells: np.ndarray, pixel: int, arrival: np.float32, front: int, queue: Queue, bucket: int) -> int:
    """If a front arrives sooner than any before, queue the pixel and return 1; otherwise return 0."""
    cell = cells[u32(pixel)]
    sooner = arrival < cell["distance"]
    cell["distance"] = min(cell["distance"], arrival)
    cell["front"] = select(sooner, front, cell["front"])
    push(queue, pixel, arrival, bucket, int(sooner))
    return int(sooner)


@kernel
def _prefetch_neighbours(cells: np.ndarray, pixel: int, strides: tuple[int, ...]) -> None:
    """Thousands of fronts take turns, so on a large image nearly every pixel would otherwise wait for main memory."""
    for stride in strides:
        for centre in (pixel - stride, pixel + stride):
            prefetch(cells, centre - 1)
            prefetch(cells, centre + 1)
