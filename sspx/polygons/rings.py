"""Rings along the cracks between pixels.

A vertex is a corner of pixels, known by the flat index of the pixel to its north-west in the bordered labels. A ring
has a vertex where it turns and at every junction, so two neighbours have the same vertices along their border.
"""

from typing import NamedTuple

import numpy as np

from sspx.compiling import kernel

BEYOND_THE_FRAME = -2  # unlike masked pixels, so that there is a junction where their outline meets the frame


class Rings(NamedTuple):
    """Closed rings, end to end. Each starts at a junction if it has one, and otherwise at its first corner by rows."""

    corners: np.ndarray  # (V,)
    left: np.ndarray  # (V,) the piece that the ring bounds
    right: np.ndarray  # (V,) what lies across the edge that leaves the vertex
    is_last: np.ndarray  # (V,) bool, on the vertex that repeats a ring's first
    is_junction: np.ndarray  # bool, for every corner, in the shape of the bordered labels


def trace_rings(pieces: np.ndarray) -> Rings:
    """The rings of bordered labels in which each label is one 4-connected piece. No ring touches itself."""
    across, down = pieces[:, :-1] != pieces[:, 1:], pieces[:-1] != pieces[1:]
    is_junction = np.zeros(pieces.shape, bool)
    is_junction[:-1, :-1] = across[:-1].view(np.uint8) + across[1:] + down[:, :-1] + down[:, 1:] > 2
    is_junction[np.ix_([0, -2], [0, -2])] = True  # the frame's corners stay, like junctions
    # Each crack is walked at most twice, and a ring of four cracks or more repeats one vertex.
    room = 3 * (np.count_nonzero(across) + np.count_nonzero(down))
    (corners, left, right), is_last = np.empty((3, room), np.int32), np.empty(room, bool)
    may_start = np.zeros(pieces.shape, bool)
    may_start[:-1, :-1] = across[1:] & down[:, 1:]  # a ring's first corner by rows has cracks to its south and east
    starts = np.concatenate([np.flatnonzero(is_junction), np.flatnonzero(may_start)])
    rings = Rings(corners, left, right, is_last, is_junction)
    count = _trace(pieces.reshape(-1), pieces.shape[1], starts, np.zeros(pieces.size, np.uint8), rings)
    return Rings(corners[:count], left[:count], right[:count], is_last[:count], is_junction)


@kernel
def _trace(pieces: np.ndarray, stride: int, starts: np.ndarray, walked: np.ndarray, rings: Rings) -> int:
    """Walk each crack that leaves a start, with the piece on the left. `walked` has a bit for each heading.

    Where a piece touches itself at a corner, the ring turns right. That keeps the two sides of the pinch in separate
    rings, as the OGC's rules for a valid polygon demand.
    """
    # The headings are east, north, west and south, so adding one turns left.
    step, ahead_left = (1, -stride, -1, stride), (1, 0, stride, stride + 1)
    count = 0
    for start in starts:
        for first_heading in range(4):
            piece = pieces[start + ahead_left[first_heading]]
            is_crack = piece != pieces[start + ahead_left[(first_heading + 3) % 4]]
            if piece < 0 or not is_crack or walked[start] >> first_heading & 1:
                continue
            corner, heading, arrived = start, first_heading, -1
            while True:
                is_closed = walked[corner] >> heading & 1 == 1
                if is_closed or heading != arrived or rings.is_junction[corner // stride, corner % stride]:
                    rings.corners[count], rings.is_last[count] = corner, is_closed
                    rings.left[count], rings.right[count] = piece, pieces[corner + ahead_left[(heading + 3) % 4]]
                    count += 1
                if is_closed:
                    break
                walked[corner] |= 1 << heading
                corner, arrived = corner + step[heading], heading
                if pieces[corner + ahead_left[(heading + 3) % 4]] == piece:
                    heading = (heading + 3) % 4
                elif pieces[corner + ahead_left[heading]] != piece:
                    heading = (heading + 1) % 4
    return count
