"""Work beyond one image in memory: batches of files, tiles of a mosaic, and evaluation on a data set."""
