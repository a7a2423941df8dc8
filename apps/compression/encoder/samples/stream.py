"""Encoding samples as a self-contained stream: which forms to try on a picture, and keeping the smallest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sspx.apps.compression.encoder.samples.forms import (
    OpenStream,
    write_palette,
    write_partition,
    write_plain,
    write_ranks,
)
from sspx.apps.compression.encoder.samples.survey import SampleSurvey, survey_samples
from sspx.apps.compression.encoder.samples.tables import common_step, find_palette, histograms_of, is_sparse, rank
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.samples.stream import MAX_TABLE_LENGTH

Attempt = Callable[[OpenStream], np.ndarray]  # writes a stream in one form, and returns what it decodes to
Encoded = tuple[bytes, np.ndarray]

_FEW = 12_000  # with fewer busy samples than this, trying every form takes no time
_BAND, _BAND_SPACING = 12, 144  # the rows on which a way of coding is tried out
_CANDIDATES_GAIN = 0.98  # they take time, so they must bring the size down to this
_CLEAR_SAVING = 0.85  # a bound that brings the estimated size under this share is surely of use
_MAX_PALETTE, _MAX_CLASSES = 256, 1 << 14  # colours
_MAX_CRACKS, _MAX_NEW = 0.25, 0.12  # a partition has fewer cracks per pixel, and fewer new colours per crack
_MAX_REPEATED = 0.7  # and a smaller share of repeats among its busy pixels


class _TooLargeError(Exception):
    """Stops an attempt that can no longer win."""


def encode_samples(
    samples: np.ndarray,
    max_error: int,
    *,
    valid: np.ndarray | None = None,
    limit: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Encoded | None:
    """A stream of (H, W, C) unsigned samples and what it decodes to, or None if it takes more than `limit` bytes.

    Each decoded sample is uint32, within `max_error` of its original and within the range of all the originals. Pixels
    that are not `valid` are skipped, and decode to 0.
    """
    samples, max_error = np.ascontiguousarray(samples, np.uint32), min(max_error, 1 << 32)
    survey = survey_samples(samples, valid)
    best = _smallest(plan_attempts(samples, valid, survey, max_error), samples.size, limit, progress)
    if max_error and not _is_plainly_photograph(survey):
        # Where the bound removes little, the exact samples may happen to be cheaper.
        left = survey_samples(best[1], valid).estimated_size if best else survey.estimated_size
        if _is_small(survey) or left > _CLEAR_SAVING * survey.estimated_size:
            limit = len(best[0]) if best else limit
            best = _smallest(plan_attempts(samples, valid, survey, 0), samples.size, limit, None) or best
    if best and valid is not None:
        best[1][~valid] = 0
    return best


def estimate_samples_size(samples: np.ndarray, valid: np.ndarray | None = None) -> int:
    """The bytes of the lossless stream, quickly and mostly within a factor of two."""
    samples = np.ascontiguousarray(samples, np.uint32)
    if found := find_palette(samples, valid, _MAX_PALETTE):
        samples = found[1][..., None]
    elif is_sparse(histograms := histograms_of(samples, valid)):
        samples = rank(samples, histograms, 0).indices.astype(np.uint32)
    else:
        samples = samples // np.uint32(common_step(histograms))
    # A computed gradient has new colours everywhere, and yet is cheap, because its slopes repeat.
    some, some_valid = _trial_rows(samples, valid)
    slopes = np.diff(some, axis=1, prepend=some[:, :1]) ^ np.uint32(1 << 31)
    by_slopes, by_values = (survey_samples(view, some_valid).estimated_size for view in (slopes, some))
    return survey_samples(samples, valid).estimated_size * min(by_slopes, by_values) // by_values


def plan_attempts(samples: np.ndarray, valid: np.ndarray | None, survey: SampleSurvey, max_error: int) -> list[Attempt]:
    """The forms that are worth trying on uint32 samples."""
    plain = partial(write_plain, samples=samples, valid=valid, max_error=max_error)
    histograms = histograms_of(samples, valid)
    if len(histograms) == 1 and len(histograms[0][0]) < 2:  # one value, or none
        return [partial(plain, has_candidates=False)]
    has_gaps, is_small = is_sparse(histograms), _is_small(survey)
    if _is_plainly_photograph(survey) and not has_gaps:
        return [partial(plain, has_candidates=False)]
    # Rounding all the samples first keeps exact repeats, which rounding each error of prediction would spoil.
    ranks = rank(samples, histograms, max_error) if max_error or has_gaps else None
    ranks = ranks if ranks and max(map(len, ranks.tables)) <= MAX_TABLE_LENGTH else None
    ranked = [partial(write_ranks, ranks=ranks, valid=valid)] if ranks else []
    exact = ranks.indices if ranks else samples
    predicted: list[Attempt] = [partial(write, has_candidates=False) for write in ranked * has_gaps + [plain]]
    if not is_small and not _gains_from_candidates(exact, samples if max_error else exact, valid, survey, max_error):
        return predicted if max_error else predicted[:1]

    attempts: list[Attempt] = [partial(write, has_candidates=True) for write in [*ranked, plain]]
    if not is_small:
        del attempts[1:]
    elif survey.n_new > _MAX_NEW * survey.n_busy:
        attempts += predicted
    if ranks and max_error:
        samples = ranks.samples()
        survey = survey_samples(samples, valid)
    has_regions = _has_regions(survey)
    if found := find_palette(samples, valid, _MAX_CLASSES if has_regions else _MAX_PALETTE * (samples.shape[2] > 1)):
        palette, indices = found
        if samples.shape[2] > 1 and len(palette) <= _MAX_PALETTE:
            attempts.insert(0, partial(write_palette, palette=palette, indices=indices, valid=valid))
        if has_regions:
            attempts.insert(0, partial(write_partition, palette=palette, indices=indices))  # the quickest
    return attempts


def run_attempt(
    attempt: Attempt, n_samples: int, limit: int | None = None, report: Callable[[float], object] = float
) -> Encoded | None:
    """An attempt's stream and samples, or None as soon as it takes more than `limit` bytes."""
    writer = open_writer(3 * n_samples)  # deep samples, and their table

    def check(fraction: float) -> None:
        if limit is not None and writer.coder.position > limit + 1:  # the last byte may yet be dropped
            raise _TooLargeError
        report(fraction)

    try:
        decoded = attempt(OpenStream(writer, check))
    except _TooLargeError:
        return None
    stream = finish(writer)
    return (stream, decoded) if limit is None or len(stream) <= limit else None


