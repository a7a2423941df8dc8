"""Meeting each kind of target, with a lossy file or a bounded one, whichever is better."""

from collections.abc import Callable
from dataclasses import replace

from sspx import ArgumentError
from sspx.apps.compression.encoder.container.allowed_error import AllowedError
from sspx.apps.compression.encoder.container.alpha import CLEAR_OR_OPAQUE, AlphaRule
from sspx.apps.compression.encoder.container.bounded_file import BoundedFile
from sspx.apps.compression.encoder.container.lossy_file import LossyFile
from sspx.apps.compression.encoder.container.scaling import shared_ranges, used_ranges
from sspx.apps.compression.encoder.container.shrinking import MAX_SHRINK, shrunk_for_budget
from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.encodings import RateTarget
from sspx.apps.compression.encoder.picture import lambda_for_quality
from sspx.apps.compression.format.container.file_header import FileHeader
from sspx.apps.compression.format.container.framing import unpack, unseal

_OUTLIER_SHARE = 0.005  # of a band's samples, at each end, may be kept exactly so that they do not stretch its range
_BUDGET_PER_OUTLIER = 40  # bytes; an outlier takes about 5
_ESTIMATE_MARGIN = 3  # a lossless file is not tried if its estimate is this many times the size to beat
_SURE_MARGIN = 2  # nor a lossy one if its estimate is this many times the lossless file
_QUICK_SAMPLES = 1 << 16  # but with no more samples than this, trying is quick
_BOUNDED_MARGIN = 6  # like the first, for a file with a `max_error`
_LAMBDA_PER_ERROR = 5  # roughly, the lambda at which a picture has a mean squared error of 1
_ALPHA_SHARE = 0.7  # of a budget, at most, for alpha's exceptions
_WELL_USED = 0.93  # of a budget
_MAX_ATTEMPTS = 3  # at a PSNR
_PSNR_SLACK = 0.1  # of the allowed error may go unused before it is worth another attempt


def for_max_error(source: Source, max_error: float) -> bytes:
    """No sample changes by more than `max_error`."""
    return BoundedFile(source, max_error).encode()


def for_quality(source: Source, quality: float) -> bytes:
    """The lossy file at the quality's lambda, or the lossless one if that is smaller."""
    lossless = BoundedFile(source, 0)
    if not source.can_be_lossy:
        return lossless.encode()
    rd_lambda = lambda_for_quality(quality, source.tune)
    header = replace(source.header, ranges=used_ranges(source, _OUTLIER_SHARE))
    lossy = LossyFile(source, header, AlphaRule.for_lambda(lambda_for_quality(quality, "psnr")))
    if _surely_wins(lossless, lossy, lambda: rd_lambda):
        return lossless.encode()
    data = lossy.encode(rd_lambda)
    return _within(lossless, len(data)) or data


def for_max_bytes(source: Source, max_bytes: int) -> bytes:
    """The lossless file if it fits, and otherwise the best lossy one that does."""
    lossless = BoundedFile(source, 0)
    if data := _within(lossless, max_bytes) or (source.can_be_lossy and _lossy_within(source, max_bytes)):
        return data
    data = _smallest(source, lossless)
    if len(data) > max_bytes:
        problem = f"is {max_bytes}, which is too small: the smallest file for this image has {len(data)} bytes"
        raise ArgumentError("max_bytes", problem + _kept_exactly(source, data))
    return data


def for_psnr(source: Source, psnr: float) -> bytes:
    """The smallest of the lossy, bounded and lossless files that reach `psnr`. Each is checked by decoding it."""
    lossless = BoundedFile(source, 0)
    if not source.can_be_lossy:
        return lossless.encode()
    header = replace(source.header, ranges=shared_ranges(source))
    allowed = AllowedError(source, header, psnr)
    if allowed.is_negligible:
        return lossless.encode()
    lossy = LossyFile(source, header, AlphaRule.for_lambda(_LAMBDA_PER_ERROR * allowed.mean_square), is_plain=True)
    if _surely_wins(lossless, lossy, lambda: lossy.allocator.estimate_lambda(allowed.lossy_target)):
        return lossless.encode()
    best = _lossy_reaching(lossy, allowed) or lossless.encode()
    best = _within(lossless, len(best)) or best
    if allowed.max_error and lossless.estimated_size < _BOUNDED_MARGIN * len(best):
        bounded = BoundedFile(source, allowed.max_error).encode_within(len(best))
        if bounded and allowed.share_used(bounded) <= 1:
            return bounded
    return best


