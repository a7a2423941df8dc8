"""Attributes that are computed on first use, in a way that lets threads work side by side."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """`functools.cached_property` without the lock that Python 3.11 shares among all instances of a class.

    With that lock, a thread that computes one image's attribute makes the threads of all other images wait.

    Examples
    --------
    >>> class Cells:
    ...     labels = cached_property(lambda self: [0, 1])
    >>> (cells := Cells()).labels is cells.labels
    True
    """

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = contextlib.nullcontext()
