"""Superpixels for images that are too large for memory."""
