"""Supervoxels: the engine in three dimensions."""
