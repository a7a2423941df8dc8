"""The untidy queue of Yatziv et al. (2006): pixels fall into buckets by distance, and leave one in order of arrival.

Buckets widen with distance, 64 to each doubling, so that any range of speeds fits in one short table. A bucket is a
chain of blocks of slots, so the pixels to come lie side by side. Emptied blocks are used again and stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel, u32

BUCKETS = 64 * 48
_PIXELS_PER_SLOT = 8192  # a larger image has fuller buckets, and so gets longer blocks
_BLOCK_BITS = (4, 9)


class Queue(NamedTuple):
    slots: np.ndarray  # pixels; but the last slot of a block tells where the next block starts
    tails: np.ndarray  # (BUCKETS,) the next free slot of each. Bucket b starts with block b.
    spare: np.ndarray  # the first slot never used, and the first of a chain of emptied blocks or -1
    block: int  # slots in a block, a power of two


def empty_queue(n_pixels: int, n_pushes: int) -> Queue:
    """A queue with room for so many pushes in all."""
    block = 1 << min(max((n_pixels // _PIXELS_PER_SLOT).bit_length(), _BLOCK_BITS[0]), _BLOCK_BITS[1])
    slots = np.empty((BUCKETS + n_pushes // (block - 1) + 1) * block, np.int32)
    return Queue(slots, np.arange(0, BUCKETS * block, block), np.array([BUCKETS * block, -1]), block)


@kernel(inline=True)
def push(queue: Queue, pixel: int, distance: np.float32, lowest_bucket: int, wanted: int) -> None:
    """Add a pixel if `wanted` is 1, and not if it is 0. A branch on that would often be mispredicted."""
    key = (np.float32(distance + np.float32(1)).view(np.int32) >> 17) - (127 << 6)  # about its logarithm
    bucket = u32(min(max(key, lowest_bucket), BUCKETS - 1))
    queue.slots[u32(queue.tails[bucket])] = pixel
    tail = queue.tails[bucket] + wanted
    if (tail + 1) & (queue.block - 1) == 0:
        start = queue.spare[1]
        if start < 0:
            start = queue.spare[0]
            queue.spare[0] += queue.block
        else:
            queue.spare[1] = queue.slots[u32(start)]
        queue.slots[u32(tail)] = start
        tail = start
    queue.tails[bucket] = tail


@kernel(inline=True)
def pop(queue: Queue, bucket: int, head: int) -> tuple[int, int, int]:
    """The next pixel of a queue that is not empty, and the bucket and slot to go on from. Both start at 0."""
    while head == queue.tails[u32(bucket)]:
        bucket += 1
        head = bucket * queue.block
    pixel, head = int(queue.slots[u32(head)]), head + 1
    if (head + 1) & (queue.block - 1) == 0:
        emptied, head = head + 1 - queue.block, int(queue.slots[u32(head)])
        queue.slots[u32(emptied)], queue.spare[1] = queue.spare[1], emptied
    return pixel, bucket, head


@kernel(inline=True)
def peek(queue: Queue, head: int, ahead: int) -> int:
    """A guess at the pixel that is so many pops ahead. Near the end of a block or a bucket, it is any number."""
    return int(queue.slots[u32(min(head + ahead, head | (queue.block - 1)))])
