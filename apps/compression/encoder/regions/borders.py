"""Refining the borders between regions to lower distortion + lambda * rate.

Wherever a border between two regions runs across the picture, it is a function from column to row. Each column's crack
may move up or down, and the Viterbi algorithm picks the best of all 3**n combinations. The rate of a *rise*, the change
of row from one column to the next, depends on the two rises before it. So straight and evenly curved outlines are
cheap, as they are for the outline coder. Borders that run down the picture get the same treatment, transposed.
"""

from typing import NamedTuple

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.regions.polynomials import ORIGIN_COL, ORIGIN_ROW, evaluate
from sspx.apps.compression.format.storage import as_int

_STEEPEST = 3  # rises beyond this only cost their length
# A rough model of the outline coder, in bits. The results hardly change within a third of these values.
_LENGTH_BITS, _TURNING_BITS = 0.6, 1.0  # for each crack of a rise, and for rising at all
_CHANGING_BITS, _RESUMING_BITS, _REVERSING_BITS = 1.5, 0.9, 1.8  # for a new slope, the one before, and the opposite
_END_BITS = 1.3  # for a crack gained beside the end of a stretch
_VANISHING_BITS = 0.5  # for a crack saved where a thin region vanishes
_BEAM_BITS = 6.0  # paths this far behind the best are dropped; wider is slower and rarely better
_FORBIDDEN = 1e30


def _rise_bits() -> np.ndarray:
    """The bits for a rise, indexed by the two rises before it and itself."""
    older, old, new = np.mgrid[:7, :7, :7] - _STEEPEST
    changing = (new != old) * np.where(new == older, _RESUMING_BITS, _CHANGING_BITS)
    reversing = (new * old < 0) | ((new * older < 0) & (old == 0))
    return _TURNING_BITS * (new != 0) + changing + _REVERSING_BITS * reversing


_RISE_BITS = _rise_bits()


class _Trellis(NamedTuple):
    """Working memory for one stretch of border."""

    rows: np.ndarray  # the border's row in each column
    costs: np.ndarray  # (n, 3): in bits, of moving up, staying and moving down
    back: np.ndarray  # (n, 27): the back pointers
    totals: np.ndarray  # (2, 27): the path costs at this column and the last


def refine_borders(
    planes: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    polynomials: np.ndarray,
    boxes: np.ndarray,
    rd_lambda: float,
    distance: int,
) -> np.ndarray:
    """One pass each way, with moves of `distance` pixels. Regions may come out disconnected."""
    longest = max(regions.shape)
    trellis = _Trellis(
        np.empty(longest, np.int64), np.empty((longest, 3)), np.empty((longest, 27), np.int8), np.empty((2, 27))
    )
    for transposed in (True, False):
        regions = regions.T.copy()
        seen = np.zeros(regions.shape, bool)
        _refine(planes, weights, regions, polynomials, boxes, rd_lambda, distance, transposed, seen, trellis)
    return regions


@kernel
def _refine(
    planes: np.ndarray,
    weights: np.ndarray,
    regions: np.ndarray,
    polynomials: np.ndarray,
    boxes: np.ndarray,
    rd_lambda: float,
    distance: int,
    transposed: bool,
    seen: np.ndarray,
    trellis: _Trellis,
) -> None:
    rows, costs, back, totals = trellis
    height, width = regions.shape
    for start_row in range(1, height):
        for start in range(width):
            upper, lower = regions[start_row - 1, start], regions[start_row, start]
            if upper == lower or seen[start_row, start]:
                continue
            row, before, first = start_row, start_row, start + 1
            while before > 0:
                row, first = before, first - 1
                before = _follow(regions, seen, row, first, as_int(-1))
            count = as_int(0)
            while row > 0:
                rows[count], seen[row, first + count] = row, True
                row = _follow(regions, seen, row, first + count, as_int(1))
                count += 1
            for i in range(count):
                col, costs[i, 1] = first + i, 0.0
                for move in (-1, 1):
                    old, new = (upper, lower) if move < 0 else (lower, upper)
                    row, change, cracks = rows[i] + min(move, 0), 0.0, 0
                    for _ in range(distance):  # over the pixels that would change sides
                        if not 0 <= row < height or regions[row, col] != old:
                            change = _FORBIDDEN * rd_lambda
                            break
                        y, x = (col, row) if transposed else (row, col)
                        for plane in range(len(planes)):
                            value, weight = planes[plane, y, x], weights[y, x] if len(weights) else 1.0
                            after = value - _value_at(polynomials, boxes, new, plane, y, x)
                            now = value - _value_at(polynomials, boxes, old, plane, y, x)
                            change += weight * (after * after - now * now)
                        if i == 0 and col > 0:
                            cracks += _cracks_gained(regions[row, col - 1], old, new)
                        if i == count - 1 and col < width - 1:
                            cracks += _cracks_gained(regions[row, col + 1], old, new)
                        row += move
                    beyond = _cracks_gained(regions[row, col], old, new) - 1 if 0 <= row < height else -1
                    costs[i, 1 + move] = change / rd_lambda + _END_BITS * cracks + _VANISHING_BITS * beyond
            state = _best_moves(rows, costs, count, distance, back, totals)
            for i in range(count - 1, -1, -1):
                move = state % 3 - 1
                if move:
                    for row in range(rows[i] + distance * min(move, 0), rows[i] + distance * max(move, 0)):
                        regions[row, first + i] = lower if move < 0 else upper
                    seen[min(rows[i] + distance * move, height - 1), first + i] = True
                state = 9 * as_int(back[i, state]) + state // 3


