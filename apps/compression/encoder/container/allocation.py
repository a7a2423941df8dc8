"""Sharing one target among the lossy streams of a file. The best share is what each takes at a common lambda."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sspx.apps.compression.encoder.container.source import Source
from sspx.apps.compression.encoder.encodings import Encoding, RateTarget
from sspx.apps.compression.encoder.picture import encode_lossy, estimate_lambda
from sspx.apps.compression.encoder.strategy import PRESETS, Preset
from sspx.apps.compression.format.container.pixels import in_order

_PATCH, _MOSAIC_SIDE = 128, 8  # the probe of a large image has this many patches a side
_USUAL_SLOPE = 0.7  # size falls, and distortion rises, about as lambda to this power
_MAX_PASSES, _NEAR = 4, 0.06  # over all streams; they end when the total is this near to the limit
_TOLERANCE = 0.04  # how much of the limit may go unused
_MAX_CHANGE = 0.25  # of the streams that take up what is left of the miss
_MIN_LAMBDA, _MAX_LAMBDA = 1e-4, 1e8


class Rectangle(NamedTuple):
    """The arguments of `encode_lossy` that depend on the pixels."""

    samples: np.ndarray
    weights: np.ndarray | None
    regions: np.ndarray | None


class Part(NamedTuple):
    """One lossy stream to be: a group of bands in a tile. Its planes are made when needed, to save memory."""

    load: Callable[[], Rectangle]
    n_samples: int
    tune: str


class Allocator:
    """Codes the parts of one file."""

    def __init__(self, source: Source, parts: Sequence[Part], preset: Preset) -> None:
        self.source, self.parts, self.preset, self.n_done = source, parts, preset, 0
        self._probe: np.ndarray | None = None

    @property
    def probe(self) -> np.ndarray:
        """Planes that are like the whole: the first part, or for many a mosaic of patches from all over."""
        if self._probe is None:
            alike = [part for part in self.parts if part.tune == self.parts[0].tune]
            self._probe = _mosaic(alike) if len(alike) > 2 else alike[0].load().samples
        return self._probe

    def estimate_lambda(self, target: RateTarget, tune: str | None = None) -> float:
        """Quickly and roughly, the lambda at which all parts together meet a target."""
        return estimate_lambda(self.probe, self._for_probe(target), tune or self.source.tune)

    def encode(self, target: RateTarget | float) -> list[Encoding]:
        """A stream for each part, at one lambda or for a target that they meet together if they can."""
        if not isinstance(target, RateTarget):
            return self._at(target)
        if len(self.parts) <= 1 or (target.is_size and target.limit <= len(self.parts)):
            return self._encode([(part, target) for part in self.parts])
        encodings = self._search(target)
        for _ in range(2):
            encodings = self._settle(target, encodings)
        return encodings

    def _search(self, target: RateTarget) -> list[Encoding]:
        """The secant method on logarithms. On a large image, it starts from really coding the probe."""
        if self._for_probe(target).limit < target.limit / 4:
            rd_lambda = encode_lossy(
                self.probe, self._for_probe(target), tune=self.source.tune, preset=PRESETS[1]
            ).rd_lambda
        else:
            rd_lambda = self.estimate_lambda(target)
        slope, last, sign = _USUAL_SLOPE, None, -1 if target.is_size else 1
        for _ in range(_MAX_PASSES):
            encodings = self._at(rd_lambda)
            excess = sign * (math.log(max(_measures(target, encodings).sum(), 1e-30) / target.limit) + _TOLERANCE / 2)
            if last:
                slope = float(np.clip((excess - last[1]) / math.log(rd_lambda / last[0]), slope / 2, 2))
            last = rd_lambda, excess
            rd_lambda = float(np.clip(rd_lambda * math.exp(np.clip(-excess / slope, -4, 4)), _MIN_LAMBDA, _MAX_LAMBDA))
            if abs(excess) < _NEAR or rd_lambda == last[0]:
                break
        return encodings

    def _settle(self, target: RateTarget, encodings: list[Encoding]) -> list[Encoding]:
        """Have the few largest parts make up for the miss, each by its own rate control."""
        measures = _measures(target, encodings)
        miss = measures.sum() - target.limit
        if -_TOLERANCE * target.limit <= miss <= 0 or not measures.any():
            return encodings
        largest = np.argsort(-measures, kind="stable")
        chosen = largest[: np.searchsorted(measures[largest].cumsum(), abs(miss) / _MAX_CHANGE) + 1]
        limits = measures[chosen] * (1 - miss / measures[chosen].sum())
        limits = np.maximum(np.floor(limits), 1) if target.is_size else np.maximum(limits, 1e-29)
        tasks = [(self.parts[i], target._replace(limit=float(limit))) for i, limit in zip(chosen, limits, strict=True)]
        settled = dict(zip(chosen.tolist(), self._encode(tasks), strict=True))
        return [settled.get(index, encoding) for index, encoding in enumerate(encodings)]

    def _at(self, rd_lambda: float) -> list[Encoding]:
        return self._encode([(part, rd_lambda) for part in self.parts])

    def _encode(self, tasks: Sequence[tuple[Part, RateTarget | float]]) -> list[Encoding]:
        source, encodings = self.source, []

        def encode(task: tuple[Part, RateTarget | float]) -> Encoding:
            (samples, weights, regions), tune = task[0].load(), task[0].tune
            progress = source.progress if len(self.parts) == 1 else None
            return encode_lossy(
                samples, task[1], tune=tune, preset=self.preset, regions=regions, weights=weights, progress=progress
            )

        for encoding in in_order(encode, tasks, source.workers):
            encodings.append(encoding)
            self.n_done += 1
            source.progress(1 - 0.3 ** (self.n_done / len(self.parts)))  # the number of passes is not known
        return encodings

    def _for_probe(self, target: RateTarget) -> RateTarget:
        return target._replace(limit=target.limit * self.probe.size / sum(part.n_samples for part in self.parts))


def _measures(target: RateTarget, encodings: Sequence[Encoding]) -> np.ndarray:
    return np.array([len(encoding.data) if target.is_size else encoding.distortion for encoding in encodings], float)


def _mosaic(parts: Sequence[Part]) -> np.ndarray:
    """Patches from places spread evenly over the parts that have as many planes as the first."""
    rng, n_patches, patches = np.random.default_rng(0), _MOSAIC_SIDE**2, []
    ends = np.cumsum([part.n_samples for part in parts])
    owners = np.searchsorted(ends, (np.arange(n_patches) + 0.5) / n_patches * ends[-1])
    first = parts[0].load().samples
    if ends[-1] < 2 * len(first) * n_patches * _PATCH**2 or min(first.shape[1:]) < _PATCH:
        return first
    for owner, count in zip(*np.unique(owners, return_counts=True), strict=True):
        samples = parts[owner].load().samples
        if len(samples) != len(first) or min(samples.shape[1:]) < _PATCH:
            samples = first
        for top, left in rng.integers(0, np.array(samples.shape[1:]) // _PATCH, (count, 2)) * _PATCH:
            patches.append(samples[:, top : top + _PATCH, left : left + _PATCH].copy())
    return np.block([patches[start : start + _MOSAIC_SIDE] for start in range(0, n_patches, _MOSAIC_SIDE)])
