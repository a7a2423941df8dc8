"""Fast marching from all centres at once (Eq. 9 to 12), in linear time.

The queue is untidy (Yatziv et al. 2006): pixels fall into buckets by distance and leave a bucket in order of
arrival. Buckets widen with distance, 64 to each doubling, so that any range of speeds fits in one short table.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32
from sspx.compiling.prefetch import prefetch
from sspx.inputs.colour import MAX_PLANES
from sspx.inputs.pyramid import LAB_STEP, UNLABELLED, Level, flat_strides

_BUCKETS = 64 * 48
_MIN_SPEED = 0.02  # the floor of Eq. 11's factor, without which fronts stop and leave pixels unreached
_PIXELS_PER_CALL = 1 << 21  # returning to Python now and then lets Ctrl-C through
_CACHED_PIXELS = 1 << 17  # a larger window does not fit in the cache, and its pixels are prefetched
_LOOKAHEAD = 24  # by so many entries of the queue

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
    cells, sources = np.empty(len(flat_labels), _CELL), centres.dot(strides[::-1]) + (sum(strides) - window.start)
    # The queue is a linked list for each bucket. An entry is a pixel, and the next entry or 0. Entry b, for b below
    # `_BUCKETS`, is the head of bucket b and holds no pixel. Each crack is crossed at most once, which bounds the rest.
    entries = np.empty((_BUCKETS + labels.ndim * len(cells) + len(centres), 2), np.int32)
    last = np.empty(_BUCKETS, np.int32)
    state = np.zeros(4, np.int64)  # entries in use, entries taken, the current bucket, the entry taken last
    _start(density.reshape(-1)[window], flat_labels, strides[-1], sources, cells, entries, last, state)

    colours = level.planes.reshape(len(level.planes), -1)[: None if velocity.colour else 0]
    covered = np.zeros((len(centres), 2 + len(colours)), f32)  # density, pixels, mean colour
    weights = float(velocity.colour * LAB_STEP**2), float(velocity.mean_area), float(velocity.alpha)
    sides = tuple(map(float, level.spacing[::-1]))
    while state[1] < state[0]:
        _advance_fronts(colours, window.start, strides, sides, cells, covered, weights, entries, last, state)
    _finish(cells, flat_labels, distances.reshape(-1)[window])


@kernel
def _start(
    density: np.ndarray,
    labels: np.ndarray,
    margin: int,
    sources: np.ndarray,
    cells: np.ndarray,
    entries: np.ndarray,
    last: np.ndarray,
    state: np.ndarray,
) -> None:
    """The first and last `margin` pixels are out of bounds."""
    for pixel in range(len(cells)):
        cell, is_open = cells[pixel], margin <= pixel < len(cells) - margin and labels[pixel] == UNLABELLED
        cell["distance"], cell["front"], cell["density"] = np.inf if is_open else -1, -1, density[pixel]
    for bucket in range(_BUCKETS):
        entries[bucket, 1], last[bucket] = 0, bucket
    state[0] = state[1] = _BUCKETS
    for label, pixel in enumerate(sources):
        if 0 <= pixel < len(cells):
            state[0] += _reach(cells, pixel, f32(0), np.int32(label), np.int64(0), entries, last, state[0])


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
    entries: np.ndarray,
    last: np.ndarray,
    state: np.ndarray,
) -> None:
    """Make a batch of pixels final. Every neighbour is tried, which costs less than the branches to skip some."""
    colour_weight, mean_area, alpha = f32(weights[0]), f32(weights[1]), f32(weights[2])
    used, taken, bucket, entry = state[0], state[1], state[2], state[3]
    ahead, lead, end, n_channels = entry, np.int64(0), taken + _PIXELS_PER_CALL, min(len(colours), MAX_PLANES)
    while taken < min(used, end):
        while entries[u32(entry), 1] == 0:
            ahead = entry = bucket = bucket + 1
        if len(cells) > _CACHED_PIXELS:
            ahead, lead = _look_ahead(entries, cells, strides, ahead, 0 if ahead == entry else lead)
        entry, taken = entries[u32(entry), 1], taken + 1
        pixel = entries[u32(entry), 0]
        cell = cells[u32(pixel)]
        reached, own = cell["distance"], cell["front"]
        if reached < 0:
            continue
        cell["distance"] = -reached - f32(1e-20)
        sums = covered[u32(own)]
        sums[0] += cell["density"]
        sums[1] += f32(1)
        for channel in range(n_channels):
            sums[2 + channel] += (f32(colours[channel, u32(offset + pixel)]) - sums[2 + channel]) / sums[1]
        slowdown = f32(1)
        if sums[0] > mean_area:  # Eq. 11
            slowdown /= max(np.exp(f32(-0.5) * (alpha * (sums[0] / mean_area - f32(1))) ** 2), f32(_MIN_SPEED))

        for axis in range(len(strides)):
            before, after, error_before, error_after = pixel - strides[axis], pixel + strides[axis], f32(0), f32(0)
            for channel in range(n_channels):
                error_before += (f32(colours[channel, u32(offset + before)]) - sums[2 + channel]) ** 2
                error_after += (f32(colours[channel, u32(offset + after)]) - sums[2 + channel]) ** 2
            for side in range(2):
                neighbour, error = (after, error_after) if side else (before, error_before)
                cost = cells[u32(neighbour)]["density"] * slowdown + colour_weight * error
                if len(strides) == 2:
                    arrival = reached + _upwind(cells, neighbour, strides[1 - axis], own, reached, cost)
                else:  # in a volume, plain path lengths segment as well
                    arrival = reached + cost * f32(sides[axis])
                used += _reach(cells, neighbour, arrival, own, bucket, entries, last, used)
    state[0], state[1], state[2], state[3] = used, taken, bucket, entry


@kernel(fast=True, inline=True)
def _upwind(
    cells: np.ndarray, neighbour: int, sideways: int, own: int, reached: np.float32, cost: np.float32
) -> np.float32:
    """The time on to a neighbour by Eq. 12, from this pixel and one beside the neighbour that the same front holds."""
    lag = min(
        _lag(cells[u32(neighbour - sideways)], own, reached), _lag(cells[u32(neighbour + sideways)], own, reached)
    )
    oblique = f32(0.5) * (np.sqrt(f32(2) * cost * cost - min(lag, cost) ** 2) - lag)
    return oblique if lag < cost else cost


@kernel(fast=True)
def _lag(cell: np.ndarray, own: int, reached: np.float32) -> np.float32:
    lag = abs(reached + cell["distance"])
    return lag if (cell["front"] == own) & (cell["distance"] < 0) else f32(np.inf)


@kernel(fast=True, inline=True)
def _reach(
    cells: np.ndarray,
    pixel: int,
    arrival: np.float32,
    front: int,
    bucket: int,
    entries: np.ndarray,
    last: np.ndarray,
    entry: int,
) -> int:
    """If a front arrives sooner than any before, queue the pixel as this entry and return 1; otherwise return 0."""
    cell = cells[u32(pixel)]
    sooner = int(arrival < cell["distance"])
    cell["distance"] = min(cell["distance"], arrival)
    cell["front"] += sooner * (front - cell["front"])
    key = (f32(arrival + f32(1)).view(np.int32) >> 17) - (127 << 6)  # a float's leading bits are near its logarithm
    key = u32(min(max(key, bucket), _BUCKETS - 1))
    entries[u32(entry), 0], entries[u32(entry), 1], tail = pixel, 0, last[key]
    entries[u32(tail), 1], last[key] = entry & -sooner, tail + ((entry - tail) & -sooner)
    return sooner


@kernel(inline=True)
def _look_ahead(
    entries: np.ndarray, cells: np.ndarray, strides: tuple[int, ...], ahead: int, lead: int
) -> tuple[int, int]:
    """Prefetch round the next pixels of a bucket, up to `_LOOKAHEAD` entries past the one about to be taken.

    Thousands of fronts take turns, so on a large image nearly every pixel would otherwise wait for main memory.
    """
    for _ in range(2):
        if (lead < _LOOKAHEAD) & (entries[u32(ahead), 1] != 0):
            ahead, lead = entries[u32(ahead), 1], lead + 1
            prefetch(entries, 2 * ahead + 256)
            for stride in strides:
                for centre in (entries[u32(ahead), 0] - stride, entries[u32(ahead), 0] + stride):
                    prefetch(cells, centre - 1)
                    prefetch(cells, centre + 1)
    return ahead, lead - 1
