"""Small streams of samples that between them use every form and tool, whatever the encoder would choose."""

from functools import partial

import numpy as np
from skimage import data

from sspx.apps.compression.encoder.samples import forms
from sspx.apps.compression.encoder.samples.stream import run_attempt
from sspx.apps.compression.encoder.samples.tables import find_palette, histograms_of, rank

FACE = data.astronaut()[100:114, 200:220].astype(np.uint32)
LOGO = np.tile(data.logo()[180:400:20, 100:400:14], (2, 4, 1)).astype(np.uint32)
LOGO[-3, -20] ^= 1  # breaks a run along a match
WIDE = np.pad(data.text()[40:52, :40, None] // 40, ((3, 3), (270, 20), (0, 0))).astype(np.uint32)
DEEP = np.dstack([FACE[..., 0] * 16_000_001, FACE[..., 1] // 200 * (2**32 - 1), FACE * 300 + FACE[::-1]])
DITHER = np.dstack([np.random.default_rng(0).random((40, 60)) < share for share in (0.1, 0.03)]).astype(np.uint32)
HOLES = FACE[..., 2] % 5 > 0


def plain(samples, valid=None, max_error=0, has_candidates=True):
    write = partial(forms.write_plain, samples=samples, valid=valid, max_error=max_error, has_candidates=has_candidates)
    return samples.shape, valid, write


def ranks(samples, max_error):
    tables = rank(samples, histograms_of(samples, None), max_error)
    return samples.shape, None, partial(forms.write_ranks, ranks=tables, valid=None, has_candidates=True)


def indexed(write, samples, **options):
    palette, indices = find_palette(samples, None, 256)
    return samples.shape, None, partial(write, palette=palette, indices=indices, **options)


CASES = {
    "photograph": lambda: plain(FACE, has_candidates=False),
    "holes": lambda: plain(FACE, HOLES, 2),
    "repeats": lambda: plain(LOGO),
    "runs": lambda: plain(WIDE * 7 + 3),
    "dither": lambda: plain(DITHER),
    "32-bits": lambda: plain(DEEP),
    "shared-ranks": lambda: ranks(FACE, 6),
    "separate-ranks": lambda: ranks(FACE // 16 * np.uint32([1, 500, 70_000]), 0),
    "palette": lambda: indexed(forms.write_palette, FACE // 32, valid=None),
    "partition": lambda: indexed(forms.write_partition, FACE // 64),
}


def written(case):
    """A case's stream, shape, valid pixels and decoded samples."""
    shape, valid, attempt = CASES[case]()
    stream, decoded = run_attempt(attempt, np.prod(shape))
    return stream, shape, valid, decoded if valid is None else decoded * valid[..., None]
