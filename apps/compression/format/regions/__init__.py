"""The region layer: a partition of the picture, and one quadratic for each region and plane."""
