"""Lossless and near-lossless coding of samples. Start with `stream.py`; `reading.py` is for version 1."""
