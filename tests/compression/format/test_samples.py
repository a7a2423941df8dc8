"""Round trips of lossless and near-lossless samples."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sspx.apps.compression.encoder.samples.writing import write_samples
from sspx.apps.compression.encoder.writer import finish, open_writer
from sspx.apps.compression.format.entropy.reader import open_reader
from sspx.apps.compression.format.samples.reading import read_samples


@given(
    arrays(np.uint16, st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3]))),
    st.sampled_from([0, 1, 900]),
)
def test_samples_stay_within_max_error(original, max_error):
    writer = open_writer(original.size)
    written = write_samples(writer, original, 65535, max_error)
    read = read_samples(open_reader(finish(writer)), original.shape, 65535, max_error)
    assert np.array_equal(read, written)
    assert np.abs(read.astype(int) - original).max() <= max_error
