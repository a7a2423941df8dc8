"""The untidy queue against a heap."""

import heapq

import numpy as np
from hypothesis import given
from samples import rngs

from sspx.fronts.buckets import empty_queue, pop, push


@given(rngs)
def test_pixels_leave_by_distance_and_then_in_order_of_arrival(rng):
    queue, heap, bucket, head, reached = empty_queue(100, 600), [], 0, 0, 0
    for pixel in range(600):
        power, wanted = min(reached + int(rng.integers(3)), 20), int(rng.random() < 0.8)
        push(queue, pixel, np.float32(2**power - 1), bucket, wanted)
        if wanted:
            heapq.heappush(heap, (power, pixel))
        while heap and rng.random() < (0.3 if pixel < 599 else 1):
            reached, expected = heapq.heappop(heap)
            found, bucket, head = pop(queue, bucket, head)
            assert (found, bucket) == (expected, 64 * reached)
