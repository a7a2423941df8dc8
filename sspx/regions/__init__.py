"""Regions of a label image: their statistics, borders, connectivity, merging, table and graph."""
