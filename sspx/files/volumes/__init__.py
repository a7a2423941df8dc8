"""Scans and stacks, with the size of their voxels: NIfTI, ImageJ's TIFF and OME-TIFF."""
