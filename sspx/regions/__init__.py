"""Regions of a label image: their sums, borders, connectivity, merging, table and graph."""
