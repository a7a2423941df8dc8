"""Reading the samples of version 1: row by row and channel by channel, with a flag for a row that repeats."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.entropy.features import ONE, feature_layout, log_magnitude, named_features
from sspx.apps.compression.format.entropy.network import clear_features, load_network, predict
from sspx.apps.compression.format.entropy.reader import (
    NUMBER_OUTPUTS,
    Reader,
    read_bypass,
    read_decision,
    read_number,
)
from sspx.apps.compression.format.lossy_header import WEIGHTS
from sspx.apps.compression.format.samples.predictor import (
    HERE,
    NORTH,
    PAD,
    PREDICTOR_FEATURES,
    Predictor,
    new_predictor,
    predict_sample,
    reconstruct,
    sample_at,
    start_row,
    store_sample,
)
from sspx.apps.compression.format.storage import Record, as_int

ERROR_OUTPUTS, REPEAT_OUTPUT = 0, NUMBER_OUTPUTS
ROW_FEATURES = feature_layout(predictor=PREDICTOR_FEATURES, is_row_start=1, n_repeats=1)
_BATCH_SAMPLES = 1 << 17  # between batches, Python can answer Ctrl-C, and an encoder can give up


def read_samples(reader: Reader, shape: tuple[int, int, int], peak: int, max_error: int) -> np.ndarray:
    """Read uint16 samples of `shape` (H, W, C <= 3), none above `peak`."""
    load_network(reader.network, "samples", WEIGHTS / "priors-1.npz")
    predictor = new_predictor(reader.network, (3, *shape[1:]), peak, max_error)
    samples, features, n_repeats = np.zeros(shape, np.uint16), named_features(reader.network, ROW_FEATURES), 0
    for top, bottom in row_batches(shape):
        n_repeats = _read_rows(reader, predictor, features, top, bottom, n_repeats, samples)
    return samples


def row_batches(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """The ranges of rows that one call of a kernel codes."""
    n_rows = max(_BATCH_SAMPLES // (shape[1] * shape[2]), 1)
    return [(top, min(top + n_rows, shape[0])) for top in range(0, shape[0], n_rows)]


@kernel
def _read_rows(
    reader: Reader, predictor: Predictor, features: Record, top: int, bottom: int, n_repeats: int, samples: np.ndarray
) -> int:
    """Returns how many of the last rows repeated the one above."""
    state, n_channels = predictor.state, samples.shape[2]
    for row in range(top, bottom):
        clear_features(reader.network, as_int(1))  # all but `max_error`
        features.is_row_start, features.n_repeats = ONE, log_magnitude(n_repeats)
        predict(reader.network)
        features.is_row_start = features.n_repeats = 0
        n_repeats = (n_repeats + 1) * read_decision(reader, as_int(REPEAT_OUTPUT))
        start_row(predictor, row)
        for channel in range(n_channels):
            for x in range(samples.shape[1]):
                at = (PAD + x) * n_channels + channel
                if n_repeats:
                    predictor.samples[state.sample_offsets[HERE] + at] = sample_at(predictor, NORTH, at)
                else:
                    predict_sample(predictor, at, channel)
                    predict(reader.network)
                    high = read_number(reader, as_int(ERROR_OUTPUTS))
                    level = (high << state.shift) + read_bypass(reader, state.shift) - (1 << state.shift >> 1)
                    store_sample(predictor, at, channel, reconstruct(state, level))
                samples[row, x, channel] = sample_at(predictor, HERE, at)
    return n_repeats
