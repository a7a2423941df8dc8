"""Short reprs for results that hold arrays, so that a prompt or a notebook does not fill with numbers."""

import dataclasses
import reprlib
import textwrap
from typing import Any

import numpy as np

_LINE_WIDTH = 100  # a longer summary gets a line for each field


class _Abridger(reprlib.Repr):
    """reprlib calls the method that is named after a value's type."""

    def __init__(self) -> None:
        super().__init__()
        self.maxdict, self.maxstring, self.maxother = 12, 60, 600

    def repr_ndarray(self, array: np.ndarray, level: int) -> str:
        return f"<{array.dtype} array of shape {array.shape}>"

    repr_MaskedArray = repr_memmap = repr_ndarray

    def repr_bytes(self, data: bytes, level: int) -> str:
        return repr(data) if len(data) <= 20 else f"<{len(data):,} bytes>"


def summarise(result: Any) -> str:
    """A repr for a named tuple or a dataclass, with each array's shape in place of its values.

    Fields that have their default value are left out.

    Examples
    --------
    >>> from collections import namedtuple
    >>> summarise(namedtuple("Cells", "labels count")(np.zeros((400, 600), np.int32), 1))
    'Cells(labels=<int32 array of shape (400, 600)>, count=1)'
    """
    if dataclasses.is_dataclass(result):
        defaults = {field.name: field.default for field in dataclasses.fields(result) if field.repr}
    else:
        defaults = {name: result._field_defaults.get(name, dataclasses.MISSING) for name in result._fields}
    abridge = _Abridger().repr
    texts = {name: abridge(getattr(result, name)) for name in defaults}
    fields = [f"{name}={text}" for name, text in texts.items() if text != abridge(defaults[name])]
    kind = type(result).__name__
    if len(line := f"{kind}({', '.join(fields)})") <= _LINE_WIDTH:
        return line
    return f"{kind}(\n" + textwrap.indent(",\n".join(fields), "    ") + ",\n)"
