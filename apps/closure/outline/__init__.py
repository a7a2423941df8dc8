"""From superpixels to an outline that is right at full size, with a matte."""
