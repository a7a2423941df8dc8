"""Coding an image at a smaller size, when a budget could not pay for its fine detail anyway."""

import math
from dataclasses import replace

import numpy as np

from sspx.apps.compression.encoder.container.scaling import to_plane
from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.strategy import is_flat
from sspx.apps.compression.format.container.file_header import FileHeader, pack_header

MAX_SHRINK = 127
# Bits per pixel. Below the first a photograph is shrunk, and the scarcer its bits the nearer they come to the second.
_SCARCE, _AMPLE = 0.03, 0.09
_SCARCE_IF_FLAT = 0.002  # sharp outlines are cheap, and shrinking would blur them
_FRAMING_BYTES = 12  # round the header, with a lossy stream's parameters
_PREVIEW_BYTES = 120  # with fewer, an image is shrunk further still and enlarged softly, so that no outline is hard
_MAX_PREVIEW_RATE, _PREVIEW_CHANGES = 0.35, (0, 2, -2, 4)
_MIN_SIDE = 16  # the longer one


def shrunk_for_budget(source: Source, header: FileHeader, max_bytes: int) -> list[FileHeader]:
    """The header with the shrinking that suits a budget. The user's partition is only exact at full size.

    A preview gets a few sizes to try, since one region more or less is a large part of its bytes.
    """
    n_bytes = max(max_bytes - len(pack_header(header)) - _FRAMING_BYTES, 1)
    rate = 8 * n_bytes / source.n_shown
    if header.has_labels or rate >= _SCARCE or (rate >= _SCARCE_IF_FLAT and _is_flat(source, header)):
        return [header]
    is_preview = n_bytes < _PREVIEW_BYTES
    coded_rate = min(_SCARCE**2 / rate, _AMPLE)
    if is_preview:
        coded_rate = min(_AMPLE * (_PREVIEW_BYTES / n_bytes) ** 1.5, _MAX_PREVIEW_RATE)
    factor = min(math.sqrt(coded_rate / rate), max(max(header.shape[:2]) / _MIN_SIDE, 1))
    octave = int(math.log2(factor))
    shrink = 8 * octave + round(8 * factor / 2**octave) - 8
    shrinks = [shrink + change for change in (_PREVIEW_CHANGES if is_preview and shrink else (0,))]
    return [
        replace(header, shrink=one, is_soft=is_preview and one > 0) for one in np.clip(shrinks, 0, MAX_SHRINK).tolist()
    ]


def _is_flat(source: Source, header: FileHeader) -> bool:
    planes = []
    for band in header.groups[0]:
        values, (low, high) = source.survey[..., band], header.range_of(band)
        planes.append(to_plane(header, band, values, (values >= low) & (values <= high)))
    return is_flat(np.stack(planes))
