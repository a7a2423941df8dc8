"""Finding a partition, fitting its quadratics, and writing the region layer."""
