"""One motion for each superpixel, by coarse-to-fine Lucas-Kanade, and the labels warped along it."""

import numpy as np

from sspx.compiling import kernel, u32
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.statistics import LENGTH, RegionGraph, mean_colours

UNMATCHED = -1  # a warped label where nothing arrived: the scene is disoccluded there
_ITERATIONS = (1, 3, 2)  # on the finest level, the next, and all coarser ones
_NOISE = 4.0  # CIELAB units: pixels that disagree by more are probably occluded, and count for less
_SMOOTHNESS = 3.0  # how strongly neighbours of one colour move together, which decides motion where there is no texture
_COLOUR_SCALE = 15.0  # the colour distance at which that coupling has halved
_MOTION_SCALE = 0.5  # the difference in motion, in pixels, that halves it too
_PROPAGATION_DEPTH = 1  # the coarsest level on which neighbours' motions are tried as candidates, as in PatchMatch
_CANDIDATES = 6  # how many motions are tried: more is slower
_MAX_ERROR = 70.0  # the most that one pixel counts against a motion, in CIELAB units
_HYSTERESIS = 0.97  # another motion must fit this much better

f32 = np.float32


def estimate_motion(
    before: list[Level], after: list[Level], labels: np.ndarray, graph: RegionGraph, guess: np.ndarray
) -> np.ndarray:
    """The (n, 2) shift of each superpixel between two pyramids, in pixels of the first level, on which `labels` lie."""
    colour = mean_colours(graph.regions) * LAB_STEP
    coupling = _SMOOTHNESS * graph.borders[:, LENGTH] / _cauchy_divisor(colour, graph.pairs, _COLOUR_SCALE)
    motion = guess.copy()
    for depth in reversed(range(len(before))):
        scale = 1 << depth
        sampled = np.ascontiguousarray(labels[1:-1, 1:-1][::scale, ::scale])
        for _ in range(_ITERATIONS[min(depth, len(_ITERATIONS) - 1)]):
            if depth <= _PROPAGATION_DEPTH:
                motion = _propagate(before[0], after[0], labels, graph.pairs, motion, guess)
            weights = coupling / _cauchy_divisor(motion, graph.pairs, _MOTION_SCALE * scale)
            equations, shift = np.zeros((len(motion), 5), f32), motion / scale
            _add_equations(before[depth].planes, after[depth].planes, sampled, shift, equations)
            _solve_jacobi(equations, graph.pairs, weights, np.empty((len(motion), 3)), shift.copy(), shift)
            motion = shift * scale
    return motion


def _cauchy_divisor(values: np.ndarray, pairs: np.ndarray, scale: float) -> np.ndarray:
    """1 + (d / scale)² for each pair, where d is the distance between its two rows of `values`."""
    return 1 + ((values[pairs[:, 0]] - values[pairs[:, 1]]) ** 2).sum(1) / scale**2


