"""One motion for each superpixel, by coarse-to-fine Lucas-Kanade, and the labels carried along it."""

import numpy as np

from sspx.compiling import kernel
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.tally import LENGTH, Tally, mean_colours

UNKNOWN = -1  # a carried label where nothing arrived: the scene has been uncovered there
_ITERATIONS = (1, 3, 2)  # on the finest level, the next, and all coarser ones
_NOISE = 4.0  # CIELAB units: pixels that disagree by more are probably covered up, and count for less
_COHESION = 3.0  # how strongly neighbours of one colour move together, which decides motion where there is no texture
_ALIKE = 15.0  # the colour distance at which that has halved
_SLIP = 0.5  # and the difference in motion, in pixels, at which it has halved again
_BORROW = 1  # the coarsest level on which neighbours' motions are tried outright
_CANDIDATES = 6  # how many motions are tried: more is slower
_CAP = 70.0  # the most that one pixel counts against a motion, in CIELAB units
_LOYALTY = 0.97  # another motion must fit this much better

f32, u32 = np.float32, np.uint32


def estimate_motion(
    before: list[Level], after: list[Level], labels: np.ndarray, graph: Tally, guess: np.ndarray
) -> np.ndarray:
    """The (n, 2) shift of each superpixel between two pyramids, in pixels of the first level, on which `labels` lie."""
    colour = mean_colours(graph.regions) * LAB_STEP
    unlike = ((colour[graph.pairs[:, 0]] - colour[graph.pairs[:, 1]]) ** 2).sum(1) / _ALIKE**2
    bonds, motion = _COHESION * graph.borders[:, LENGTH] / (1 + unlike), guess.copy()
    for depth in reversed(range(len(before))):
        scale = 1 << depth
        sampled = np.ascontiguousarray(labels[1:-1, 1:-1][::scale, ::scale])
        for _ in range(_ITERATIONS[min(depth, len(_ITERATIONS) - 1)]):
            if depth <= _BORROW:
                motion = _borrow(before[0], after[0], labels, graph.pairs, motion, guess)
            apart = ((motion[graph.pairs[:, 0]] - motion[graph.pairs[:, 1]]) ** 2).sum(1) / (_SLIP * scale) ** 2
            equations, shift = np.zeros((len(motion), 5), f32), motion / scale
            _add_equations(before[depth].planes, after[depth].planes, sampled, shift, equations)
            _relax(equations, graph.pairs, bonds / (1 + apart), np.empty((len(motion), 3)), shift.copy(), shift)
            motion = shift * scale
    return motion


