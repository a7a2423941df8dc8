"""The ``sspx`` command: arguments, printing and the book-keeping of batches.

No module here imports NumPy or the engine at its top, so that ``sspx --help`` answers at once.
"""

from sspx.apps.cli.application import main, run

__all__ = ["main", "run"]