def _propagate(
    before: Level, after: Level, labels: np.ndarray, pairs: np.ndarray, motion: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """Let each superpixel take a neighbour's motion, or its own last one, if that fits better.

    Coarse levels smear motion across an object's outline, further than Lucas-Kanade can correct.
    """
    candidates, counts = np.zeros((len(motion), _CANDIDATES, 2)), np.ones(len(motion), np.int64)
    candidates[:, 0] = motion
    _list_candidates(pairs, motion, guess, candidates, counts)
    errors = np.where(np.arange(_CANDIDATES) < counts[:, None], f32(0), f32(np.inf))
    shifts = np.rint(candidates).astype(np.int64)
    _add_errors(before.planes, after.planes, labels, shifts, counts, f32(_MAX_ERROR / LAB_STEP), errors)
    errors[:, 0] *= _HYSTERESIS
    return candidates[np.arange(len(motion)), errors.argmin(1)]


@kernel
def _list_candidates(
    pairs: np.ndarray, motion: np.ndarray, guess: np.ndarray, candidates: np.ndarray, counts: np.ndarray
) -> None:
    for label in range(len(motion)):
        _add_candidate(candidates[label], counts[label:], guess[label])
    for border in range(len(pairs)):
        for side in range(2):
            label = pairs[border, side]
            _add_candidate(candidates[label], counts[label:], motion[pairs[border, 1 - side]])


@kernel
def _add_candidate(candidates: np.ndarray, count: np.ndarray, shift: np.ndarray) -> None:
    for known in range(count[0]):
        if abs(candidates[known, 0] - shift[0]) + abs(candidates[known, 1] - shift[1]) < 1:
            return
    if count[0] < len(candidates):
        candidates[count[0], 0], candidates[count[0], 1] = shift[0], shift[1]
        count[0] += 1


@kernel(fast=True)
def _add_errors(
    before: np.ndarray,
    after: np.ndarray,
    labels: np.ndarray,
    candidates: np.ndarray,
    counts: np.ndarray,
    max_error: np.float32,
    errors: np.ndarray,
) -> None:
    height, width = labels.shape[0] - 2, labels.shape[1] - 2
    for row in range(1, height + 1, 2):
        for col in range(1, width + 1, 2):
            label = labels[row, col]
            if label < 0 or counts[label] == 1:
                continue
            for k in range(counts[label]):
                y = min(max(row + candidates[label, k, 0], 1), height)
                x = min(max(col + candidates[label, k, 1], 1), width)
                errors[label, k] += min(_difference(before, row, col, after, y, x), max_error)


@kernel(fast=True, inline=True)
def _difference(before: np.ndarray, row: int, col: int, after: np.ndarray, y: int, x: int) -> np.float32:
    total = 0
    for channel in range(3):
        total += abs(int(before[channel, u32(row), u32(col)]) - int(after[channel, u32(y), u32(x)]))
    return f32(total)


def warp_labels(before: Level, after: Level, labels: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Move bordered labels by whole pixels. Where two arrive, the one whose colour fits is in front."""
    warped, least_error = np.full_like(labels, UNMATCHED), np.full(labels.shape, np.inf, f32)
    _splat(before.planes, after.planes, labels, shift.astype(np.int64), least_error, warped)
    return warped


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
def _solve_jacobi(
    equations: np.ndarray,
    pairs: np.ndarray,
    coupling: np.ndarray,
    prior: np.ndarray,
    start: np.ndarray,
    shift: np.ndarray,
) -> None:
    """Solve all the equations together with a smoothness term between neighbours, by Jacobi's method."""
    for _ in range(8):
        for label in range(len(shift)):
            prior[label, 0], prior[label, 1], prior[label, 2] = 0, 0, 1e-2
        for border in range(len(pairs)):
            for side in range(2):
                own, other = u32(pairs[border, side]), u32(pairs[border, 1 - side])
                prior[own, 0] += coupling[border] * (shift[other, 0] - start[own, 0])
                prior[own, 1] += coupling[border] * (shift[other, 1] - start[own, 1])
                prior[own, 2] += coupling[border]
        for label in range(len(shift)):
            weight = prior[label, 2]
            yy, xy, xx = equations[label, 0] + weight, equations[label, 1], equations[label, 2] + weight
            y, x = equations[label, 3] + prior[label, 0], equations[label, 4] + prior[label, 1]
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
    least_error: np.ndarray,
    warped: np.ndarray,
) -> None:
    for row in range(labels.shape[0]):
        for col in range(labels.shape[1]):
            label = labels[row, col]
            if label < 0:
                continue
            y, x = row + shift[u32(label), 0], col + shift[u32(label), 1]
            if 0 < y < labels.shape[0] - 1 and 0 < x < labels.shape[1] - 1:
                error = _difference(before, row, col, after, y, x)
                if error < least_error[y, x]:
                    least_error[y, x], warped[y, x] = error, label
