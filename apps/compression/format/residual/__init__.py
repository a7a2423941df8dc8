"""The residual layer: block partition, intra prediction and transform coefficients."""
