"""The range coder and its networks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sspx
from sspx.apps.compression.encoder.writer import finish, fork, number_rate, open_writer, write_bypass, write_number
from sspx.apps.compression.format.entropy.features import log_magnitude
from sspx.apps.compression.format.entropy.network import load_network, new_network, predict
from sspx.apps.compression.format.entropy.reader import open_reader, read_bypass, read_number
from sspx.apps.compression.format.lossy_header import WEIGHTS

NUMBERS = st.integers(-5, 5) | st.integers(-(2**29), 2**29)
TRAINED = [(path, key[:-5]) for path in sorted(WEIGHTS.glob("*.npz")) for key in np.load(path) if key.endswith(".rate")]
each_network = pytest.mark.parametrize(("path", "key"), TRAINED, ids=[f"{path.stem}-{key}" for path, key in TRAINED])


def write(writer, numbers):
    """Write each number in the context of the one before, and then its three lowest bits."""
    load_network(writer.network, "samples", WEIGHTS / "priors-1.npz")
    for number in numbers:
        predict(writer.network)
        write_number(writer, 0, number), write_bypass(writer, 3, number)
        writer.network.features[1] = log_magnitude(number)


def read(reader, count):
    load_network(reader.network, "samples", WEIGHTS / "priors-1.npz")
    numbers = []
    for _ in range(count):
        predict(reader.network)
        numbers.append(read_number(reader, 0))
        assert read_bypass(reader, 3) == numbers[-1] % 8
        reader.network.features[1] = log_magnitude(numbers[-1])
    return numbers


@given(st.lists(NUMBERS, max_size=60))
def test_numbers_come_back_in_the_bytes_that_their_probabilities_promise(numbers):
    writer = open_writer(0)
    write(writer, numbers)
    reader = open_reader(stream := finish(writer))
    assert read(reader, len(numbers)) == numbers
    assert reader.coder.bits == writer.coder.bits
    assert writer.coder.bits / 8 - 3 <= len(stream) <= writer.coder.bits / 8 + 1.01


@given(st.integers(-700, 700))  # no output is used twice, so adaptation changes nothing
def test_the_rate_of_a_number_is_what_writing_it_takes(number):
    writer = open_writer(0)
    load_network(writer.network, "levels", WEIGHTS / "priors-1.npz")
    predict(writer.network)
    rate = number_rate(writer.network, 20, number)
    write_number(writer, 20, number)
    assert rate == pytest.approx(writer.coder.bits)


def test_a_fork_is_independent():
    trunk = open_writer(0)
    write(trunk, [7, -300, 2])
    branch = fork(trunk)
    write(branch, [9999]), write(trunk, [-4])
    for writer, last in ((branch, 9999), (trunk, -4)):
        reader = open_reader(finish(writer))
        assert read(reader, 3) + read(reader, 1) == [7, -300, 2, last]


def test_the_trace_records_each_decision_with_its_context():
    writer = open_writer(0)
    write(writer, [1, 0])
    reader = open_reader(finish(writer), trace_length=9)
    read(reader, 2)
    feature_output_bit_network = reader.trace[: reader.coder.n_traced, [1, -3, -2, -1]]
    assert feature_output_bit_network.tolist() == [[0, 1, 1, 4], [0, 2, 0, 4], [0, 0, 0, 4], [8, 1, 0, 4]]


@each_network
def test_the_network_is_plain_integer_arithmetic(path, key):
    weights, network = sspx.load_weights(path), new_network()
    load_network(network, key, path)
    network.features[: network.n_features] = values = np.random.default_rng(0).integers(-30, 30, network.n_features)
    predict(network)
    for layer, shift in (("first", 4), ("second", 8)):
        sums = values @ weights[f"{key}.{layer}"][: len(values)] + weights[f"{key}.{layer}_bias"]
        values = (sums >> shift).clip(0, 4095)
    assert np.array_equal(network.summary, values)


@each_network
def test_no_sum_in_a_network_can_overflow(path, key):
    weights = sspx.load_weights(path)
    for layer, largest in (("first", 127), ("second", 4095)):
        sizes = np.abs(weights[f"{key}.{layer}"].astype(np.int64)).sum(0)
        assert (largest * sizes + np.abs(weights[f"{key}.{layer}_bias"])).max() < 2**31


def test_log_magnitude_is_a_logarithm():
    for number in (0, 1, 2, 7, 100, 255, 256, 5000, 50_000):
        assert abs(log_magnitude(-number) - 8 * np.log2(1 + number)) < 1.1
    assert log_magnitude(2**40) == 127
