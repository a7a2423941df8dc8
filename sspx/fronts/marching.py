"""Fast marching from all centres at once (Eq. 9 to 12), in linear time.

The queue is untidy (Yatziv et al. 2006): pixels fall into buckets by distance and leave a bucket in order of
arrival. Buckets widen with distance, 64 to each doubling, so that any range of speeds fits in one short table.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32
from sspx.inputs.pyramid import LAB_STEP, UNLABELLED, flat_strides

_BUCKETS = 64 * 48
_MIN_SPEED = 0.02  # the floor of Eq. 11's factor, without which fronts stop and leave pixels unreached
_PIXELS_PER_CALL = 1 << 21  # returning to Python now and then lets Ctrl-C through

f32 = np.float32
_ONE = f32(1)

Move = tuple[int, int, np.float32]  # to a neighbour: the step in the flat index, the step sideways, and the length


class Velocity(NamedTuple):
    """What slows a front besides the density."""

    colour: float = 0.0  # cost per squared CIELAB unit between a pixel and the mean of what the front has covered
    mean_area: float = np.inf  # Ā of Eq. 11: a front slows once it has covered this much density
    alpha: float = 0.0  # α of Eq. 11: how sharply it then slows


class _Queue(NamedTuple):
    """A linked list for each bucket. Entry b, for b below `_BUCKETS`, is the head of bucket b and holds no pixel."""

    entries: np.ndarray  # (size, 2): a pixel, and the next entry or 0
    last: np.ndarray  # (_BUCKETS,)
    state: np.ndarray  # entries in use, the current bucket, the entry taken last


def march(
    planes: np.ndarray,
    density: np.ndarray,
    centres: np.ndarray,
    centre_labels: np.ndarray,
    labels: np.ndarray,
    velocity: Velocity,
    rows: tuple[int, int] | None = None,
    spacing: tuple[float, ...] = (1, 1),
) -> np.ndarray:
    """Grow a superpixel from each centre over the unlabelled pixels, in place, and return the geodesic distances.

    Parameters
    ----------
    planes, density, labels : (C, H + 2, W + 2), (H + 2, W + 2) float32 and (H + 2, W + 2), all bordered
    centres : (n, 2) integers
        Different unlabelled pixels, as (row, col) without the border.
    centre_labels : (n,) int32
        Their labels.
    rows
        March in these rows only. The distances then cover just them and a border.
    spacing
        The sides of a voxel, if the arrays are those of a volume. Its slices then take the place of rows.
    """
    top, bottom = rows or (0, len(labels) - 2)
    window = labels[top : bottom + 2]
    # `front` holds each pixel's nearest front so far. A negative distance marks a pixel as final or out of bounds.
    front = np.full(window.shape, -1, np.int32)
    distance = np.where(window == UNLABELLED, f32(np.inf), f32(-1))
    distance[0] = distance[-1] = -1
    strides = flat_strides(window)
    offset = top * strides[-1]
    pixels = centres @ strides[::-1] + (sum(strides) - offset)
    distance.reshape(-1)[pixels], front.reshape(-1)[pixels] = 0, np.arange(len(pixels))

    # Each crack is crossed at most once, which bounds the entries.
    entries = np.empty((_BUCKETS + window.ndim * window.size + len(pixels), 2), np.int32)
    entries[:_BUCKETS] = 0
    queue = _Queue(entries, np.arange(_BUCKETS, dtype=np.int32), np.array([_BUCKETS, 0, 0]))
    covered = np.zeros((len(pixels), 2 + len(planes)), f32)  # density, pixels, mean colour
    weights = f32(velocity.colour * LAB_STEP**2), f32(velocity.mean_area), f32(velocity.alpha)
    flat = density[top:].reshape(-1), window.reshape(-1), front.reshape(-1), distance.reshape(-1)
    moves = _moves(strides, spacing)
    _enqueue(queue, pixels.astype(np.int64, copy=False))
    while _advance_fronts(
        planes.reshape(len(planes), -1), offset, moves, *flat, centre_labels, covered, weights, queue
    ):
        pass
    return np.abs(distance, out=distance)


def _moves(strides: tuple[int, ...], spacing: tuple[float, ...]) -> tuple[Move, ...]:
    """In a volume nothing lies sideways, so that distances are plain path lengths, which segment as well."""
    if len(strides) == 2:
        return (-1, strides[1], _ONE), (1, strides[1], _ONE), (-strides[1], 1, _ONE), (strides[1], 1, _ONE)
    sides = zip(strides, spacing[::-1], strict=True)
    return tuple((sign * stride, 0, f32(side)) for stride, side in sides for sign in (-1, 1))


@kernel
def _enqueue(queue: _Queue, pixels: np.ndarray) -> None:
    for pixel in pixels:
        _push(queue.entries, queue.last, queue.state[0], pixel, 0)
        queue.state[0] += 1


@kernel(inline=True)
def _push(entries: np.ndarray, last: np.ndarray, entry: int, pixel: int, bucket: int) -> None:
    entries[u32(entry), 0], entries[u32(entry), 1] = pixel, 0
    entries[u32(last[u32(bucket)]), 1] = entry
    last[u32(bucket)] = entry


@kernel(fast=True)
def _advance_fronts(
    planes: np.ndarray,
    offset: int,
    moves: tuple[Move, ...],
    density: np.ndarray,
    labels: np.ndarray,
    front: np.ndarray,
    distance: np.ndarray,
    centre_labels: np.ndarray,
    covered: np.ndarray,
    weights: tuple[np.float32, np.float32, np.float32],
    queue: _Queue,
) -> bool:
    """Label a batch of pixels, and say whether any are left. A labelled pixel's distance is stored negated."""
    colour_weight, mean_area, alpha = weights
    entries, last, state = queue
    used, bucket, entry = state[0], state[1], state[2]
    for _ in range(_PIXELS_PER_CALL):
        while entries[u32(entry), 1] == 0:
            entry = bucket = bucket + 1
            if bucket == _BUCKETS:
                return False
        entry = entries[u32(entry), 1]
        pixel = entries[u32(entry), 0]
        reached, own = distance[u32(pixel)], front[u32(pixel)]
        if reached < 0:
            continue
        distance[u32(pixel)], labels[u32(pixel)] = -reached - f32(1e-20), centre_labels[u32(own)]
        sums = covered[u32(own)]
        sums[0] += density[u32(pixel)]
        sums[1] += f32(1)
        for channel in range(len(planes)):
            sums[2 + channel] += (f32(planes[channel, u32(offset + pixel)]) - sums[2 + channel]) / sums[1]
        slowdown = f32(1)
        if sums[0] > mean_area:  # Eq. 11
            slowdown /= max(np.exp(f32(-0.5) * (alpha * (sums[0] / mean_area - f32(1))) ** 2), f32(_MIN_SPEED))

        for step, sideways, length in moves:
            neighbour = u32(pixel + step)
            if distance[neighbour] <= reached:
                continue
            error = f32(0)
            for channel in range(len(planes)):
                error += (f32(planes[channel, u32(offset + neighbour)]) - sums[2 + channel]) ** 2
            cost = (density[neighbour] * slowdown + colour_weight * error) * length
            # The upwind solution of Eq. 12, from this pixel and one beside the neighbour that the same front holds.
            lag = cost
            for side in (u32(neighbour - sideways), u32(neighbour + sideways)):
                same_front = (front[side] == own) & (distance[side] < 0)
                lag = min(lag, abs(reached + distance[side])) if same_front else lag
            arrival = (
                reached + f32(0.5) * (np.sqrt(f32(2) * cost * cost - lag * lag) - lag) if lag < cost else reached + cost
            )
            if arrival < distance[neighbour]:
                distance[neighbour], front[neighbour] = arrival, own
                # A float's leading bits are close to its logarithm.
                key = (f32(arrival + f32(1)).view(np.int32) >> 17) - (127 << 6)
                _push(entries, last, used, neighbour, min(max(key, bucket), _BUCKETS - 1))
                used += 1
    state[0], state[1], state[2] = used, bucket, entry
    return True
