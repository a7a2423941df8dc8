"""The range coder and its networks."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sspx.apps.compression import entropy, symbols


def exchange(stream, numbers):
    """Code each number in the context of the one before."""
    entropy.use_network(stream, "samples")
    results = []
    for number in numbers:
        entropy.predict(stream.state)
        results += [symbols.code_number(stream, 0, number), entropy.code_plain(stream, 3, number % 8)]
        stream.state["features"][1] = symbols.loudness(results[-2])
    return results


@given(st.lists(st.integers(-5, 5) | st.integers(-(2**29), 2**29), max_size=60))
def test_numbers_come_back_in_the_bytes_that_their_probabilities_promise(numbers):
    writer = entropy.writing(10_000)
    written = exchange(writer, numbers)
    payload = entropy.finish(writer)
    assert written[::2] == numbers
    assert exchange(entropy.reading(payload), [0] * len(numbers)) == written
    assert len(payload) <= writer.state["bits"] / 8 + 1.01


def test_a_fork_goes_its_own_way():
    trunk = entropy.writing(1000)
    exchange(trunk, [7, -300, 2])
    branch = entropy.fork(trunk)
    exchange(branch, [9999]), exchange(trunk, [-4])
    for stream, last in ((branch, 9999), (trunk, -4)):
        reader = entropy.reading(entropy.finish(stream))
        assert exchange(reader, [0, 0, 0])[::2] + exchange(reader, [0])[:1] == [7, -300, 2, last]


def test_the_network_is_plain_integer_arithmetic():
    weights, rng = entropy.trained_networks(), np.random.default_rng(0)
    for name in entropy.NETWORKS:
        stream, count = entropy.writing(10), int(weights[f"{name}.n_features"])
        entropy.use_network(stream, name)
        stream.state["features"][:count] = values = rng.integers(-30, 30, count)
        entropy.predict(stream.state)
        for layer, shift in (("first", 4), ("second", 8)):
            sums = values @ weights[f"{name}.{layer}"][: len(values)] + weights[f"{name}.{layer}_bias"]
            values = (sums >> shift).clip(0, 4095)
        assert np.array_equal(stream.state["summary"], values)


def test_no_sum_in_a_network_can_overflow():
    weights = entropy.trained_networks()
    for name in entropy.NETWORKS:
        for layer, largest in (("first", 127), ("second", 4095)):
            sizes = np.abs(weights[f"{name}.{layer}"].astype(np.int64)).sum(0)
            assert (largest * sizes + np.abs(weights[f"{name}.{layer}_bias"])).max() < 2**31


def test_loudness_is_a_logarithm():
    for number in (0, 1, 2, 7, 100, 255, 256, 5000, 50_000):
        assert abs(symbols.loudness(-number) - 8 * np.log2(1 + number)) < 1.1
    assert symbols.loudness(2**40) == 127
