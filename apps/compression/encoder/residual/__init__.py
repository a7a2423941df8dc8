"""Choosing the blocks, modes and levels of the residual layer, and writing it."""
