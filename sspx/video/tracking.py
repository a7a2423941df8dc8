"""`segment_video`: move the superpixels, fit them to the next frame, and keep their labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sspx.errors import ArgumentError
from sspx.flic.move import MEAN_COLOUR, SIZE, measure_clusters
from sspx.geodesic.tuned import Preprocessed, preprocess, refine
from sspx.inputs import gate, pyramid
from sspx.inputs.colour import content_range, full_size_level
from sspx.inputs.pyramid import LAB_STEP, Level
from sspx.regions.exact_count import enforce_count
from sspx.regions.merging import relabel
from sspx.regions.scanning import region_graph
from sspx.regions.statistics import RegionGraph
from sspx.request import COMPACTNESS, Request, make_request
from sspx.video.flow import UNMATCHED, estimate_motion, warp_labels
from sspx.video.resegmenting import Warped, resegment

_VIDEO_CELL_AREA = 128  # half of what a still image gets: warped borders make up for the coarser level
_COARSEST_AREA = 400  # of the pyramid for motion; its top level sees shifts of about a tenth of the frame
# At a scene cut, warped superpixels change colour by a share of the variance between them, and by some CIELAB units.
_CUT_SHARE, _MIN_CUT_CHANGE = 0.5, 5.0


class _Tracks(NamedTuple):
    """What one frame leaves for the next."""

    frame: np.ndarray
    mask: np.ndarray | None
    labels: np.ndarray  # bordered, on the working level, numbered by row of the other fields
    graph: RegionGraph
    track_ids: np.ndarray  # (n,) the labels that the user sees
    motion: np.ndarray  # (n, 2) the last shift, as a first guess at the next
    remainder: np.ndarray  # (n, 2) the part of a pixel that the labels have yet to move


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

    A label stays on its part of the scene. Every frame has exactly `n_segments` connected labels. A new one
    gets a number that has not been used, and after a scene cut they all do.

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
    next_id = start_label = gate.as_count(start_label, "start_label", least=0)
    tracks, range_so_far = None, None
    for index, frame in enumerate(frames):
        array, frame_mask = gate.as_masked_image(frame, mask, channel_axis)
        if tracks is not None and array.shape != tracks.frame.shape:
            raise ArgumentError(
                "frames", f"must all have the shape {tracks.frame.shape}, but frame {index} has {array.shape}"
            )
        if value_range is None and array.dtype != np.uint8:
            range_so_far = _widened(range_so_far, array, frame_mask)
        scale = range_so_far if value_range is None else value_range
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
        labels, tracks = _segment_frame(request, array, tracks, next_id)
        next_id = max(next_id, int(tracks.track_ids.max()) + 1)
        if next_id >= 2**31:
            raise ArgumentError(
                "frames", f"need more labels than int32 holds at frame {index}; cut the clip into parts"
            )
        relabel(labels, (tracks.track_ids - start_label).astype(np.int32), workers)
        yield pyramid.without_border(labels, start_label)


def _widened(
    range_so_far: tuple[float, float] | None, frame: np.ndarray, mask: np.ndarray | None
) -> tuple[float, float] | None:
    """The range so far. The first frame alone will not do, since clips fade in."""
    lows, highs = gate.channel_extremes(frame, mask)
    if (lows == highs).all():
        return range_so_far
    low, high = content_range(frame, mask=mask, channel_axis=-1)
    return (low, high) if range_so_far is None else (min(low, range_so_far[0]), max(high, range_so_far[1]))


def _segment_frame(
    request: Request, frame: np.ndarray, tracks: _Tracks | None, next_id: int
) -> tuple[np.ndarray, _Tracks]:
    """Full-size bordered labels for a frame, and its tracks."""
    n, prepared = request.n_segments, preprocess(request, _VIDEO_CELL_AREA)
    warped = None
    if tracks is not None and tracks.labels.shape == prepared.levels[-1].planes.shape[1:]:
        warped, tracks = _warp(request, prepared, tracks)
    working, graph, parent = resegment(request, prepared, warped)
    labels = refine(request, prepared, working, graph)
    mapping = enforce_count(request, labels, len(parent))
    if mapping is not None:  # the mask has islands too small for the working level
        inherited = np.full(n, UNMATCHED)
        np.maximum.at(inherited, mapping[: len(parent)], parent)
        if working is not labels:
            relabel(working, mapping)
        parent, graph = inherited, region_graph(prepared.levels[-1].planes, working, n, None)

    new = parent == UNMATCHED
    track_ids, motion, remainder = next_id + np.cumsum(new) - 1, np.zeros((n, 2)), np.zeros((n, 2))
    if tracks is not None and not new.all():
        old = parent[~new]
        track_ids[~new], motion[~new], remainder[~new] = (
            tracks.track_ids[old],
            tracks.motion[old],
            tracks.remainder[old],
        )
        motion[new] = np.median(motion[~new], axis=0)
    mask = None if request.level.mask is None else request.level.mask.copy()  # callers may reuse their buffers
    return labels, _Tracks(frame.copy(), mask, working.copy(), graph, track_ids, motion, remainder)


def _warp(request: Request, prepared: Preprocessed, tracks: _Tracks) -> tuple[Warped | None, _Tracks]:
    """The last frame's labels where they lie in this one, or None after a cut."""
    now = prepared.levels[-1]
    # Converted again, so that both frames share a scale and principal components.
    previous = full_size_level(tracks.frame, tracks.mask, request.conversion, request.workers)
    previous = replace(previous, mask=request.level.mask)  # the mask decides how many levels a pyramid has
    before = pyramid.build(previous, _COARSEST_AREA, request.workers)[len(prepared.levels) - 1 :]
    after = pyramid.build(now, _COARSEST_AREA, request.workers)
    motion = estimate_motion(before[: len(after)], after, tracks.labels, tracks.graph, tracks.motion)
    shift = np.rint(motion + tracks.remainder)
    warped = warp_labels(before[0], now, tracks.labels, shift)
    if _is_cut(before[0], now, tracks.labels, warped, len(motion)):
        return None, tracks
    tracks = tracks._replace(motion=motion, remainder=motion + tracks.remainder - shift)
    return Warped(warped, tracks.graph.regions, motion), tracks


def _is_cut(before: Level, after: Level, labels: np.ndarray, warped: np.ndarray, count: int) -> bool:
    old, new = measure_clusters(before, labels, count), measure_clusters(after, warped, count)
    weight = np.minimum(old[:, SIZE], new[:, SIZE])
    if not weight.any():
        return True
    old, new = old[:, MEAN_COLOUR:] * LAB_STEP, new[:, MEAN_COLOUR:] * LAB_STEP
    change = np.average(((new - old) ** 2).sum(1), weights=weight)
    spread = sum(np.average(((c - np.average(c, 0, weight)) ** 2).sum(1), weights=weight) for c in (old, new)) / 2
    return bool(change > max(_CUT_SHARE * spread, _MIN_CUT_CHANGE**2))
