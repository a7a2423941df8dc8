"""Streams of samples decode as they were written, and safely when cut or damaged."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sspx.apps.compression import FormatError
from sspx.apps.compression.encoder.samples.stream import encode_samples
from sspx.apps.compression.format.samples.candidates import CANDIDATE_FEATURES
from sspx.apps.compression.format.samples.levels import LEVEL_FEATURES
from sspx.apps.compression.format.samples.pixels import SAMPLE_WEIGHTS
from sspx.apps.compression.format.samples.predictor import PREDICTOR_FEATURES
from sspx.apps.compression.format.samples.reading import ROW_FEATURES
from sspx.apps.compression.format.samples.runs import COPY_FEATURES, RUN_FEATURES
from sspx.apps.compression.format.samples.stream import decode_samples
from tests.compression.sample_streams import CASES, written

SPECIFICATION = (Path(__file__).parents[4] / "docs" / "format" / "samples.md").read_text(encoding="utf-8")
each_case = pytest.mark.parametrize("case", CASES)


@each_case
def test_the_decoder_gives_what_the_encoder_meant(case):
    stream, shape, valid, decoded = written(case)
    assert np.array_equal(decode_samples(stream, shape, valid=valid), decoded)


@st.composite
def pictures(draw):
    """Samples from a few values or from any, and which pixels are valid."""
    shape = draw(st.tuples(st.integers(1, 12), st.integers(1, 12), st.integers(1, 5)))
    values = st.integers(0, draw(st.sampled_from([1, 255, 65535, 2**32 - 1])))
    values = draw(st.sampled_from([values, st.sampled_from(draw(st.lists(values, min_size=1, max_size=4)))]))
    return draw(arrays(np.uint32, shape, elements=values)), draw(st.none() | arrays(bool, shape[:2]))


@given(pictures(), st.sampled_from([0, 0, 1, 900, 2**31, 2**70]))
def test_samples_stay_within_the_bound_and_the_range_and_cost_no_more_than_exact_ones(picture, max_error):
    samples, valid = picture
    stream, decoded = encode_samples(samples, max_error, valid=valid)
    assert np.array_equal(decode_samples(stream, samples.shape, valid=valid), decoded)
    assert len(stream) <= len(encode_samples(samples, 0, valid=valid)[0])
    valid = np.ones(samples.shape[:2], bool) if valid is None else valid
    assert not decoded[~valid].any()
    if valid.any():
        assert np.abs(decoded.astype(int) - samples)[valid].max() <= max_error
        assert samples[valid].min() <= decoded[valid].min() <= decoded[valid].max() <= samples[valid].max()


@each_case
def test_a_cut_stream_gives_only_right_rows_and_more_as_it_grows(case):
    stream, shape, valid, decoded = written(case)
    heights = []
    for length in [*range(7), *range(7, len(stream), len(stream) // 12), len(stream)]:
        rows = decode_samples(stream[:length], shape, valid=valid, is_cut=True)
        assert np.array_equal(rows, decoded[: len(rows)])
        heights.append(len(rows))
    assert heights == sorted(heights)
    assert case == "partition" or heights[-1] >= shape[0] // 2


@each_case
def test_a_damaged_stream_is_refused_or_gives_a_picture(case):
    (stream, shape, valid, _), rng, n_decoded = written(case), np.random.default_rng(0), 0
    for _ in range(40):
        damaged = bytearray(stream + rng.bytes(10_000))
        damaged[int(len(stream) ** rng.random()) - 1] ^= 1 << rng.integers(8)
        with suppress(FormatError):
            assert decode_samples(bytes(damaged), shape, valid=valid).shape == shape
            n_decoded += 1
    assert n_decoded > 10


def test_the_specification_names_the_weights_and_the_features():
    assert hashlib.sha256(SAMPLE_WEIGHTS.read_bytes()).hexdigest() in SPECIFICATION
    rows = re.findall(r"^\| (\d+)(?:–\d+)? \| `(\w+)` \|", SPECIFICATION, re.M)
    layouts = COPY_FEATURES, RUN_FEATURES, CANDIDATE_FEATURES, PREDICTOR_FEATURES, LEVEL_FEATURES, ROW_FEATURES
    assert rows == [(str(at // 2), name) for layout in layouts for name, (_, at) in layout.fields.items()]