def _lossy_reaching(lossy: LossyFile, allowed: AllowedError) -> bytes | None:
    """Rounding, clipping, exceptions and overlaps change the error, so the streams' target may need correcting."""
    target, files = allowed.lossy_target, []
    for _ in range(_MAX_ATTEMPTS):
        used = allowed.share_used(data := lossy.encode(target))
        if used <= 1:
            files.append(data)
            if used >= 1 - _PSNR_SLACK or len(files) > 1:
                break
        target = target._replace(limit=target.limit * 0.99 / max(used, 0.5))
    return min(files, key=len, default=None)


def _within(lossless: BoundedFile, limit: int) -> bytes | None:
    """The lossless file, if it takes no more than `limit` bytes."""
    return lossless.encode_within(limit) if lossless.estimated_size <= _ESTIMATE_MARGIN * limit else None


def _surely_wins(lossless: BoundedFile, lossy: LossyFile, rd_lambda: Callable[[], float]) -> bool:
    """Whether a lossy file at that lambda would be so much larger than the lossless one that it need not be made."""

    def is_larger_than(size: int) -> bool:
        return lossy.allocator.estimate_lambda(RateTarget(is_size=True, limit=_SURE_MARGIN * size + 1)) > rd_lambda()

    is_slow = bool(lossy.places) and lossy.source.image.size > _QUICK_SAMPLES
    return is_slow and is_larger_than(lossless.estimated_size) and is_larger_than(len(lossless.encode()))


def _lossy_within(source: Source, max_bytes: int) -> bytes | None:
    """The best lossy file found within a budget. Outliers are given up only if they leave no room."""
    outlier_share = min(_OUTLIER_SHARE, max_bytes / _BUDGET_PER_OUTLIER / source.image.size)
    for share in (outlier_share, 0):
        best = b""
        for header in shrunk_for_budget(source, replace(source.header, ranges=used_ranges(source, share)), max_bytes):
            best = max(best, _with_affordable_alpha(source, header, max_bytes).encode_within(max_bytes) or b"", key=len)
            if len(best) >= _WELL_USED * max_bytes:
                break
        if best:
            return best
    return None


def _with_affordable_alpha(source: Source, header: FileHeader, max_bytes: int) -> LossyFile:
    """Alpha is as fine as the colours will be, unless it would then take too much of the budget."""
    lossy = LossyFile(source, header, CLEAR_OR_OPAQUE)
    if header.has_alpha:
        target = RateTarget(is_size=True, limit=max_bytes / 2)
        rd_lambda = lossy.allocator.estimate_lambda(target, "psnr") if lossy.places else 1
        lossy = LossyFile(source, header, AlphaRule.for_lambda(rd_lambda))
        while lossy.alpha != CLEAR_OR_OPAQUE and lossy.exceptions_size() > _ALPHA_SHARE * max_bytes:
            lossy = LossyFile(source, header, lossy.alpha.coarser())
    return lossy


def _smallest(source: Source, lossless: BoundedFile) -> bytes:
    """The last resort. It does not depend on the budget, so a budget of its size is always met."""
    if not source.can_be_lossy:
        return lossless.encode()
    header = replace(source.header, ranges=used_ranges(source, 0), shrink=0 if source.header.has_labels else MAX_SHRINK)
    data = LossyFile(source, header, CLEAR_OR_OPAQUE).encode(RateTarget(is_size=True, limit=1))
    return lossless.encode_within(len(data)) or data


def _kept_exactly(source: Source, smallest: bytes) -> str:
    """What makes the smallest file larger than a header, as the end of a sentence."""
    header = unpack(unseal(memoryview(smallest)))[0]
    parts = {
        "labels": header.has_labels,
        "metadata": header.sections,
        "clear and opaque pixels": header.has_exceptions and header.has_alpha,
        "places of zeros, no-data values and NaN": header.has_exceptions and not header.has_alpha,
        "exact values of this type": not source.can_be_lossy,
    }
    kept = [name for name in parts if parts[name]]
    return f", as it keeps the {' and the '.join(kept)}" if kept else ""