@kernel(inline=True)
def _value_at(polynomials: np.ndarray, boxes: np.ndarray, region: int, plane: int, row: int, col: int) -> float:
    return evaluate(polynomials, region, plane, row - boxes[region, ORIGIN_ROW], col - boxes[region, ORIGIN_COL])


@kernel
def _cracks_gained(neighbour: int, old: int, new: int) -> int:
    return as_int(neighbour == old) - as_int(neighbour == new)


@kernel
def _follow(regions: np.ndarray, seen: np.ndarray, row: int, col: int, step: int) -> int:
    """The row at which the border above pixel (row, col) crosses the next column, or 0 if it does not."""
    height, width = regions.shape
    upper, lower, beside = regions[row - 1, col], regions[row, col], col + step
    found = 0
    if 0 <= beside < width:
        while row < height - 1 and regions[row, beside] == upper and regions[row, col] == lower:
            row += 1
        while row > 1 and regions[row - 1, beside] == lower and regions[row - 1, col] == upper:
            row -= 1
        if regions[row - 1, beside] == upper and regions[row, beside] == lower and not seen[row, beside]:
            found = row
    return found


@kernel(fast=True)
def _best_moves(
    rows: np.ndarray, costs: np.ndarray, count: int, distance: int, back: np.ndarray, totals: np.ndarray
) -> int:
    """Viterbi. A state is the last three moves in base 3. Returns the best last state, and fills `back`."""
    for state in range(27):
        totals[0, state] = costs[0, state % 3] if state // 3 == 4 else _FORBIDDEN
    for i in range(1, count):
        now, before = totals[i & 1], totals[1 - (i & 1)]
        rise = rows[i] - rows[i - 1]
        for state in range(27):
            now[state] = _FORBIDDEN
        for earlier in range(27):
            if before[earlier] >= _FORBIDDEN:
                continue
            a, b, c = earlier // 9, earlier // 3 % 3, earlier % 3
            old = _rise_index(rows[i - 1] - rows[i - 2] + distance * (c - b)) if i > 1 else -1
            older = _rise_index(rows[i - 2] - rows[i - 3] + distance * (b - a)) if i > 2 else old
            for move in range(3):
                new = _rise_index(rise + distance * (move - c))
                bits = _RISE_BITS[older, old, new] if i > 1 else _RISE_BITS[new, new, new]
                total = before[earlier] + costs[i, move] + bits + _LENGTH_BITS * abs(rise + distance * (move - c))
                state = 9 * b + 3 * c + move
                if total < now[state]:
                    now[state], back[i, state] = total, a
        least = _FORBIDDEN
        for state in range(27):
            least = min(least, now[state])
        for state in range(27):
            if now[state] > least + _BEAM_BITS:
                now[state] = _FORBIDDEN
    last, best = totals[count - 1 & 1], 13
    for state in range(27):
        if last[state] < last[best]:
            best = state
    return best


@kernel
def _rise_index(rise: int) -> int:
    return min(max(rise, -_STEEPEST), _STEEPEST) + _STEEPEST
