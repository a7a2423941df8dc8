"""The choices between `compress` and the two coders: ranges, tiles, exceptions and targets. Start with `targets.py`."""
