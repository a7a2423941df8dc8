"""Superpixels that keep their identity through a clip (section 6.3)."""
