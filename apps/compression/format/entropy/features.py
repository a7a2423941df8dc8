"""Features: the small integers in which a layer describes a symbol's context to its network.

Each layer declares its features by name, in the order of docs/format.md, and sets them as attributes.
"""

import numpy as np

from sspx import kernel
from sspx.apps.compression.format.storage import Record, as_index, as_int, record_type

ONE = 16  # a feature of this size means 1.0 to the network; features stay within -127..127
_LOG_MAGNITUDE = np.array([((1 + n) ** 8).bit_length() - 1 for n in range(256)], np.uint8)  # floor(8 log2(1 + n))
_HALVINGS = np.array([n.bit_length() for n in range(256)], np.uint8)


def feature_layout(**fields: int | tuple[int, int] | np.dtype) -> np.dtype:
    """Consecutive named features. A field is a count, a shape, or another layout."""
    return record_type(
        **{
            name: size if isinstance(size, np.dtype) else np.int16 if size == 1 else (np.int16, size)
            for name, size in fields.items()
        }
    )


def feature_index(layout: np.dtype, name: str) -> int:
    """The number of a field's first feature."""
    assert layout.fields is not None
    return layout.fields[name][1] // 2


def named_features(network: Record, layout: np.dtype) -> Record:
    """A view of the network's features with the layout's names."""
    return network.features[: layout.itemsize // 2].view(layout)[0]


def qp_feature(qp: int) -> int:
    """A quantisation parameter as a feature."""
    return qp // 4 - 40


@kernel
def log_magnitude(number: int) -> int:
    """The specification's L: about 8 log2(1 + |number|), and 127 at most."""
    size = abs(as_int(number))
    return as_int(_LOG_MAGNITUDE[as_index(size)]) if size < len(_LOG_MAGNITUDE) else _log_of_large(size)


@kernel
def _log_of_large(size: int) -> int:
    """Each halving that brings a size into the table adds 8. From 2**16 on, the result is 127."""
    size = min(size, 65535)
    halvings = as_int(_HALVINGS[as_index(size >> 8)])
    return min(_LOG_MAGNITUDE[as_index(size >> halvings)] + 8 * halvings, 127)


@kernel
def signed_log_magnitude(number: int) -> int:
    """The specification's S: `log_magnitude` with the number's sign."""
    size = log_magnitude(number)
    return -size if number < 0 else size
