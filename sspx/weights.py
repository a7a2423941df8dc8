"""What the fitted models share: the loader of their arrays, and the sigmoid."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType

import numpy as np


@cache
def load_weights(path: Path) -> Mapping[str, np.ndarray]:
    """The arrays of an .npz file by name. The file is read once in each process.

    Floats stored as float16, to keep a file small, come back as float32; other types come back as stored. Every
    caller gets the same arrays, so do not change them.

    Examples
    --------
    >>> weights = load_weights(Path(__file__).parent / "edges" / "weights.npz")
    >>> {array.dtype.name for array in weights.values()}
    {'float32'}
    """
    with np.load(path) as file:
        return MappingProxyType(
            {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in file.items()}
        )


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function, through tanh, which cannot overflow. SciPy's would add its import to every first call."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