def _borrow(
    before: Level, after: Level, labels: np.ndarray, pairs: np.ndarray, motion: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """Let each superpixel take a neighbour's motion, or its own last one, if that fits better.

    Coarse levels smear motion across an object's outline, further than Lucas-Kanade can pull it back.
    """
    options, counts = np.zeros((len(motion), _CANDIDATES, 2)), np.ones(len(motion), np.int64)
    options[:, 0] = motion
    _list_options(pairs, motion, guess, options, counts)
    errors = np.where(np.arange(_CANDIDATES) < counts[:, None], f32(0), f32(np.inf))
    _add_errors(
        before.planes, after.planes, labels, np.rint(options).astype(np.int64), counts, f32(_CAP / LAB_STEP), errors
    )
    errors[:, 0] *= _LOYALTY
    return options[np.arange(len(motion)), errors.argmin(1)]


@kernel
def _list_options(
    pairs: np.ndarray, motion: np.ndarray, guess: np.ndarray, options: np.ndarray, counts: np.ndarray
) -> None:
    for label in range(len(motion)):
        _offer(options[label], counts[label:], guess[label])
    for border in range(len(pairs)):
        for side in range(2):
            label = pairs[border, side]
            _offer(options[label], counts[label:], motion[pairs[border, 1 - side]])


@kernel
def _offer(options: np.ndarray, count: np.ndarray, shift: np.ndarray) -> None:
    for known in range(count[0]):
        if abs(options[known, 0] - shift[0]) + abs(options[known, 1] - shift[1]) < 1:
            return
    if count[0] < len(options):
        options[count[0], 0], options[count[0], 1] = shift[0], shift[1]
        count[0] += 1


@kernel(fast=True)
def _add_errors(
    before: np.ndarray,
    after: np.ndarray,
    labels: np.ndarray,
    options: np.ndarray,
    counts: np.ndarray,
    cap: np.float32,
    errors: np.ndarray,
) -> None:
    height, width = labels.shape[0] - 2, labels.shape[1] - 2
    for row in range(1, height + 1, 2):
        for col in range(1, width + 1, 2):
            label = labels[row, col]
            if label < 0 or counts[label] == 1:
                continue
            for k in range(counts[label]):
                y = min(max(row + options[label, k, 0], 1), height)
                x = min(max(col + options[label, k, 1], 1), width)
                errors[label, k] += min(_difference(before, row, col, after, y, x), cap)


@kernel(fast=True, inline=True)
def _difference(before: np.ndarray, row: int, col: int, after: np.ndarray, y: int, x: int) -> np.float32:
    total = 0
    for channel in range(3):
        total += abs(before[channel, u32(row), u32(col)] - after[channel, u32(y), u32(x)])
    return f32(total)


def carry(before: Level, after: Level, labels: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Move bordered labels by whole pixels. Where two arrive, the one whose colour fits is in front."""
    carried, misfit = np.full_like(labels, UNKNOWN), np.full(labels.shape, np.inf, f32)
    _splat(before.planes, after.planes, labels, shift.astype(np.int64), misfit, carried)
    return carried


@kernel(fast=True)
def _add_equations(
    before: np.ndarray, after: np.ndarray, labels: np.ndarray, shift: np.ndarray, equations: np.ndarray
) -> None:
    """Each superpixel's normal equations for a further shift: a symmetric matrix's three entries, and a vector."""
    height, width = labels.shape
    for row in range(height):
        for col in range(width):
            if labels[row, col] < 0:
                continue
            label = u32(labels[row, col])
            y, x = f32(row + 1 + shift[label, 0]), f32(col + 1 + shift[label, 1])
            if not (1 <= y <= height and 1 <= x <= width):
                continue
            top, left = u32(y), u32(x)
            down, across = y - f32(top), x - f32(left)
            yy = xy = xx = ye = xe = ee = f32(0)
            for channel in range(3):
                old, new = before[channel], after[channel]
                upper = f32(new[top, left]) + across * f32(new[top, left + 1] - new[top, left])
                lower = f32(new[top + 1, left]) + across * f32(new[top + 1, left + 1] - new[top + 1, left])
                error = f32(old[row + 1, col + 1]) - upper - down * (lower - upper)
                dy = f32(0.5) * f32(old[row + 2, col + 1] - old[row, col + 1])
                dx = f32(0.5) * f32(old[row + 1, col + 2] - old[row + 1, col])
                yy, xy, xx = yy + dy * dy, xy + dx * dy, xx + dx * dx
                ye, xe, ee = ye + dy * error, xe + dx * error, ee + error * error
            weight = f32(1) / (ee + f32((_NOISE / LAB_STEP) ** 2))
            for column, term in enumerate((yy, xy, xx, ye, xe)):
                equations[label, column] += weight * term * f32(_NOISE**2)


@kernel(fast=True)
def _relax(
    equations: np.ndarray, pairs: np.ndarray, bonds: np.ndarray, pull: np.ndarray, start: np.ndarray, shift: np.ndarray
) -> None:
    """Solve all the equations together with springs between neighbours, by Jacobi's method."""
    for _ in range(8):
        for label in range(len(shift)):
            pull[label, 0], pull[label, 1], pull[label, 2] = 0, 0, 1e-2
        for border in range(len(pairs)):
            for side in range(2):
                own, other = u32(pairs[border, side]), u32(pairs[border, 1 - side])
                pull[own, 0] += bonds[border] * (shift[other, 0] - start[own, 0])
                pull[own, 1] += bonds[border] * (shift[other, 1] - start[own, 1])
                pull[own, 2] += bonds[border]
        for label in range(len(shift)):
            yy, xy, xx = equations[label, 0] + pull[label, 2], equations[label, 1], equations[label, 2] + pull[label, 2]
            y, x = equations[label, 3] + pull[label, 0], equations[label, 4] + pull[label, 1]
            determinant = max(yy * xx - xy * xy, 1e-6)
            # The linearisation holds for about a pixel.
            shift[label, 0] = start[label, 0] + min(max((xx * y - xy * x) / determinant, -1.5), 1.5)
            shift[label, 1] = start[label, 1] + min(max((yy * x - xy * y) / determinant, -1.5), 1.5)


@kernel(fast=True)
def _splat(
    before: np.ndarray,
    after: np.ndarray,
    labels: np.ndarray,
    shift: np.ndarray,
    misfit: np.ndarray,
    carried: np.ndarray,
) -> None:
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            if label < 0:
                continue
            y, x = row + shift[u32(label), 0], col + shift[u32(label), 1]
            if 0 < y < labels.shape[0] - 1 and 0 < x < labels.shape[1] - 1:
                error = _difference(before, row, col, after, y, x)
                if error < misfit[y, x]:
                    misfit[y, x], carried[y, x] = error, label
