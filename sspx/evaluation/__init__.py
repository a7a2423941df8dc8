"""Scores on a data set, and their plots."""
