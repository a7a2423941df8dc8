"""Writing samples one by one, each within a bound of its value; and alpha, which is written that way."""

from collections.abc import Callable

import numpy as np

from sspx import kernel
from sspx.apps.compression.encoder.writer import Writer, finish, open_writer, write_bypass, write_decision, write_number
from sspx.apps.compression.format.casts import as_int
from sspx.apps.compression.format.header import Header
from sspx.apps.compression.format.samples.alpha import dequantise_alpha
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
from sspx.apps.compression.format.samples.reading import row_batches


def write_samples(
    writer: Writer, samples: np.ndarray, peak: int, max_error: int, progress: Callable[[float], object] | None = None
) -> np.ndarray:
    """Write (H, W, C <= 3) samples, none above `peak`. Returns them as they will be decoded."""
    decoded, model = samples.astype(np.uint16, order="C"), sample_model(writer.network, samples.shape, peak, max_error)
    for top, bottom in row_batches(samples.shape):
        _write_rows(writer, model, top, bottom, decoded)
        if progress:
            progress(bottom / len(samples))
    return decoded


def encode_alpha(header: Header, alpha: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Round (H, W) alpha to the header's steps, which keep clear and opaque. Returns a stream and the decoded alpha."""
    level_of = (np.arange(header.peak + 1) * header.alpha_steps + header.peak // 2) // header.peak
    writer = open_writer(alpha.size)
    levels = write_samples(writer, level_of.astype(np.uint16)[alpha, None], header.alpha_steps, 0)
    return finish(writer), dequantise_alpha(header, levels[..., 0])


@kernel
def _write_rows(writer: Writer, model: SampleModel, top: int, bottom: int, samples: np.ndarray) -> None:
    """Each sample is replaced by its decoded value."""
    for row in range(top, bottom):
        y = row % 3
        is_repeat = _is_within(samples[row], model.rows, y - 1, model.step // 2)
        predict_repeat(model)
        write_decision(writer, as_int(REPEAT_OUTPUT), is_repeat)
        start_row(model, y, is_repeat)
        for channel in range(samples.shape[2]):
            for col in range(samples.shape[1]):
                if not is_repeat:
                    prediction, shift = predict_sample(model, channel, y, col + PAD)
                    level = (as_int(samples[row, col, channel]) - prediction + model.step // 2) // model.step
                    rounded = level + (1 << shift >> 1)
                    write_number(writer, as_int(ERROR_OUTPUTS), rounded >> shift)
                    write_bypass(writer, shift, rounded)
                    store_sample(model, channel, y, col + PAD, level)
                samples[row, col, channel] = model.rows[channel, y, col + PAD]


@kernel
def _is_within(line: np.ndarray, rows: np.ndarray, y: int, max_error: int) -> int:
    """Whether decoded row `y` could stand for the samples of `line`."""
    for col in range(len(line)):
        for channel in range(line.shape[1]):
            if abs(line[col, channel] - rows[channel, y, col + PAD]) > max_error:
                return 0
    return 1
