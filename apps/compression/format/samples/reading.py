"""Reading samples one by one, in raster order."""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.entropy.reader import Reader, read_bypass, read_decision, read_number
from sspx.apps.compression.format.samples.predictor import (
    ERROR_OUTPUTS,
    PAD,
    REPEAT_OUTPUT,
    SampleModel,
    predict_repeat,
    predict_sample,
    sample_model,
    start_row,
    store_sample,
)

_BATCH_SAMPLES = 1 << 20  # between batches, Python can answer Ctrl-C


def read_samples(reader: Reader, shape: tuple[int, int, int], peak: int, max_error: int) -> np.ndarray:
    """Read uint16 samples of `shape` (H, W, C <= 3), none above `peak`."""
    samples, model = np.zeros(shape, np.uint16), sample_model(reader.network, shape, peak, max_error)
    for top, bottom in row_batches(shape):
        _read_rows(reader, model, top, bottom, samples)
    return samples


def row_batches(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """The ranges of rows that one call of a kernel codes."""
    n_rows = max(_BATCH_SAMPLES // (shape[1] * shape[2]), 1)
    return [(top, min(top + n_rows, shape[0])) for top in range(0, shape[0], n_rows)]


@kernel
def _read_rows(reader: Reader, model: SampleModel, top: int, bottom: int, samples: np.ndarray) -> None:
    for row in range(top, bottom):
        y = row % 3
        predict_repeat(model)
        is_repeat = read_decision(reader, as_int(REPEAT_OUTPUT))
        start_row(model, y, is_repeat)
        for channel in range(samples.shape[2]):
            for col in range(samples.shape[1]):
                if not is_repeat:
                    _, shift = predict_sample(model, channel, y, col + PAD)
                    high = read_number(reader, as_int(ERROR_OUTPUTS))
                    level = (high << shift) + read_bypass(reader, shift) - (1 << shift >> 1)
                    store_sample(model, channel, y, col + PAD, level)
                samples[row, col, channel] = model.rows[channel, y, col + PAD]
