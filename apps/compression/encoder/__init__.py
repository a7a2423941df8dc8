"""Every search and every choice. Start with `container/targets.py`.

The encoder minimises distortion + lambda * rate, with distortion as summed squared error on the scale of 8-bit samples,
and rate in bits. `rd_lambda` is that Lagrange multiplier. Anything here may be tuned: stored files decode as before.
"""
