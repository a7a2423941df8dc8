"""`segment_video`: move the superpixels, fit them to the next frame, and keep their numbers."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.flic.move import AREA, COLOUR, measure_seeds
from sspx.geodesic.tuned import Evidence, gather_evidence, refine
from sspx.inputs import gate, pyramid
from sspx.inputs.colour import content_range, full_size_level
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.exact import make_exact
from sspx.regions.merging import rename
from sspx.regions.tally import Tally, tally
from sspx.request import COMPACTNESS, Request, make_request
from sspx.video.flow import UNKNOWN, carry, estimate_motion
from sspx.video.regrouping import Carried, regroup

_WORKING_CELL = 128  # half of what a still image gets: carried borders make up for the coarser level
_COARSEST_AREA = 400  # of the pyramid for motion; its top level sees shifts of about a tenth of the frame
_CUT = 0.5  # a scene cut: carried superpixels change colour by this share of the variance between superpixels ...
_FLICKER = 5.0  # ... and by more than this many CIELAB units


class _Tracks(NamedTuple):
    """What one frame leaves for the next."""

    frame: np.ndarray
    mask: np.ndarray | None
    labels: np.ndarray  # bordered, on the working level, numbered by row of the other fields
    graph: Tally
    numbers: np.ndarray  # (n,) the labels that the user sees
    motion: np.ndarray  # (n, 2) the last shift, as a first guess at the next
    lag: np.ndarray  # (n, 2) the part of a pixel that the labels have yet to move


def segment_video(
    frames: Iterable[ArrayLike],
    n_segments: int,
    *,
    edges: str = "gradient",
    mask: ArrayLike | None = None,
    compactness: float = COMPACTNESS,
    value_range: tuple[float, float] | None = None,
    start_label: int = 0,
    channel_axis: gate.ChannelAxis = "last",
    workers: int = 1,
) -> Iterator[np.ndarray]:
    """Yield geodesic superpixels for each frame, lazily and in constant memory.

    A label stays on its piece of the scene. Every frame has exactly `n_segments` connected labels. One that is
    born gets a number that has not been used, and after a scene cut they all do.

    Parameters
    ----------
    frames : iterable of (H, W) or (H, W, C) arrays, all of one shape
    value_range : (low, high), optional
        By default 0 to 255 for uint8, and otherwise the range of the frames so far.
    n_segments, edges, mask, compactness, start_label, channel_axis, workers
        As for `segment`. The mask serves every frame; a frame that is a NumPy masked array adds its own.

    Yields
    ------
    (H, W) int32

    Examples
    --------
    >>> first, second = segment_video([np.eye(20)] * 2, 4)
    >>> np.unique(second).tolist()
    [0, 1, 2, 3]
    """
    unused = start_label = gate.as_count(start_label, "start_label", least=0)
    tracks, seen = None, None
    for index, frame in enumerate(frames):
        array, frame_mask = gate.as_masked_image(frame, mask, channel_axis)
        if tracks is not None and array.shape != tracks.frame.shape:
            raise ArgumentError(
                "frames", f"must all have the shape {tracks.frame.shape}, but frame {index} has {array.shape}"
            )
        if value_range is None and array.dtype != np.uint8:
            seen = _widened(seen, array, frame_mask)
        scale = seen if value_range is None else value_range
        request = make_request(
            array,
            n_segments,
            edges=edges,
            mask=frame_mask,
            compactness=compactness,
            value_range=scale,
            channel_axis=-1,
            workers=workers,
        )
        labels, tracks = _advance(request, array, tracks, unused)
        unused = max(unused, int(tracks.numbers.max()) + 1)
        if unused >= 2**31:
            raise ArgumentError(
                "frames", f"need more labels than int32 holds at frame {index}; cut the clip into parts"
            )
        rename(labels, (tracks.numbers - start_label).astype(np.int32), workers)
        yield pyramid.without_border(labels, start_label)


def _widened(
    seen: tuple[float, float] | None, frame: np.ndarray, mask: np.ndarray | None
) -> tuple[float, float] | None:
    """The range so far. The first frame alone will not do, since clips fade in."""
    lows, highs = gate.channel_extremes(frame, mask)
    if (lows == highs).all():
        return seen
    low, high = content_range(frame, mask=mask, channel_axis=-1)
    return (low, high) if seen is None else (min(low, seen[0]), max(high, seen[1]))


def _advance(request: Request, frame: np.ndarray, tracks: _Tracks | None, unused: int) -> tuple[np.ndarray, _Tracks]:
    """Full-size bordered labels for a frame, and its tracks."""
    n, mask, evidence = request.n_segments, request.level.mask, gather_evidence(request, _WORKING_CELL)
    carried = None
    if tracks is not None and tracks.labels.shape == evidence.levels[-1].planes.shape[1:]:
        carried, tracks = _follow(request, evidence, tracks)
    working, graph, parent = regroup(request, evidence, carried)
    labels = refine(request, evidence, working, graph)
    renamed = make_exact(request, labels, len(parent))
    if renamed is not None:  # the mask has islands too small for the working level
        inherited = np.full(n, UNKNOWN)
        np.maximum.at(inherited, renamed[: len(parent)], parent)
        if working is not labels:
            rename(working, renamed)
        parent, graph = inherited, tally(evidence.levels[-1].planes[:, 1:-1, 1:-1], working, n, None)

    born = parent == UNKNOWN
    numbers, motion, lag = unused + np.cumsum(born) - 1, np.zeros((n, 2)), np.zeros((n, 2))
    if tracks is not None and not born.all():
        numbers[~born], motion[~born], lag[~born] = (
            v[parent[~born]] for v in (tracks.numbers, tracks.motion, tracks.lag)
        )
        motion[born] = np.median(motion[~born], axis=0)
    return labels, _Tracks(
        frame.copy(), None if mask is None else mask.copy(), working.copy(), graph, numbers, motion, lag
    )


def _follow(request: Request, evidence: Evidence, tracks: _Tracks) -> tuple[Carried | None, _Tracks]:
    """The last frame's labels where they lie in this one, or None after a cut."""
    now = evidence.levels[-1]
    # Converted again, so that both frames share a scale and principal components.
    previous = full_size_level(tracks.frame, tracks.mask, request.conversion, request.workers)
    previous = previous._replace(mask=request.level.mask)  # the mask decides how many levels a pyramid has
    before = pyramid.build(previous, _COARSEST_AREA, request.workers)[len(evidence.levels) - 1 :]
    after = pyramid.build(now, _COARSEST_AREA, request.workers)
    motion = estimate_motion(before[: len(after)], after, tracks.labels, tracks.graph, tracks.motion)
    shift = np.rint(motion + tracks.lag)
    carried = carry(before[0], now, tracks.labels, shift)
    if _is_cut(before[0], now, tracks.labels, carried, len(motion)):
        return None, tracks
    return Carried(carried, tracks.graph.regions, motion), tracks._replace(
        motion=motion, lag=motion + tracks.lag - shift
    )


def _is_cut(before: Level, after: Level, labels: np.ndarray, carried: np.ndarray, count: int) -> bool:
    old, new = measure_seeds(before, labels, count), measure_seeds(after, carried, count)
    weight = np.minimum(old[:, AREA], new[:, AREA])
    if not weight.any():
        return True
    old, new = old[:, COLOUR:] * LAB_STEP, new[:, COLOUR:] * LAB_STEP
    change = np.average(((new - old) ** 2).sum(1), weights=weight)
    spread = sum(np.average(((c - np.average(c, 0, weight)) ** 2).sum(1), weights=weight) for c in (old, new)) / 2
    return bool(change > max(_CUT * spread, _FLICKER**2))
