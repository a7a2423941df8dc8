"""The file round the coded streams, and the way from those streams to pixels. Start with `framing.py`."""