def _smallest(
    attempts: list[Attempt], n_samples: int, limit: int | None, progress: Callable[[float], object] | None
) -> Encoded | None:
    best = None
    for index, attempt in enumerate(attempts):

        def report(fraction: float, n_done: int = index) -> None:
            if progress:
                progress((n_done + fraction) / len(attempts))

        if encoded := run_attempt(attempt, n_samples, limit, report):
            best, limit = encoded, len(encoded[0]) - 1
        report(1)
    return best


def _trial_rows(samples: np.ndarray, valid: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    rows = (np.arange(len(samples)) - len(samples) // 2) % _BAND_SPACING < _BAND
    return samples[rows], None if valid is None else valid[rows]


def _is_small(survey: SampleSurvey) -> bool:
    return survey.n_busy * survey.n_channels < _FEW


def _has_regions(survey: SampleSurvey) -> bool:
    """Whether a picture may be a class map or a mask. Much text or a pattern is better off with candidates."""
    if survey.n_repeated > _MAX_REPEATED * survey.n_busy and not _is_small(survey):
        return False
    return survey.n_cracks < _MAX_CRACKS * survey.n_pixels and survey.n_new < _MAX_NEW * survey.n_cracks + 16


def _is_plainly_photograph(survey: SampleSurvey) -> bool:
    is_mostly_new = survey.n_new > 0.7 * survey.n_pixels and survey.n_flat + survey.n_repeated < 0.1 * survey.n_pixels
    return is_mostly_new and not _is_small(survey)


def _gains_from_candidates(
    exact: np.ndarray, samples: np.ndarray, valid: np.ndarray | None, survey: SampleSurvey, max_error: int
) -> bool:
    """Whether `exact` with candidates beats `samples` without. If the survey leaves a doubt, some rows are coded."""
    if _is_plainly_photograph(survey):
        return False
    if survey.n_new < 0.25 * survey.n_busy or survey.n_repeated > 0.1 * survey.n_busy:
        return True
    sizes = []
    for array, error, has_candidates in ((exact, 0, True), (samples, max_error, False)):
        some, some_valid = _trial_rows(array, valid)
        writer = open_writer(some.size)
        write_plain(OpenStream(writer, float), some, some_valid, error, has_candidates)
        sizes.append(writer.coder.bits)
    return bool(sizes[0] < _CANDIDATES_GAIN * sizes[1])
